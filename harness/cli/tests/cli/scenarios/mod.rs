//! `tools`, `call`, `test` and `record`.

mod calling;
mod recording;
mod running;
mod schemas;

use serde_json::Value;

/// A scenario called `name`, whose steps are the paragraphs of `steps`.
fn scenario(name: &str, steps: &str) -> String {
    let steps: String = steps.split("\n\n").map(|step| format!("[[scenario.step]]\n{step}\n")).collect();
    format!("[[scenario]]\nname = '{name}'\n{steps}")
}

/// A report's results that are about scenarios.
fn results(report: &Value) -> Vec<&Value> {
    let all = report["results"].as_array().unwrap().iter();
    all.filter(|result| result["id"].as_str().unwrap().starts_with("scenario/")).collect()
}

#[track_caller]
pub fn assert_fits_the_schema(report: &Value) {
    let schema = serde_json::from_str(include_str!("../../../../../reports/report.schema.json")).unwrap();
    jsonschema::validate(&schema, report).unwrap();
}
