//! `mcpgrill load` and `mcpgrill merge`.

mod diagnoses;
mod findings;
mod honesty;
mod merging;
mod mock;
mod scenarios;
mod sessions;
mod watching;
mod wires;
mod workloads;

use serde_json::Value;

use crate::support::{Folder, Ran};

/// Long enough for many calls on a busy machine.
const BRIEFLY: &str = "--duration 1s --sessions 3";

/// Loads the reference server. `more` is added to its target file.
fn load_reference(transport: &str, fault: Option<&str>, more: &str, flags: &str) -> Ran {
    let folder = Folder::new();
    let file = folder.reference("t.toml", transport, &[], fault).read("t.toml");
    folder.write("t.toml", format!("{file}\n{more}")).run(&format!("load --target t.toml --json - {flags}"))
}

#[track_caller]
fn number(report: &Value, pointer: &str) -> u64 {
    report["load"].pointer(pointer).and_then(Value::as_u64).unwrap_or_else(|| panic!("no {pointer} in {report:#}"))
}

/// The ids of the checks that failed at a gating level.
fn findings(report: &Value) -> Vec<&str> {
    let results = report["results"].as_array().unwrap().iter();
    let failed = results.filter(|result| result["status"] == "fail" && result["level"] != "advice");
    failed.map(|result| result["id"].as_str().unwrap()).collect()
}

/// The first result of the check `id`.
#[track_caller]
fn result<'a>(report: &'a Value, id: &str) -> &'a Value {
    let found = report["results"].as_array().unwrap().iter().find(|result| result["id"] == id);
    found.unwrap_or_else(|| panic!("no {id} in {report:#}"))
}

/// Asserts that the check `id` failed at `level`, and found `words`.
#[track_caller]
fn assert_diagnosis(report: &Value, id: &str, level: &str, words: &str) {
    let result = result(report, id);
    assert!(
        result["level"] == level && result["found"].as_str().is_some_and(|found| found.contains(words)),
        "{result:#}"
    );
}
