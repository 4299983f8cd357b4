//! How many public and real schemas the generator can serve. `--nocapture` shows the figures.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::*;

const DIALECTS: [(&str, &str); 2] = [
    ("draft7", "http://json-schema.org/draft-07/schema#"),
    ("draft2020-12", "https://json-schema.org/draft/2020-12/schema"),
];

#[derive(Default)]
struct Score {
    schemas: usize,
    missed: Vec<String>,
    labels: usize,
    disputed: Vec<String>,
}

impl Score {
    /// A schema is served if one of its values has a type that it constrains.
    fn add(&mut self, name: &str, json: &Value, schema: Result<Schema, String>, second: &SecondOpinion) {
        self.schemas += 1;
        let Ok(schema) = schema else { return self.missed.push(name.to_owned()) };
        let (valid, hinted) = (valid_values(&schema, 25), Kinds::hinted_by(json));
        let is_constrained = |value: &Value| {
            hinted == Kinds::default() || hinted.has(if value.is_number() { Kind::Number } else { Kind::of(value) })
        };
        if !valid.iter().any(is_constrained) {
            self.missed.push(name.to_owned());
        }
        for (values, label) in [(valid, true), (invalid_values(&schema, 25), false)] {
            self.labels += values.len();
            let disputed = values.iter().find(|value| second.accepts(value) != label);
            self.disputed.extend(disputed.map(|value| format!("{name}: {value}")));
        }
    }

    fn conclude(&self) {
        let served = self.schemas - self.missed.len();
        println!("{served} of {} schemas served, {} labels; missed: {:#?}", self.schemas, self.labels, self.missed);
        assert_eq!(self.disputed, [""; 0]);
        assert!(served > 0 && served * 100 >= self.schemas * 95);
    }
}

fn shared() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared")
}

/// Whether the schema refers to a document other than itself.
fn is_remote(json: &Value) -> bool {
    let is_meta = |part: &Value| part["$ref"].as_str().is_some_and(|uri| uri.contains("//json-schema.org/"));
    any_within(json, &is_meta)
        || matches!(
            SecondOpinion::of(json).err().as_deref(),
            Some(boon::CompileError::LoadUrlError { .. } | boon::CompileError::UnsupportedUrlScheme { .. })
        )
}

#[test]
#[ignore = "needs the JSON Schema Test Suite in ../shared"]
fn the_json_schema_test_suite_is_served() {
    let mut score = Score::default();
    for (folder, dialect) in DIALECTS {
        let files = std::fs::read_dir(shared().join("json-schema-test-suite").join(folder)).unwrap();
        for file in BTreeSet::from_iter(files.map(|file| file.unwrap().path())) {
            for mut group in serde_json::from_slice::<Vec<Value>>(&std::fs::read(file).unwrap()).unwrap() {
                group["schema"].as_object_mut().map(|schema| schema.entry("$schema").or_insert(dialect.into()));
                let (json, name) = (&group["schema"], format!("{folder}: {}", group["description"]));
                let (schema, examples) = (Schema::new(json), group["tests"].as_array().unwrap());
                let is_satisfiable = examples.iter().any(|example| example["valid"] == true)
                    || schema.as_ref().is_ok_and(|schema| !valid_values(schema, 1).is_empty());
                if is_satisfiable && !is_remote(json) {
                    score.add(&name, json, schema, &SecondOpinion::of(json).unwrap());
                }
            }
        }
    }
    score.conclude();
}

#[test]
#[ignore = "needs the real servers in ../shared, and a built mcpgrill"]
fn the_tools_of_real_servers_are_served() {
    let (mut score, mut known) = (Score::default(), BTreeSet::new());
    let listed = std::fs::read_to_string(shared().join("zoo/zoo.toml")).unwrap();
    let sections = listed.lines().filter_map(|line| line.strip_prefix('[')?.strip_suffix(']')?.split_once('.'));
    for (_, server) in sections {
        let output = Command::new(shared().join("zoo/zoo.py")).args(["target", server]).output().unwrap();
        let file = String::from_utf8(output.stdout).unwrap();
        let mut check = Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/debug/mcpgrill"));
        check.args(["check", "--revision", "2025-03-26", "--only", "ping/*", "--json", "-", "--target", file.trim()]);
        let report: Value = serde_json::from_slice(&check.output().unwrap().stdout).expect(server);
        let tools = report["surface"]["tools"].as_array().unwrap();
        for tool in tools.iter().filter(|tool| known.insert(tool["inputSchema"].to_string())) {
            let (json, name) = (&tool["inputSchema"], format!("{server}: {}", tool["name"]));
            score.add(&name, json, Schema::of_arguments(json), &SecondOpinion::of(json).unwrap());
        }
    }
    score.conclude();
}
