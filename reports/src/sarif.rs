//! SARIF 2.1.0 as GitHub's code scanning reads it: each failure once, however many revisions it shows in.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use mcpgrill_protocol::text::printable;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::{Case, Conclusion, Ending, Outcome, json, words};

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
/// Code scanning shows a result only in a file of the repository. These stand in for a target that has none.
const STAND_INS: [&str; 6] = ["mcpgrill.toml", "package.json", "pyproject.toml", "Cargo.toml", "go.mod", "README.md"];

pub fn render(cases: &[Case], conclusion: &Conclusion) -> String {
    let mut failures: BTreeMap<_, Vec<_>> = BTreeMap::new();
    // Code scanning ignores `suppressions`, and would raise an alert for what the baseline accepts.
    for case in cases.iter().filter(|case| case.outcome <= Outcome::Warned && case.accepted.is_none()) {
        failures.entry((&case.id, &case.target, &case.subject)).or_default().push(case);
    }
    let rules: BTreeMap<_, _> = failures.values().flatten().map(|case| (&case.id, rule(case))).collect();
    let results: Vec<_> = failures.values().filter_map(|same| result(same)).collect();
    json::render(&json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "mcpgrill",
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": rules.into_values().collect::<Vec<_>>(),
            }},
            "invocations": [{"executionSuccessful": matches!(conclusion.ending, Ending::Passed | Ending::NoToolTested | Ending::FellShort | Ending::Failed)}],
            "results": results,
        }],
    }))
}

fn rule(case: &Case) -> Value {
    let help: Vec<_> =
        [case.fix.as_ref().unwrap_or(&case.title)].into_iter().chain(&case.link).map(|it| literal(it)).collect();
    let title = json!({"text": literal(&case.title)});
    let mut rule =
        json!({"id": case.id, "shortDescription": title, "fullDescription": title, "help": {"text": help.join("\n")}});
    if let Some(link) = &case.link {
        rule["helpUri"] = json!(link);
    }
    rule
}

/// The gravest of the newest stands for the rest.
fn result(same: &[&Case]) -> Option<Value> {
    let case = same.iter().rev().min_by_key(|case| case.outcome)?;
    let revisions: Vec<_> = same.iter().filter_map(|case| Some(case.setting?.0)).collect();
    let place = match words::revisions(revisions.iter().copied()) {
        revisions if revisions.is_empty() => revisions,
        revisions => format!(" in {revisions}"),
    };
    let file = place_in_repository(case.file.as_deref(), &std::env::current_dir().unwrap_or_default());
    let identity = format!("{} {}", case.target, case.name());
    let text = format!("{}{place}: {}\n{}", case.name(), case.message, case.details);
    Some(json!({
        "ruleId": case.id,
        "level": if case.outcome == Outcome::Warned { "warning" } else { "error" },
        "message": {"text": literal(text.trim_end())},
        "locations": [{
            "physicalLocation": {
                "artifactLocation": {"uri": utf8_percent_encode(&file, ESCAPED_IN_PATHS).to_string()},
                "region": {"startLine": 1},
            },
            "logicalLocations": [{"name": case.subject.as_ref().unwrap_or(&case.target)}],
        }],
        "partialFingerprints": {"mcpgrill/v1": identity, "primaryLocationLineHash": format!("{:016x}:1", hash(&identity))},
        "properties": {"target": case.target, "revisions": revisions},
    }))
}

/// The path of `file` from the root of the repository that holds the folder `here`, or else that of a stand-in.
fn place_in_repository(file: Option<&str>, here: &Path) -> String {
    let root = here.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(here);
    let stand_ins = [here, root].into_iter().flat_map(|folder| STAND_INS.map(|name| folder.join(name)));
    let within = |path: std::path::PathBuf| {
        let below = path.canonicalize().ok()?.strip_prefix(root.canonicalize().ok()?).ok()?.to_owned();
        Some(below.components().map(|step: Component| step.as_os_str().to_string_lossy()).collect::<Vec<_>>().join("/"))
    };
    let found = file.map(|file| here.join(file)).into_iter().chain(stand_ins).find_map(within);
    found.unwrap_or_else(|| file.unwrap_or(STAND_INS[0]).replace('\\', "/"))
}

/// FNV-1a, which no release of Rust changes.
fn hash(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3))
}

/// In a SARIF message, braces make a placeholder and `[text](url)` a link.
fn literal(text: &str) -> String {
    printable(text).replace('{', "{{").replace('}', "}}").replace("](", "] (")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_lies_in_a_file_that_the_repository_has() {
        let root = tempfile::tempdir().unwrap();
        let here = root.path().join("app");
        [&here, &root.path().join(".git")].into_iter().for_each(|folder| std::fs::create_dir(folder).unwrap());
        ["README.md", "app/shop.toml"].into_iter().for_each(|file| std::fs::write(root.path().join(file), "").unwrap());
        assert_eq!(place_in_repository(Some("./shop.toml"), &here), "app/shop.toml");
        assert_eq!(place_in_repository(Some("gone.toml"), &here), "README.md");
        assert_eq!(place_in_repository(None, &here), "README.md");
    }

    #[test]
    fn code_scanning_gets_help_its_own_fingerprint_and_no_accepted_failure() {
        let case = |id: &str| Case {
            id: id.into(),
            outcome: Outcome::Warned,
            fix: Some("Do this.".into()),
            ..Case::default()
        };
        let cases = [case("a/b"), case("a/c"), Case { accepted: Some("known".into()), ..case("a/d") }];
        let conclusion = Conclusion { ending: Ending::Passed, headline: String::new(), obstacles: Vec::new() };
        let run = serde_json::from_str::<Value>(&render(&cases, &conclusion)).unwrap()["runs"][0].take();
        let print = |index: usize| run["results"][index]["partialFingerprints"]["primaryLocationLineHash"].as_str();
        assert!(print(1).is_some() && print(0) != print(1) && print(2).is_none());
        assert_eq!(run["tool"]["driver"]["rules"][0]["help"]["text"], "Do this.");
    }
}
