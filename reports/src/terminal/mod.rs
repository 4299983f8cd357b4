//! The report as a server's author reads it in a terminal.

mod checklist;
mod fuzz;
mod load;

use mcpgrill_core::report::{Report, Status};
use mcpgrill_core::text::printable;

pub fn render(report: &Report, verbose: bool) -> String {
    let mut lines = report.obstacles.clone();
    for result in report.results.iter().filter(|result| verbose || result.status == Status::Fail) {
        let subject = result.subject.as_deref().unwrap_or_default();
        lines.push(format!("{} {} {} {} {subject}", result.status, result.level, result.revision, result.id));
        let details = [("expected", &result.expected), ("found", &result.found), ("reason", &result.reason)];
        lines.extend(details.iter().filter_map(|(name, text)| Some(format!("    {name}: {}", text.as_ref()?))));
        lines.extend(result.conversation.iter().map(|step| format!("    {:?}: {}", step.direction, step.text)));
    }
    lines.push(format!("{} results, {} failed", report.results.len(), report.failures().count()));
    let sections = [fuzz::section(report), load::section(report), checklist::section(report)];
    printable(&lines.join("\n")) + "\n" + &sections.concat()
}
