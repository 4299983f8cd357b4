//! What a tool is, and how one is listed and called.

use std::sync::{Arc, OnceLock};

use futures_util::future::BoxFuture;
use jsonschema::Validator;
use serde_json::{Value, json};

use crate::call::Call;
use crate::rpc::{Answer, Error};

pub type Handler = for<'a> fn(&'a Call) -> BoxFuture<'a, Answer>;

#[derive(Debug, Clone)]
pub struct Tool {
    pub definition: Value,
    pub run: Handler,
    validator: Arc<OnceLock<Option<Validator>>>,
}

impl Tool {
    /// A tool that writes, and takes no arguments until [`Self::taking`] says so.
    pub fn new(name: &str, description: &str, run: Handler) -> Self {
        let definition = json!({
            "name": name,
            "description": description,
            "inputSchema": {"type": "object", "properties": {}, "additionalProperties": false},
            "annotations": {"readOnlyHint": false, "destructiveHint": false, "openWorldHint": false},
        });
        Self { definition, run, validator: Arc::default() }
    }

    pub fn taking(mut self, properties: Value, required: &[&str]) -> Self {
        self.definition["inputSchema"]["properties"] = properties;
        self.definition["inputSchema"]["required"] = json!(required);
        self
    }

    pub fn read_only(self) -> Self {
        self.with("annotations", json!({"readOnlyHint": true, "openWorldHint": false}))
    }

    /// Sets a member of the definition, such as `outputSchema`.
    pub fn with(mut self, member: &str, value: Value) -> Self {
        self.definition[member] = value;
        self
    }

    pub fn name(&self) -> &str {
        self.definition["name"].as_str().unwrap_or_default()
    }

    /// What is wrong with `arguments`, if anything.
    fn objection(&self, arguments: &Value) -> Option<String> {
        let validator = self.validator.get_or_init(|| jsonschema::validator_for(&self.definition["inputSchema"]).ok());
        let error = validator.as_ref()?.validate(arguments).err()?;
        Some(format!("Invalid arguments at \"{}\": {}", error.instance_path(), error.masked()))
    }
}

pub fn list(call: &Call) -> Vec<Value> {
    offered(call).map(|tool| tool.definition.clone()).collect()
}

pub async fn call(call: &Call) -> Answer {
    let name = call.text("name")?;
    let tool = offered(call).find(|tool| tool.name() == name).ok_or_else(|| Error::invalid_params("Unknown tool"))?;
    let objection = match call.params().get("arguments") {
        None => tool.objection(&json!({})),
        Some(arguments) if arguments.is_object() => tool.objection(arguments),
        Some(_) => return Err(Error::invalid_params("arguments must be an object")),
    };
    if let Some(objection) = objection {
        return Ok(failure(&objection));
    }
    call.log("info", &format!("calling {name}"));
    (tool.run)(call).await
}

fn offered(call: &Call) -> impl Iterator<Item = &Tool> {
    call.server.settings.tools.iter().filter(|tool| call.server.orders.season.offers(tool.name()))
}

pub fn text(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

/// Structured content, repeated as text for clients that do not read it.
pub fn structured(content: Value) -> Value {
    json!({"content": [{"type": "text", "text": content.to_string()}], "structuredContent": content})
}

/// A failure that the model can read and act on.
pub fn failure(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}], "isError": true})
}
