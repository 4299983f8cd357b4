//! A load run, in the order in which it is read after its diagnoses: its course, then the tables.

use mcpgrill_core::report::load::LoadReport;

use super::{Block, Figure, Plot, Section};
use crate::load::{share, tables, time};
use crate::table::Tone;

const EXAMPLE_BYTES: usize = 300;

pub fn overview(load: &LoadReport) -> Block {
    let alarm = |is_wrong| if is_wrong { Tone::Bad } else { Tone::Strong };
    let latency = |ms, label| (load.calls > 0).then(|| Figure::new(Tone::Strong, time(ms), label));
    let sessions = match load.asked_sessions.filter(|asked| *asked > load.sessions) {
        Some(asked) => Figure::new(Tone::Warn, format!("{} of {asked}", load.sessions), "sessions"),
        None => Figure::new(Tone::Strong, load.sessions, "sessions"),
    };
    let figures = [
        Some(Figure::new(Tone::Strong, format!("{:.0}", load.rate), "calls a second")),
        latency(load.latency_ms.p50, "median latency"),
        latency(load.latency_ms.p99, "p99 latency"),
        Some(Figure::new(alarm(load.failed > 0), share(load.failed, load.calls), "failed calls")),
        Some(sessions),
    ];
    Block::Figures(figures.into_iter().flatten().collect())
}

pub fn sections(load: &LoadReport) -> Vec<Section> {
    let capacity = load.capacity.as_ref().map(|capacity| {
        let (title, table) = tables::capacity(capacity, load);
        Section::new(title, [Block::Plots(Plot::capacity(&capacity.steps)), Block::Table(table)]).named("Capacity")
    });
    let (title, table) = tables::stages(load);
    let stages = match load.sweep {
        Some(_) => Section::new(title, [Block::Plots(Plot::sweep(&load.stages)), Block::Table(table)]).named("Sweep"),
        None => Section::new(title, [Block::Table(table)]),
    };
    let failures = [tables::outages(load), tables::failures(load, EXAMPLE_BYTES)];
    let sections = [
        Section::new("About these figures", load.notes.iter().map(|note| Block::Note(Tone::Plain, note.clone()))),
        Section::new("Over time", [Block::Plots(Plot::over_time(&load.series))]),
        Section::new("Latency distribution", [Block::Plots(Plot::distribution(load))]),
        capacity.unwrap_or_default(),
        stages,
        Section::new("Load", [Block::Facts(tables::summary(load))]),
        Section::new("Calls", [tables::scenarios(load), tables::operations(load)].map(Block::Table)),
        Section::new("Failed calls and handshakes", failures.map(Block::Table)),
    ];
    sections.into()
}
