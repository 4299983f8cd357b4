//! The figures of a load run.

use mcpgrill_core::report::Report;
use mcpgrill_core::report::load::{LoadReport, Second};

use super::style::{draw, field, heading, line};
use crate::load::{tables, time};
use crate::table::{Cell, Column, Table, Tone};

const EXAMPLE_BYTES: usize = 110;
const CURVE_WIDTH: f64 = 24.0;
const TREND_WIDTH: usize = 60;
const BLOCKS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub(super) fn section(report: &Report) -> String {
    let Some(load) = &report.load else { return String::new() };
    let notes: String = load.notes.iter().map(|note| line(Tone::Warn, note)).collect();
    let all = [
        tables::scenarios(load),
        tables::operations(load),
        tables::outages(load),
        tables::failures(load, EXAMPLE_BYTES),
    ];
    let parts = all.iter().map(draw).chain([notes]).filter(|text| !text.is_empty());
    capacity(load)
        + &stages(load)
        + &heading("Load")
        + &summary(load)
        + &parts.map(|text| format!("\n{text}")).collect::<String>()
}

fn summary(load: &LoadReport) -> String {
    let trends = [
        ("rate", trend(&load.series, Second::rate, |most| format!("{most:.0} calls"))),
        ("p99", trend(&load.series, |second| second.latency_ms.p99, time)),
    ];
    let trends = trends.into_iter().filter_map(|(label, text)| Some((label, text?)));
    tables::summary(load).into_iter().chain(trends).map(|(label, text)| field(label, text)).collect()
}

/// One block for each second, or for the highest of several.
fn trend(series: &[Second], figure: fn(&Second) -> f64, spell: fn(f64) -> String) -> Option<String> {
    let highest = |seconds: &[Second]| seconds.iter().map(figure).fold(0.0, f64::max);
    let top = Some(highest(series)).filter(|top| *top > 0.0 && series.len() > 2)?;
    let block = |seconds| BLOCKS[(highest(seconds) / top * (BLOCKS.len() - 1) as f64).round() as usize];
    let blocks: String = series.chunks(series.len().div_ceil(TREND_WIDTH)).map(block).collect();
    Some(format!("{blocks}  highest second: {}", spell(top)))
}

fn capacity(load: &LoadReport) -> String {
    let Some(capacity) = &load.capacity else { return String::new() };
    // On a logarithmic scale, since latency rises by orders of magnitude past the knee.
    let heights = capacity.steps.iter().map(|step| (step.latency_ms.p99 * 10.0).max(1.0).ln());
    with_curve(tables::capacity(capacity, load), "p99", heights.collect())
}

fn stages(load: &LoadReport) -> String {
    let heights = load.stages.iter().map(|stage| stage.rate).collect();
    if load.stages.is_empty() { String::new() } else { with_curve(tables::stages(load), "throughput", heights) }
}

fn with_curve((title, mut table): (String, Table), name: &str, heights: Vec<f64>) -> String {
    let top = heights.iter().copied().fold(1.0, f64::max);
    table.columns.push(Column { title: name.to_owned(), is_numeric: false });
    for (row, height) in table.rows.iter_mut().zip(heights) {
        row.push(Cell::new(Tone::Dim, "▇".repeat((CURVE_WIDTH * (height / top)).ceil() as usize)));
    }
    heading(title) + &draw(&table)
}
