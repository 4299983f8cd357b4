//! What a review asks the author to fix, worst first, on one screen.

use mcpgrill_core::report::Report;
use mcpgrill_core::stderr::states_an_error;

use super::style::{field, heading, line, paint};
use crate::finding::Finding;
use crate::table::Tone;
use crate::words::{count, one_line, some_of};

/// Every failure that gates is shown. Warnings fill the list up to this length.
const LISTED: usize = 4;
const NAMED_SUBJECTS: usize = 3;
const NAME_BYTES: usize = 40;
const FOUND_BYTES: usize = 160;

pub(super) fn section(report: &Report) -> String {
    let is_open = |finding: &Finding| !finding.is_the_sdks() && !finding.is_accepted();
    let findings: Vec<_> = Finding::all(report).into_iter().filter(is_open).collect();
    let gating = findings.iter().filter(|finding| finding.gates).count();
    let (shown, hidden) = findings.split_at(findings.len().min(LISTED.max(gating)));
    let mut text = if shown.is_empty() { String::new() } else { heading("To fix, worst first") };
    text.extend(shown.iter().map(entry));
    if !hidden.is_empty() {
        let ids = some_of(hidden.iter().map(|finding| &finding.example().id), NAMED_SUBJECTS);
        text += &line(Tone::Dim, format!("--verbose shows {}: {ids}", count(hidden.len(), "more warning")));
    }
    text + &super::failures::stale(report)
}

fn entry(finding: &Finding) -> String {
    let (example, cases) = (finding.example(), finding.cases());
    let subjects = cases.iter().filter_map(|case| case.subject.as_deref()).map(|name| one_line(name, NAME_BYTES));
    let about = Some(some_of(subjects, NAMED_SUBJECTS)).filter(|names| !names.is_empty());
    let name =
        paint(Tone::Strong, &example.id) + &paint(Tone::Plain, about.map_or(String::new(), |it| format!(" ({it})")));
    let fix = example.fix.iter().map(|fix| field("fix", fix)).collect::<String>();
    let seen = example.found.as_deref().unwrap_or_default();
    if !finding.gates {
        let label = paint(Tone::Warn, format!("WARN {}", example.level));
        let found = format!("{}; found {}", one_line(&example.title, FOUND_BYTES), summary(seen));
        return format!("{label} {name}: {}\n{fix}", paint(Tone::Plain, found));
    }
    let label = paint(Tone::Bad, format!("FAIL {}", example.level));
    let mut text = format!("{label} {name}: {}\n", paint(Tone::Plain, one_line(&example.title, FOUND_BYTES)));
    text.extend(example.arguments().map(|arguments| field("arguments", one_line(&arguments, FOUND_BYTES))));
    text += &field("found", summary(seen));
    text.extend(finding.consequences().map(|ids| field("explains", ids)));
    text + &fix + &example.repeat.iter().map(|repeat| field("repeat", repeat)).collect::<String>()
}

/// The first line, and the error that a dead server's last output states. JSON that opens there is shown too.
fn summary(found: &str) -> String {
    let mut lines = found.lines().map(str::trim);
    let (first, rest) = (lines.next().unwrap_or_default(), lines.collect::<Vec<_>>());
    if first.ends_with(['{', '[']) {
        return one_line(found, FOUND_BYTES);
    }
    let error = rest.iter().rfind(|line| states_an_error(line)).or(rest.last().filter(|_| first.ends_with(':')));
    let parts: Vec<_> = [first].iter().chain(error).map(|part| one_line(part, FOUND_BYTES)).collect();
    parts.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_in_indented_json_is_not_cut_at_its_brace() {
        assert_eq!(summary("a result: {\n  \"error\": \"no rows\"\n}"), r#"a result: { "error": "no rows" }"#);
        assert_eq!(summary("a result\nThe requests overlapped."), "a result");
    }
}
