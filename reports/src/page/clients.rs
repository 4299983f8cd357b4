//! What each client makes of the tools.

use std::cmp::Reverse;

use mcpgrill_core::report::Report;
use mcpgrill_core::report::clients::{ClientReport, ToolStatus};

use super::{Block, Section};
use crate::clients::{GRAVEST_FIRST, tally, tone};
use crate::table::{Cell, Table, Tone};
use crate::words::{one_line, some_of};

const NAMED_TOOLS: usize = 8;
const NAME_BYTES: usize = 60;

pub fn section(report: &Report, in_full: bool) -> Section {
    let table = if in_full { in_detail(report) } else { crate::clients::table(report, false) };
    Section::new("Clients", [legend(), Block::Table(table)])
}

pub fn legend() -> Block {
    let meaning = |status| match status {
        ToolStatus::Refused => "the whole server is turned down",
        ToolStatus::Dropped => "the model never sees the tool",
        ToolStatus::Changed => "the model sees less of it",
        ToolStatus::Works => "the model gets every tool whole",
    };
    Block::Legend(GRAVEST_FIRST.map(|status| (Cell::new(tone(status), status), meaning(status))).into())
}

/// The worst off come first.
fn in_detail(report: &Report) -> Table {
    let mut clients: Vec<_> = report.clients.values().collect();
    clients.sort_by_key(|client| Reverse(client.status));
    let mut table = Table::new(["client", "tools", "why"]);
    for client in clients {
        let promised = if client.promised { " (required)" } else { "" };
        table.row([
            Cell {
                tone: Tone::Strong,
                ..Cell::lines([format!("{}{promised}", client.title), format!("version: {}", client.version)])
            },
            Cell::new(tone(client.status), tally(client)),
            Cell::lines(client.rules.iter().map(|rule| rule.phrase()).chain(harmed_tools(client))),
        ]);
    }
    table
}

fn harmed_tools(client: &ClientReport) -> impl Iterator<Item = String> {
    [ToolStatus::Dropped, ToolStatus::Changed].into_iter().filter_map(|status| {
        let names = client.tools.iter().filter(|(_, it)| **it == status);
        let names = some_of(names.map(|(name, _)| format!("`{}`", one_line(name, NAME_BYTES))), NAMED_TOOLS);
        (!names.is_empty()).then(|| format!("{status}: {names}"))
    })
}
