//! Writing the cases that a model made up.

use mcpgrill_protocol::scenario::escape;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::config::scenario::draft::inline;

/// One case in so many is held out.
const HELD_OUT_EVERY: usize = 5;
const HEAD: &str = "\
# A model wrote these requests from the tools' own descriptions, which makes them easier than real ones.
# Check each label, then take out its `model_labelled`. Replace the requests with your users' as you get them.
";

#[derive(Debug, Clone, Deserialize)]
pub struct DraftCase {
    pub ask: String,
    pub tool: Option<String>,
    pub arguments: Option<Map<String, Value>>,
}

/// The text of an evaluation file.
pub fn to_toml(cases: &[DraftCase]) -> String {
    let mut text = HEAD.to_owned();
    for (index, case) in cases.iter().enumerate() {
        let given = case.arguments.iter().flatten().filter(|_| case.tool.is_some());
        let arguments = Map::from_iter(given.filter_map(|(name, it)| Some((name.clone(), expectation(it)?))));
        let keys = [
            ("ask", json!(case.ask)),
            ("tool", json!(case.tool)),
            ("arguments", json!(Some(arguments).filter(|arguments| !arguments.is_empty()))),
            ("held_out", json!(((index + 1) % HELD_OUT_EVERY == 0).then_some(true))),
            ("model_labelled", json!(true)),
        ];
        text += "\n[[case]]\n";
        text.extend(keys.iter().filter_map(|(key, value)| Some(format!("{key} = {}\n", inline(value)?))));
    }
    text
}

/// What expects just `value`, if TOML can hold it. Nothing in it may read as a placeholder or a variable.
fn expectation(value: &Value) -> Option<Value> {
    fn escaped(value: &Value) -> Value {
        match value {
            Value::String(text) => escape(text).into(),
            Value::Array(items) => items.iter().map(escaped).collect(),
            Value::Object(members) => members.iter().map(|(name, it)| (name, escaped(it))).collect(),
            plain => plain.clone(),
        }
    }
    inline(value).map(|_| if value.is_object() { json!({"equals": escaped(value)}) } else { escaped(value) })
}
