//! The figures of the traffic that `record` passed on.

use std::collections::BTreeMap;

use mcpgrill_core::report::Report;

use super::{Block, Section};
use crate::table::{Cell, Table, Tone};
use crate::words::{count, one_line, some_of};

const NAME_BYTES: usize = 50;
const NAMED: usize = 10;

pub fn section(report: &Report) -> Option<Section> {
    let traffic = report.traffic.as_ref()?;
    let counted = |counts: &BTreeMap<String, u64>| {
        some_of(counts.iter().map(|(name, number)| format!("{} ({number})", one_line(name, NAME_BYTES))), NAMED)
    };
    let mut facts = Vec::new();
    if let Some(share) = (traffic.handshakes_succeeded * 100).checked_div(traffic.handshakes) {
        let (succeeded, all) = (traffic.handshakes_succeeded, traffic.handshakes);
        facts.push(("opened", format!("{succeeded} of {all} handshakes succeeded ({share}%)")));
    }
    for (label, counts) in [("revisions", &traffic.revisions), ("errors", &traffic.errors)] {
        facts.push((label, if counts.is_empty() { "none".to_owned() } else { counted(counts) }));
    }
    let titles =
        ["tool", ">calls", ">failed", ">invalid", ">p50 ms", ">p95 ms", ">max ms", ">mean tokens", ">max tokens"];
    let mut table = Table::new(titles);
    for (name, tool) in &traffic.tools {
        let warned = |number| Cell::new(if number > 0 { Tone::Warn } else { Tone::Plain }, number);
        let invalid = tool.invalid_arguments.map_or("?".into(), warned);
        let counts = [one_line(name, NAME_BYTES).into(), tool.calls.into(), warned(tool.failed), invalid];
        let times = [tool.p50_ms, tool.p95_ms, tool.max_ms].map(|time| format!("{time:.1}").into());
        table.row(
            counts.into_iter().chain(times).chain([tool.mean_result_tokens, tool.max_result_tokens].map(Cell::from)),
        );
    }
    let notes = traffic.notes.iter().map(|note| Block::Note(Tone::Warn, note.clone()));
    let blocks = [Block::Facts(facts), Block::Table(table)].into_iter().chain(notes);
    Some(Section::new(count(traffic.requests as usize, "request"), blocks).named("Traffic"))
}
