//! All of a run's results: counted by area, and listed with filters.

use std::collections::{BTreeMap, BTreeSet};

use mcpgrill_core::report::{CheckResult, Report, Status};

use crate::grade::Counts;
use crate::table::{Cell, Table, Tone};
use crate::words::{named, revisions};

/// The checks whose ids begin alike.
pub struct Area {
    pub name: String,
    pub counts: Counts,
}

impl Area {
    pub fn applicable(&self) -> usize {
        self.counts.passed + self.counts.failed + self.counts.untested
    }

    pub fn all(report: &Report) -> Vec<Self> {
        let mut areas: BTreeMap<_, Vec<_>> = BTreeMap::new();
        report.results.iter().for_each(|result| areas.entry(area(result)).or_default().push(result));
        let count =
            |(name, results): (&str, Vec<_>)| Self { name: name.into(), counts: Counts::of(results.into_iter()) };
        areas.into_iter().map(count).filter(|area| area.applicable() > 0).collect()
    }
}

fn area(result: &CheckResult) -> &str {
    result.id.split_once('/').map_or(&result.id, |(area, _)| area)
}

/// A table whose rows can be narrowed to those with a tag, for each of several facets.
pub struct Filtered {
    pub table: Table,
    /// For each row, its facets and their values.
    pub tags: Vec<Vec<(&'static str, String)>>,
}

impl Filtered {
    /// Results that differ only in their revision share a row.
    pub fn results(report: &Report) -> Self {
        let mut rows = BTreeMap::new();
        for result in &report.results {
            let key = (result.status, &result.id, &result.subject, result.level);
            rows.entry(key).or_insert((result, BTreeSet::new())).1.insert(result.revision);
        }
        let mut filtered = Self { table: Table::new(["status", "check", "level", "revisions", "rule"]), tags: vec![] };
        for (result, seen_in) in rows.into_values() {
            let tone = match result.status {
                Status::Fail | Status::Error => Tone::Bad,
                Status::Pass => Tone::Good,
                Status::Untested => Tone::Warn,
                Status::NotApplicable => Tone::Dim,
            };
            filtered.table.row([
                Cell::new(tone, result.status),
                Cell::new(Tone::Strong, named(&result.id, result.subject.as_deref())),
                result.level.into(),
                Cell::new(Tone::Dim, revisions(seen_in.iter().copied())),
                result.reason.as_ref().map_or(result.title.clone(), |why| format!("{} ({why})", result.title)).into(),
            ]);
            let mut tags = vec![("status", result.status.to_string()), ("level", result.level.to_string())];
            tags.push(("area", area(result).to_owned()));
            tags.extend(seen_in.iter().map(|revision| ("revision", revision.to_string())));
            filtered.tags.push(tags);
        }
        filtered
    }
}
