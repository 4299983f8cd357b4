//! The page of a load run, in the order in which it is read: the diagnoses, the course of the run, then the tables.

use mcpgrill_core::report::Report;
use mcpgrill_core::report::load::LoadReport;

use super::{Block, Page, Plot};
use crate::load::tables;
use crate::table::{Cell, Table, Tone};

const EXAMPLE_BYTES: usize = 300;

impl Page {
    pub(super) fn add_load(&mut self, report: &Report, load: &LoadReport, in_full: bool) {
        self.add_failures("Diagnoses", report, in_full);
        let mut summary = Table::new(["", ""]);
        tables::summary(load)
            .into_iter()
            .for_each(|(label, text)| summary.row([Cell::new(Tone::Dim, label), text.into()]));
        self.add("Load", [Block::Table(summary)].into_iter().chain(load.notes.iter().cloned().map(Block::Note)));
        self.add("Over time", [Block::Plots(Plot::over_time(&load.series))]);
        self.add("Latency distribution", [Block::Plots(Plot::distribution(load))]);
        if let Some(capacity) = &load.capacity {
            let (title, table) = tables::capacity(capacity, load);
            self.add(title, [Block::Plots(Plot::capacity(&capacity.steps)), Block::Table(table)]);
        }
        let (title, table) = tables::stages(load);
        self.add(
            title,
            [Block::Plots(load.sweep.map(|_| Plot::sweep(&load.stages)).unwrap_or_default()), Block::Table(table)],
        );
        self.add("Calls", [tables::scenarios(load), tables::operations(load)].map(Block::Table));
        self.add(
            "Failed calls and handshakes",
            [tables::outages(load), tables::failures(load, EXAMPLE_BYTES)].map(Block::Table),
        );
    }
}
