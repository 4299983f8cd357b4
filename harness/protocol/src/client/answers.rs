//! Answers that the user wrote down for the server's own requests.

use serde_json::{Map, Value, json};

use super::{Client, declining};
use crate::Revision;

/// An object with any of `elicitation` (a form's fields, or an action), `sampling` (a text) and `roots` (URIs).
#[derive(Debug, Clone, Default)]
pub struct Answers(pub Value);

impl Answers {
    /// What a client that gives these answers declares.
    pub fn capabilities(&self, revision: Revision) -> Value {
        let Value::Object(mut all) = Client::capable(revision, declining).capabilities else {
            return json!({});
        };
        all.retain(|name, _| self.0.get(name).is_some());
        // A fixed text uses no tools.
        all.entry("sampling").and_modify(|sampling| *sampling = json!({}));
        all.into()
    }

    /// The result for `request`, if one was written down.
    pub fn to(&self, request: &Value) -> Option<Value> {
        match request["method"].as_str()? {
            "elicitation/create" => Some(match (self.0.get("elicitation")?, &request["params"]["requestedSchema"]) {
                (Value::Object(_), Value::Null) => json!({"action": "accept"}),
                (Value::Object(fields), form) => {
                    let asked = fields.iter().filter(|(name, _)| form["properties"].get(name).is_some());
                    json!({"action": "accept", "content": Map::from_iter(asked.map(|(k, v)| (k.clone(), v.clone())))})
                }
                (action, _) => json!({"action": action}),
            }),
            "sampling/createMessage" => {
                let mut message = declining(request)?;
                message["content"]["text"] = self.0.get("sampling")?.clone();
                Some(message)
            }
            "roots/list" => Some(
                json!({"roots": Value::from_iter(self.0["roots"].as_array()?.iter().map(|uri| json!({"uri": uri})))}),
            ),
            _ => None,
        }
    }
}
