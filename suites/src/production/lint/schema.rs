//! Input schemas that are valid, and contradict themselves.

use mcpgrill_protocol::schema;
use mcpgrill_protocol::surface::Tool;

use super::{LINT, arguments, each_tool};
use crate::content::{items, quoted};
use crate::prelude::*;

pub(super) const CONSISTENT: Check = Check {
    id: "lint/schema-consistent",
    title: "An input schema agrees with itself",
    passes: "Each required argument is among the properties, and each default other than null is a value that they allow.",
    fix: "Correct the name or the default. Some model APIs refuse such a schema, and a model that copies it is refused.",
    run: run!(each_tool, "a schema that agrees with itself", contradiction),
    ..LINT
};

fn contradiction(tool: &Tool) -> Option<String> {
    let input = &tool["inputSchema"];
    let is_whole =
        ["allOf", "anyOf", "oneOf", "$ref", "patternProperties"].iter().all(|other| input.get(other).is_none());
    let mut required = items(&input["required"]).filter_map(Value::as_str);
    if let Some(name) = required.find(|name| is_whole && input["properties"].get(name).is_none()) {
        return Some(format!("`{name}` is required, and is not among the properties"));
    }
    arguments(tool).find_map(|(name, property)| {
        let default = property.get("default").filter(|default| !default.is_null())?;
        schema::compile(property).ok()?.violation(default)?;
        Some(format!("`{name}` does not allow its own default, {}", quoted(default)))
    })
}
