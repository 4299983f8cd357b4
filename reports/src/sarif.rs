//! SARIF 2.1.0: each failure once, however many revisions it shows in.

use std::collections::BTreeMap;

use mcpgrill_protocol::text::printable;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::{Case, Conclusion, Ending, Outcome, json, words};

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
/// Code scanning refuses a result that is in no file.
const DEFAULT_FILE: &str = "mcpgrill.toml";

pub fn render(cases: &[Case], conclusion: &Conclusion) -> String {
    let mut failures: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for case in cases.iter().filter(|case| case.outcome <= Outcome::Warned) {
        failures.entry((&case.id, &case.target, &case.subject, &case.accepted)).or_default().push(case);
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
    let mut rule = json!({"id": case.id, "shortDescription": {"text": case.title}});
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
    let file = case.file.as_deref().unwrap_or(DEFAULT_FILE).replace('\\', "/");
    let text = format!("{}{place}: {}\n{}", case.name(), case.message, case.details);
    let mut result = json!({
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
        "partialFingerprints": {"mcpgrill/v1": format!("{} {}", case.target, case.name())},
        "properties": {"target": case.target, "revisions": revisions},
    });
    if let Some(reason) = &case.accepted {
        result["suppressions"] = json!([{"kind": "external", "justification": reason}]);
    }
    Some(result)
}

/// In a SARIF message, braces make a placeholder and `[text](url)` a link.
fn literal(text: &str) -> String {
    printable(text).replace('{', "{{").replace('}', "}}").replace("](", "] (")
}
