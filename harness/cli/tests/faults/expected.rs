//! The level and the reason with which each fault fails its check, as `expected.tsv` records them.
//!
//! With `UPDATE_EXPECTED=1` the trials that run write their own lines. Read the file's diff afterwards.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{LazyLock, Mutex};

use libtest_mimic::Failed;
use mcpgrill_core::check::Check;
use mcpgrill_core::report::{CheckResult, Status};
use mcpgrill_protocol::Revision;
use mcpgrill_protocol::text::clip;
use regex::Regex;

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/faults/expected.tsv");

static LINES: LazyLock<Mutex<BTreeMap<String, String>>> = LazyLock::new(|| {
    let text = std::fs::read_to_string(FILE).unwrap();
    Mutex::new(text.lines().filter_map(|line| line.split_once('\t')).map(|(a, b)| (a.into(), b.into())).collect())
});

/// Times, counts and sizes vary between runs. Error codes and HTTP statuses do not.
static VARYING: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?<kept>HTTP \d+|-32\d{3})|\d[\d.]*").unwrap());

fn is_updating() -> bool {
    std::env::var_os("UPDATE_EXPECTED").is_some()
}

pub fn fails_as_recorded(trial: &str, results: &[&CheckResult]) -> Result<(), Failed> {
    let words = |text: &Option<String>| {
        let line = text.as_deref().and_then(|text| text.lines().next()).unwrap_or_default();
        let kept = |found: &regex::Captures| found.name("kept").map_or("N", |it| it.as_str()).to_owned();
        clip(&VARYING.replace_all(line, kept), 80).escape_debug().to_string().replace("\\\"", "\"").replace("\\'", "'")
    };
    let failures = results.iter().filter(|result| result.status == Status::Fail);
    let lines: BTreeSet<_> =
        failures.map(|it| format!("{}\t{}\t{}", it.level, words(&it.expected), words(&it.found))).collect();
    let mut recorded = LINES.lock().unwrap();
    match recorded.get(trial) {
        Some(line) if lines.contains(line) => Ok(()),
        _ if is_updating() => {
            recorded.insert(trial.to_owned(), lines.first().cloned().unwrap_or_default());
            Ok(())
        }
        line => {
            Err(format!("expected.tsv has {line:?}, but it failed with {lines:?}; UPDATE_EXPECTED=1 records that")
                .into())
        }
    }
}

/// Leaves out the lines of trials that no longer exist.
pub fn save_if_updating(trials: &BTreeSet<String>) {
    if is_updating() {
        let mut lines = LINES.lock().unwrap();
        lines.retain(|trial, _| trials.contains(trial));
        std::fs::write(FILE, String::from_iter(lines.iter().map(|(trial, line)| format!("{trial}\t{line}\n"))))
            .unwrap();
    }
}

/// A check that only ever fails below its listed level would show one level in `list` and another in a run.
pub fn show_each_listed_level() -> Result<(), Failed> {
    let lines = LINES.lock().unwrap();
    let is_shown = |check: &&Check| {
        let mut own = lines.iter().filter(|(trial, _)| trial.split([' ', ':']).nth(1) == Some(check.id)).peekable();
        let is_listed = |line: &str| {
            Revision::ALL
                .iter()
                .filter_map(|it| check.rule_in(*it))
                .any(|rule| line.starts_with(&rule.level.to_string()))
        };
        own.peek().is_none() || own.any(|(_, line)| is_listed(line))
    };
    let lower: Vec<_> = mcpgrill_suites::catalogue().filter(|check| !is_shown(check)).map(|check| check.id).collect();
    if lower.is_empty() { Ok(()) } else { Err(format!("no fault fails {} at its level", lower.join(", ")).into()) }
}
