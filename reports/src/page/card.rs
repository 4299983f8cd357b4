//! A failure with its next step.

use mcpgrill_core::report::{CheckResult, Direction, Owner};
use mcpgrill_protocol::text::clip;

use crate::finding::Finding;
use crate::table::Tone;
use crate::words::{is_plain_link, one_line, some_of};

/// What shows of a card that is not in full.
const STEP_BYTES: usize = 400;
const FURTHER_CASES: usize = 4;
const LINE_BYTES: usize = 110;

pub type Field = (&'static str, String);

pub struct Card {
    pub tone: Tone,
    /// Such as `FAIL must`.
    pub label: String,
    pub id: String,
    pub revisions: String,
    pub title: String,
    pub link: Option<String>,
    /// The evidence as the formats of plain text list it.
    pub fields: Vec<Field>,
    /// The failure that stands for the rest, and one for each other subject. HTML lays them out itself.
    pub example: Box<CheckResult>,
    pub further: Vec<CheckResult>,
    /// The checks that fail for the same cause.
    pub explains: Vec<String>,
    /// HTML shows more than its heading.
    pub is_open: bool,
}

impl Card {
    pub fn new(finding: &Finding, in_full: bool) -> Self {
        let example = finding.example();
        let (tone, word) = match finding.gates {
            true => (Tone::Bad, "FAIL"),
            false if finding.is_accepted() => (Tone::Dim, "KNOWN"),
            false => (Tone::Warn, "WARN"),
        };
        let cases = finding.cases();
        let (whole, brief) = cases.split_at(if in_full { cases.len() } else { 1 });
        let step_bytes = if in_full { usize::MAX } else { STEP_BYTES };
        let mut fields: Vec<_> = whole.iter().flat_map(|case| fields(case, step_bytes)).collect();
        if !brief.is_empty() {
            fields.push(("also", further_cases(example, brief)));
        }
        fields.extend(finding.consequences().map(|ids| ("explains", ids)));
        Self {
            tone,
            label: format!("{word} {}", example.level),
            id: example.id.clone(),
            revisions: finding.revisions(),
            title: example.title.clone(),
            link: example.link.clone().filter(|link| is_plain_link(link)),
            fields,
            example: Box::new(example.clone()),
            further: cases[1..].iter().copied().cloned().collect(),
            explains: finding.explained().into_iter().map(str::to_owned).collect(),
            is_open: finding.gates,
        }
    }

    /// One failed result as plain text.
    pub fn plain(result: &CheckResult) -> String {
        let rule = [("rule", result.title.clone())].into_iter().chain(result.link.clone().map(|link| ("", link)));
        in_columns(&rule.chain(fields(result, usize::MAX)).collect::<Vec<_>>())
    }

    /// The fields as plain text.
    pub fn evidence(&self) -> String {
        in_columns(&self.fields)
    }
}

/// What was expected and found, the conversation, the fix, and the command that repeats it.
fn fields(result: &CheckResult, step_bytes: usize) -> Vec<Field> {
    let present = |(label, text): (&'static str, &Option<String>)| Some((label, text.clone()?));
    let steps = result.conversation.iter().map(|step| match step.direction {
        Direction::Sent => ("sent", clip(&step.text, step_bytes)),
        Direction::Received => ("received", clip(&step.text, step_bytes)),
    });
    let statement = [("about", &result.subject), ("expected", &result.expected), ("found", &result.found)];
    let owner =
        (result.owner == Some(Owner::Sdk)).then(|| "the SDK: its least server fails in the same way".to_owned());
    let closing = [
        ("cause", &result.cause),
        ("owner", &owner),
        ("fix", &result.fix),
        ("repeat", &result.repeat),
        ("accepted", &result.accepted),
    ];
    statement.into_iter().filter_map(present).chain(steps).chain(closing.into_iter().filter_map(present)).collect()
}

fn further_cases(example: &CheckResult, cases: &[&CheckResult]) -> String {
    let subject = |case: &&CheckResult| one_line(case.subject.as_deref().unwrap_or("the server"), LINE_BYTES);
    if cases.iter().all(|case| case.found == example.found) {
        return some_of(cases.iter().map(subject), 2 * FURTHER_CASES);
    }
    let found = |case: &CheckResult| one_line(case.found.as_deref().unwrap_or_default(), LINE_BYTES);
    let lines = cases.iter().take(FURTHER_CASES).map(|case| format!("{}: {}", subject(case), found(case)));
    let rest = cases.len().saturating_sub(FURTHER_CASES);
    let more = (rest > 0).then(|| format!("and {rest} more, which --verbose shows"));
    lines.chain(more).collect::<Vec<_>>().join("\n")
}

fn in_columns(fields: &[Field]) -> String {
    let line = |(label, text): &Field| format!("{label:9} {}\n", text.trim_end().replace('\n', "\n          "));
    fields.iter().map(line).collect()
}
