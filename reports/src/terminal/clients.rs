//! What clients make of the tools.

use mcpgrill_core::report::Report;
use mcpgrill_core::report::clients::{ModelTool, ModelView};

use super::style::{draw, field, heading, line, paint};
use crate::clients::{GRAVEST_FIRST, in_brief, table, tally, tone};
use crate::table::Tone;
use crate::words::one_line;

/// What shows of a description without `--verbose`.
const DESCRIPTION_BYTES: usize = 110;

pub(super) fn section(report: &Report, verbose: bool) -> String {
    if report.clients.is_empty() { String::new() } else { heading("Clients") + &draw(&table(report, verbose)) }
}

/// One line for each status that some client has.
pub(super) fn lines(report: &Report) -> String {
    let lines = GRAVEST_FIRST.into_iter().rev().filter_map(|status| {
        let clients = in_brief(report, status);
        (!clients.is_empty()).then(|| one_line(&format!("{status} in {clients}"), usize::MAX))
    });
    if report.clients.is_empty() { String::new() } else { field("clients", lines.collect::<Vec<_>>().join("\n")) }
}

/// The tools as one client's model gets them.
pub fn model_view(view: &ModelView, verbose: bool) -> String {
    let client = &view.client;
    let title = paint(Tone::Strong, format!("{} ({}):", client.title, client.version));
    let mut text = format!("{title} {}\n", paint(tone(client.status), tally(client)));
    text.extend(client.rules.iter().map(|rule| line(Tone::Plain, rule.phrase())));
    text += &heading(format!("Sent to the model: {}", view.tools.len()));
    for tool in &view.tools {
        text += &named(tool, &tool.name);
        let limit = if verbose { usize::MAX } else { DESCRIPTION_BYTES };
        text += &field("about", one_line(&tool.description, limit));
        text += &field("schema", if verbose { format!("{:#}", tool.schema) } else { tool.schema.to_string() });
        text.extend(tool.rules.iter().filter(|_| verbose).map(|rule| field("client", rule)));
    }
    if !view.withheld.is_empty() {
        text += &heading(format!("Withheld: {}", view.withheld.len()));
    }
    for tool in &view.withheld {
        let why = tool.rules.last().filter(|_| tool.status != GRAVEST_FIRST[0]).map(|rule| format!(": {rule}"));
        text += &line(Tone::Plain, one_line(&tool.listed_as, usize::MAX) + &why.unwrap_or_default());
    }
    text
}

fn named(tool: &ModelTool, name: &str) -> String {
    format!("\n{}  {}\n", paint(Tone::Strong, one_line(name, usize::MAX)), paint(tone(tool.status), tool.status))
}
