//! `list` and `explain`, the pages that follow from them, and their agreement with the inventory of requirements.

use std::collections::BTreeSet;
use std::path::Path;

use mcpgrill_core::config::probe::KINDS;
use serde_json::{Value, json};

use crate::support::{Folder, run};

fn listed() -> Vec<Value> {
    serde_json::from_value(run("list --json -").exits(0).json()["checks"].take()).unwrap()
}

fn entry<'a>(entries: &'a [Value], id: &str) -> Option<&'a Value> {
    entries.iter().find(|entry| entry["id"] == id)
}

/// A file, by its path from the root of the workspace.
fn read(path: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)).unwrap()
}

#[test]
fn list_shows_a_level_for_each_revision() {
    let ran = run("list 'elicitation/*'").exits(0).says("Not automated").says("elicitation/bound-to-user");
    let line = ran.stdout.lines().find(|line| line.starts_with("elicitation/refusal-handled")).unwrap();
    assert_eq!(line.split_whitespace().skip(1).collect::<Vec<_>>(), ["-", "-", "should", "should", "must"]);
    assert!(!ran.stdout.contains("tasks/"));
}

#[test]
fn the_json_list_has_every_command_and_what_is_not_automated() {
    let entries = listed();
    assert_eq!(entry(&entries, "tasks/result-blocks").unwrap()["revisions"], json!(["2025-11-25"]));
    assert_eq!(entry(&entries, "sampling/content-validated").unwrap()["automated"], false);
    for area in ["fuzz/", "load/", "robustness/"] {
        assert!(entries.iter().any(|entry| entry["id"].as_str().unwrap().starts_with(area)), "nothing under {area}");
    }
}

#[test]
fn the_list_can_go_to_a_file() {
    let folder = Folder::new();
    assert_eq!(folder.run("list --json checks.json").exits(0).stdout, "");
    assert_eq!(folder.read("checks.json"), run("list --json -").stdout);
}

#[test]
fn every_entry_is_complete_and_has_an_id_of_its_own() {
    let (mut ids, mut problems) = (BTreeSet::new(), Vec::new());
    for entry in listed() {
        let texts: &[_] =
            if entry["automated"] == true { &["title", "sends", "passes", "fix"] } else { &["title", "reason"] };
        let empty = texts.iter().filter(|text| entry[text] == "");
        problems.extend(empty.map(|text| format!("{} has no {text}", entry["id"])));
        problems.extend((entry["revisions"] == json!([])).then(|| format!("{} holds in no revision", entry["id"])));
        problems.extend(ids.replace(entry["id"].to_string()).map(|id| format!("{id} occurs twice")));
    }
    assert!(problems.is_empty(), "{problems:#?}");
}

#[test]
fn explain_gives_the_rule_its_links_and_the_fix() {
    run("explain elicitation/refusal-handled")
        .exits(0)
        .says("should in 2025-06-18 to 2025-11-25")
        .says("must in 2026-07-28")
        .says("https://modelcontextprotocol.io/specification/2026-07-28/client/elicitation#error-handling")
        .says("answered once with decline")
        .says("Any result or error")
        .says("Look at `action`")
        .says("mcpgrill check --only elicitation/refusal-handled");
}

#[test]
fn explain_says_why_a_rule_has_no_check() {
    run("explain elicitation/bound-to-user").exits(0).says("No check").says("browser");
}

#[test]
fn a_wrong_id_draws_the_likely_one() {
    run("explain tasks/result-block").exits(2).says("did you mean `tasks/result-blocks`?");
    run("explain keys-unique").exits(2).says("did you mean `mrtr/keys-unique`?");
    run("list tasks").exits(2).says("mcpgrill list 'tasks/*'");
    run("explain 42").exits(2).says("`mcpgrill list` shows the ids");
}

#[test]
fn the_page_of_checks_is_up_to_date() {
    let is_current = run("list --markdown -").exits(0).stdout == read("docs/checks.md");
    assert!(is_current, "docs/checks.md is stale; run: cargo run -- list --markdown docs/checks.md");
}

#[test]
fn the_page_of_probes_has_every_probe() {
    let page = read("docs/probes.md");
    let missing: Vec<_> =
        KINDS.iter().map(|kind| kind.name).filter(|name| !page.contains(&format!("| `{name}` |"))).collect();
    assert!(missing.is_empty(), "docs/probes.md has no row for {missing:?}");
}

mod shared_data {
    use std::collections::BTreeMap;

    use super::*;

    const FEWEST_PROBE_CHECKS: usize = 48;

    #[derive(Default)]
    struct Requirement {
        levels: BTreeMap<String, &'static str>,
        /// `generic`, `passive`, `probe` or `no`, for each of its rows.
        observable: Vec<String>,
    }

    fn inventory() -> BTreeMap<String, Requirement> {
        let mut requirements: BTreeMap<_, Requirement> = BTreeMap::new();
        for row in read("../shared/spec/requirements.tsv").lines().skip(1) {
            let [id, revisions, level, _, _, observable, _, test] = row.split('\t').collect::<Vec<_>>()[..] else {
                panic!("not a row of eight columns: {row}")
            };
            let level = match level {
                _ if test.ends_with("[guide]") => "robustness",
                "MUST" => "must",
                _ => "should",
            };
            let requirement = requirements.entry(id.to_owned()).or_default();
            requirement.levels.extend(revisions.split(',').map(|revision| (revision.to_owned(), level)));
            requirement.observable.push(observable.to_owned());
        }
        requirements
    }

    #[test]
    #[ignore = "needs ../shared"]
    fn every_requirement_is_listed_with_its_revisions_and_levels() {
        let entries = listed();
        let problem = |(id, Requirement { levels, .. }): (String, Requirement)| {
            let Some(entry) = entry(&entries, &id) else { return Some(format!("{id} is not listed")) };
            let (found, expected) = match entry.get("levels") {
                Some(found) => (found, json!(levels)),
                None => (&entry["revisions"], json!(levels.keys().collect::<Vec<_>>())),
            };
            (*found != expected).then(|| format!("{id} has {found}, not {expected}"))
        };
        let problems: Vec<_> = inventory().into_iter().filter_map(problem).collect();
        assert!(problems.is_empty(), "{}", problems.join("\n"));
    }

    #[test]
    #[ignore = "needs ../shared"]
    fn what_can_be_observed_is_automated() {
        let (entries, inventory) = (listed(), inventory());
        let is_automated = |id: &&String| entry(&entries, id).is_some_and(|entry| entry["automated"] == true);
        let of_the_protocol =
            || inventory.iter().filter(|(id, _)| !id.starts_with("auth/") && !id.starts_with("security/"));
        let (plain, probed): (Vec<_>, Vec<_>) = of_the_protocol()
            .filter(|(_, requirement)| requirement.observable.iter().any(|how| how != "no"))
            .partition(|(_, requirement)| {
                requirement.observable.iter().any(|how| how == "generic" || how == "passive")
            });
        let missing: Vec<_> = plain.iter().map(|(id, _)| *id).filter(|id| !is_automated(id)).collect();
        let probe_checks = probed.iter().map(|(id, _)| *id).filter(is_automated).count();
        assert_eq!((plain.len(), probed.len()), (222, 67));
        assert!(missing.is_empty(), "not automated: {missing:#?}");
        assert!(probe_checks >= FEWEST_PROBE_CHECKS, "only {probe_checks} of the rules that need a probe have a check");
    }
}
