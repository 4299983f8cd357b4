//! All of a run's checks: counted, and listed with filters. Each counts once, as in the verdict.

use std::collections::{BTreeMap, BTreeSet};

use mcpgrill_core::report::{CheckResult, Report};

use crate::table::{Cell, Table, Tone};
use crate::totals::{Standing, Totals};
use crate::words::{one_line, revisions, some_of};

const NAMED_SUBJECTS: usize = 6;
const NAME_BYTES: usize = 60;

/// The word for each way in which a check can end, in the order in which they are shown.
const OUTCOMES: [(&str, Tone, &[Standing]); 7] = [
    ("failed", Tone::Bad, &[Standing::Failed]),
    ("warned", Tone::Warn, &[Standing::Warned]),
    ("left to the SDK", Tone::Plain, &[Standing::LeftToTheSdk]),
    ("accepted", Tone::Plain, &[Standing::Accepted]),
    ("passed", Tone::Good, &[Standing::Passed]),
    ("untested", Tone::Dim, &[Standing::Untested, Standing::Broken]),
    ("not applicable", Tone::Dim, &[Standing::NotApplicable]),
];

/// How many checks or changes ended each way. None of the numbers is 0.
pub struct Tally(pub Vec<(usize, &'static str, Tone)>);

impl Tally {
    /// Of the checks that apply.
    pub fn of<'a>(report: &Report, results: impl IntoIterator<Item = &'a CheckResult>) -> Self {
        let totals = Totals::of(report, results);
        let applying = OUTCOMES.iter().filter(|(.., standings)| *standings != [Standing::NotApplicable]);
        let counts = applying.map(|&(word, tone, standings)| (totals.count(standings), word, tone));
        Self(counts.filter(|(number, ..)| *number > 0).collect())
    }

    /// For the checks whose ids begin alike.
    pub fn by_area(report: &Report) -> Vec<(String, Self)> {
        let mut areas: BTreeMap<_, Vec<_>> = BTreeMap::new();
        report.results.iter().for_each(|result| areas.entry(area(result)).or_default().push(result));
        let tallies = areas.into_iter().map(|(name, results)| (name.to_owned(), Self::of(report, results)));
        tallies.filter(|(_, tally)| tally.total() > 0).collect()
    }

    pub fn total(&self) -> usize {
        self.0.iter().map(|(number, ..)| number).sum()
    }

    pub fn passed(&self) -> usize {
        self.0.iter().filter(|(.., tone)| *tone == Tone::Good).map(|(number, ..)| number).sum()
    }
}

fn area(result: &CheckResult) -> &str {
    result.id.split_once('/').map_or(&result.id, |(area, _)| area)
}

/// A table whose rows can be narrowed to those with a tag, for each of several facets.
pub struct Filtered {
    pub table: Table,
    pub rows: Vec<Tags>,
}

pub struct Tags {
    /// A facet and a value for each. The first is the result.
    pub values: Vec<(&'static str, String)>,
    /// Its check did worse in another revision, so it shows only once a revision is chosen.
    pub is_secondary: bool,
}

impl Filtered {
    /// A row for each check, and a further one for each other way in which it ended in some revision.
    pub fn checks(report: &Report) -> Self {
        let mut by_revision: BTreeMap<_, Vec<_>> = BTreeMap::new();
        report.results.iter().for_each(|it| by_revision.entry((&it.id, it.revision)).or_default().push(it));
        let mut rows: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for ((id, _), results) in by_revision {
            let gravest = results.iter().map(|result| Standing::of(report, result)).min();
            let telling = results.into_iter().filter(|result| Some(Standing::of(report, result)) == gravest);
            rows.entry((gravest.unwrap_or(Standing::NotApplicable), id)).or_default().extend(telling);
        }
        let mut filtered = Self { table: Table::new(["result", "check", "rule", "level", "revisions"]), rows: vec![] };
        let mut listed = BTreeSet::new();
        for ((standing, id), results) in rows {
            filtered.add(standing, &results, !listed.insert(id));
        }
        filtered
    }

    fn add(&mut self, standing: Standing, results: &[&CheckResult], is_secondary: bool) {
        let outcome = OUTCOMES.iter().find(|(.., standings)| standings.contains(&standing));
        let example = results.iter().rev().min_by_key(|result| result.level);
        let (Some(&(word, tone, _)), Some(example)) = (outcome, example) else { return };
        let subjects: BTreeSet<_> = results.iter().filter_map(|result| result.subject.as_deref()).collect();
        let subjects = some_of(subjects.iter().map(|subject| one_line(subject, NAME_BYTES)), NAMED_SUBJECTS);
        let about = (!subjects.is_empty()).then(|| format!("about {subjects}"));
        let seen_in: BTreeSet<_> = results.iter().map(|result| result.revision).collect();
        self.table.row([
            Cell::new(tone, word),
            (&example.id).into(),
            Cell::lines([example.title.clone()].into_iter().chain(about).chain(example.reason.clone())),
            Cell::new(Tone::Dim, example.level),
            Cell::new(Tone::Dim, revisions(seen_in.iter().copied())),
        ]);
        let mut values = vec![("result", word.to_owned()), ("level", example.level.to_string())];
        values.push(("area", area(example).to_owned()));
        values.extend(seen_in.iter().map(|revision| ("revision", revision.to_string())));
        self.rows.push(Tags { values, is_secondary });
    }
}
