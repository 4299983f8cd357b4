//! JSON Schemas of the files that people write, made from the types that read them.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::Config;
use super::eval::EvalFile;
use super::probe::KINDS;
use super::scenario::ScenarioFile;

pub fn target_file() -> Value {
    let mut schema = of::<Config>("mcpgrill target file");
    let probes = &mut schema["properties"]["probes"];
    let probe = std::mem::replace(&mut probes["additionalProperties"], json!(false));
    let kinds = KINDS.iter().map(|kind| {
        (kind.name.to_owned(), json!({"description": kind.meaning, "allOf": [probe], "required": kind.keys}))
    });
    probes["properties"] = Map::from_iter(kinds).into();
    schema
}

pub fn scenario_file() -> Value {
    of::<ScenarioFile>("mcpgrill scenario file")
}

pub fn eval_file() -> Value {
    of::<EvalFile>("mcpgrill evaluation file")
}

/// In draft 7, which the editors of TOML know best.
fn of<T: JsonSchema>(title: &str) -> Value {
    let mut schema = SchemaSettings::draft07().into_generator().into_root_schema_for::<T>().to_value();
    schema["title"] = json!(title);
    schema["definitions"]["Duration"] = json!({"type": "string", "examples": ["200ms", "10s"]});
    spell_defaults(&mut schema);
    schema
}

/// TOML has no null, and a file gives a duration as text.
fn spell_defaults(schema: &mut Value) {
    let Value::Object(members) = schema else { return };
    members.retain(|key, value| key != "default" || !value.is_null());
    if let Some(default) = members.get_mut("default")
        && let Ok(time) = serde_json::from_value(default.clone())
    {
        *default = json!(humantime::format_duration(time).to_string());
    }
    members.values_mut().for_each(spell_defaults);
}
