//! The schemas for editors take what mcpgrill takes, and no misspelt key.

use serde_json::Value;

use super::scenario;
use crate::support::{Folder, run};

fn problem(kind: &str, file: &str) -> Option<String> {
    let schema = run(&format!("schema {kind}")).exits(0).json();
    jsonschema::validate(&schema, &toml::from_str::<Value>(file).unwrap()).err().map(|error| error.to_string())
}

#[test]
fn the_schema_of_target_files_takes_probes_tokens_and_times() {
    let demo = Folder::new().reference("t.toml", "http", &["protected"], None).read("t.toml");
    let more = "revisions = ['2025-06-18']\ntools.deny = ['a*']\nlimits.timeout = '5s'\nauth.tokens.other_user = 'a'";
    assert_eq!([problem("target", &demo), problem("target", more)], [None, None]);
    for wrong in ["comand = []", "probes.slwo.tool = 'a'", "revisions = ['2025']", "auth.tokens.valdi = 'a'"] {
        assert!(problem("target", wrong).is_some(), "{wrong}");
    }
}

#[test]
fn the_schema_of_scenario_files_takes_every_kind_of_step() {
    assert_eq!(problem("scenario", &(scenario("A", super::running::READ_BACK) + "within = '1s'")), None);
    assert!(problem("scenario", &scenario("A", "tool = 'a'\nexpcet = {}")).is_some());
}
