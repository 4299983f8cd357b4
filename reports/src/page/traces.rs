//! The ids of the traces that are worth opening.

use mcpgrill_core::report::Report;

use super::{Block, Section};
use crate::table::{Cell, Table, Tone};

pub fn section(report: &Report) -> Option<Section> {
    let traces = report.run.traces.as_ref()?;
    let mut table = Table::new(["", "trace id", ">ms", "call", "failure"]);
    for (group, members) in [("slowest", &traces.slowest), ("failed", &traces.failed)] {
        for trace in members {
            let failure = Cell::new(Tone::Bad, trace.failure.as_deref().unwrap_or_default());
            let ms = format!("{:.2}", trace.ms);
            table.row([Cell::new(Tone::Dim, group), (&trace.id).into(), (&ms).into(), (&trace.call).into(), failure]);
        }
    }
    let problem =
        traces.export_error.iter().map(|error| Block::Note(Tone::Warn, format!("the export failed: {error}")));
    let title = format!("Traces: {} of {} spans exported", traces.exported, traces.spans);
    Some(Section::new(title, problem.chain([Block::Table(table)])).named("Traces"))
}
