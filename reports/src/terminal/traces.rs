//! The ids of the traces that are worth opening.

use mcpgrill_core::report::Report;

use super::style::{draw, heading, line};
use crate::table::{Cell, Table, Tone};

pub(super) fn section(report: &Report) -> String {
    let Some(traces) = &report.run.traces else { return String::new() };
    let mut table = Table::new(["", "trace id", ">ms", "call", "failure"]);
    for (group, members) in [("slowest", &traces.slowest), ("failed", &traces.failed)] {
        for trace in members {
            let failure = Cell::new(Tone::Bad, trace.failure.as_deref().unwrap_or_default());
            let ms = format!("{:.2}", trace.ms);
            table.row([Cell::new(Tone::Dim, group), (&trace.id).into(), (&ms).into(), (&trace.call).into(), failure]);
        }
    }
    let problem = traces.export_error.iter().map(|error| line(Tone::Warn, format!("the export failed: {error}")));
    heading(format!("Traces: {} of {} spans exported", traces.exported, traces.spans))
        + &problem.collect::<String>()
        + &draw(&table)
}
