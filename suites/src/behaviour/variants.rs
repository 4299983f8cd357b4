//! Calls that a model might well make, each one step away from a plain call.

use mcpgrill_protocol::generate::sample;
use mcpgrill_protocol::harmless::Role;
use mcpgrill_protocol::marker::PLACEHOLDER;
use mcpgrill_protocol::surface::Tool;
use mcpgrill_protocol::{schema, words};

use super::paging;
use crate::content::items;
use crate::prelude::*;

const MOST_ARGUMENTS: usize = 16;
const MOST_OPTIONS: usize = 6;
const MOST_VARIANTS: usize = 48;
/// It leaves a string open in SQL and in a shell, whichever quote began it, and adds no command.
const QUOTES: &str = "{unique}'a\"a";
const PUNCTUATION: &str = "{unique}-a (a";
pub(super) const NON_ASCII: &str = "{unique} é日😀";
/// A numeric id that names nothing in a test's data.
pub(super) const ABSENT_ID: u32 = 999_999;
const DESTROYING: &str = "delete remove drop purge clear reset destroy truncate kill";

/// How a call differs from the plain one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Change {
    None,
    /// The `arguments` member is left out.
    NoArguments,
    /// A value that the schema itself names: an option, a default, an example or null.
    Offered,
    /// An id or name from an earlier result.
    Found,
    Quotes,
    /// Any other value that the schema allows.
    MadeUp,
}

#[derive(Debug, Clone)]
pub(super) struct Variant {
    pub change: Change,
    /// The argument that was changed, if one was.
    pub argument: String,
    pub call: Probe,
}

impl Variant {
    pub fn plain(call: &Probe) -> Self {
        Self { change: Change::None, argument: String::new(), call: call.clone() }
    }

    pub fn with(call: &Probe, change: Change, argument: &str, value: Value) -> Self {
        let mut call = call.clone();
        call.arguments.insert(argument.to_owned(), value);
        Self { change, argument: argument.to_owned(), call }
    }

    pub fn value(&self) -> &Value {
        self.call.arguments.get(&self.argument).unwrap_or(&Value::Null)
    }

    pub fn params(&self) -> Value {
        if self.change == Change::NoArguments { json!({"name": self.call.tool}) } else { self.call.params() }
    }
}

pub(super) fn properties(tool: &Tool) -> impl Iterator<Item = (&String, &Value)> {
    tool["inputSchema"]["properties"].as_object().into_iter().flatten().take(MOST_ARGUMENTS)
}

/// To such a tool an empty filter or a flag may mean "everything".
pub(super) fn destroys(tool: &Tool) -> bool {
    !tool.is_read_only() && (tool["annotations"]["destructiveHint"] == true || words::has_any(tool.name(), DESTROYING))
}

/// `call` with an item in each empty list, so that the tool has work to do.
pub(super) fn with_items(tool: &Tool, call: &Probe) -> Probe {
    let mut call = call.clone();
    for (name, value) in call.arguments.iter_mut().filter(|(_, value)| **value == json!([])) {
        sample_of(tool, name).into_iter().for_each(|filled| *value = filled);
    }
    call
}

/// The variants of `base` that the tool's schema allows. Each argument has its first before any has its second.
pub(super) fn of(tool: &Tool, base: &Probe) -> Vec<Variant> {
    let mut ranked = Vec::new();
    for (name, property) in properties(tool) {
        let values = values_for(tool, name, property, base.arguments.get(name));
        let is_gentle = |(change, value): &(Change, Value)| {
            !destroys(tool) || *change == Change::Quotes || (*change == Change::MadeUp && *value == ABSENT_ID)
        };
        let variants = values.into_iter().filter(is_gentle).map(|(change, it)| Variant::with(base, change, name, it));
        ranked.extend(variants.enumerate());
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    let mut variants: Vec<Variant> = Vec::new();
    if base.arguments.is_empty() {
        variants.push(Variant { change: Change::NoArguments, ..Variant::plain(base) });
    }
    let Ok(schema) = schema::compile(&tool["inputSchema"]) else { return variants };
    for (_, variant) in ranked {
        let differs = |known: &Probe| known.arguments != variant.call.arguments;
        let is_new = differs(base) && variants.iter().all(|known| differs(&known.call));
        if is_new && variants.len() < MOST_VARIANTS && schema.violation(&variant.params()["arguments"]).is_none() {
            variants.push(variant);
        }
    }
    variants
}

/// Values to try, best first. The schema has yet to confirm them.
fn values_for(tool: &Tool, name: &str, property: &Value, given: Option<&Value>) -> Vec<(Change, Value)> {
    let role = Role::of(name);
    if !matches!(role, Role::Other | Role::Path) || words::has_any(name, "wait follow watch stream block") {
        return Vec::new();
    }
    let Some(usual) = given.cloned().or_else(|| sample_of(tool, name)) else { return Vec::new() };
    let made_up = |value| (Change::MadeUp, value);
    let has_options = !options(tool, property).is_empty();
    let is_id = words::has_any(name, "id");
    let mut values = Vec::new();
    match &usual {
        _ if has_options => {}
        Value::String(text) => {
            values.push((Change::Quotes, json!(QUOTES)));
            if role == Role::Other {
                // The same id with other digits is well formed, and names nothing.
                let absent =
                    if is_id { text.replace(|c: char| c.is_ascii_digit(), "9") } else { PLACEHOLDER.to_owned() };
                values.extend([absent.as_str(), "", NON_ASCII, PUNCTUATION].map(|text| made_up(json!(text))));
            }
        }
        Value::Number(_) if paging::is_paging(name) => values.extend([1, 2, 0].map(|it| made_up(json!(it)))),
        Value::Number(_) if is_id => values.push(made_up(json!(ABSENT_ID))),
        Value::Number(_) => values.extend([json!(0), json!(1.5)].map(made_up)),
        Value::Bool(_) => values.extend([true, false].map(|flag| made_up(json!(flag)))),
        Value::Array(_) => values.push(made_up(json!([]))),
        _ => {}
    }
    let named = options(tool, property).into_iter().chain(items(&property["examples"])).take(MOST_OPTIONS);
    let is_harmless = |value: &&Value| match value {
        Value::String(text) => role.admits(text),
        other => !other.is_array() && !other.is_object(),
    };
    let offered = named.chain(property.get("default")).chain([&Value::Null]).filter(is_harmless);
    let offered = offered.map(|value| (Change::Offered, value.clone()));
    // Where the usual value is one that the schema names, it counts as that.
    let (first, rest): (Vec<_>, Vec<_>) = offered.chain([made_up(usual.clone())]).partition(|(_, it)| *it == usual);
    [first.into_iter().take(usize::from(given.is_none())).collect(), values, rest].concat()
}

/// The values of an `enum`, also behind a reference or beside null.
pub(super) fn options<'a>(tool: &'a Tool, property: &'a Value) -> Vec<&'a Value> {
    let resolved = |schema: &'a Value| {
        let pointer = schema["$ref"].as_str().and_then(|reference| reference.strip_prefix('#'));
        pointer.and_then(|pointer| tool["inputSchema"].pointer(pointer)).unwrap_or(schema)
    };
    let ways = [property].into_iter().chain(items(&property["anyOf"])).chain(items(&property["oneOf"]));
    ways.map(resolved).flat_map(|way| items(&way["enum"]).chain(way.get("const"))).collect()
}

/// A plain value for one argument that is neither null nor an empty list.
fn sample_of(tool: &Tool, name: &str) -> Option<Value> {
    let input = &tool["inputSchema"];
    let mut property = input["properties"][name].as_object()?.clone();
    property.remove("default");
    property.entry("minItems").or_insert(json!(1));
    if let Some(Value::Array(ways)) = property.get_mut("anyOf") {
        ways.retain(|way| way["type"] != "null");
    }
    if let Some(Value::Array(kinds)) = property.get_mut("type") {
        kinds.retain(|kind| kind != "null");
    }
    let mut alone = json!({"properties": {name: property}, "required": [name]});
    for keyword in ["$defs", "definitions", "$schema"].into_iter().filter(|keyword| input.get(keyword).is_some()) {
        alone[keyword] = input[keyword].clone();
    }
    sample::arguments_for(&alone)?.remove(name)
}

#[cfg(test)]
mod tests {
    use mcpgrill_protocol::harmless::is_harmless;

    use super::*;

    fn values(name: &str, properties: Value, argument: &str) -> Vec<Value> {
        let tool = Tool(json!({"name": name, "inputSchema": {"type": "object", "properties": properties}}));
        let variants = of(&tool, &Probe::sample(&tool).unwrap());
        variants.iter().filter(|it| it.argument == argument).map(|it| it.value().clone()).collect()
    }

    #[test]
    fn only_what_the_schema_allows_is_sent() {
        let properties = json!({"limit": {"type": "integer", "minimum": 1}, "sort": {"enum": ["new", "old", null]}});
        assert_eq!(values("list", properties.clone(), "limit"), [json!(1), json!(2)]);
        assert_eq!(values("list", properties, "sort"), [json!("new"), json!("old"), Value::Null]);
    }

    #[test]
    fn nothing_harmful_is_sent() {
        assert!([QUOTES, PUNCTUATION, NON_ASCII].into_iter().all(is_harmless));
        let text = json!({"type": "string", "examples": ["/etc/shop"]});
        let properties = json!({"path": text, "url": text, "command": text, "force": {"type": "boolean"}});
        assert_eq!(values("read", properties.clone(), "path"), [PLACEHOLDER, QUOTES]);
        for (tool, argument) in [("read", "url"), ("read", "command"), ("delete_all", "force")] {
            assert!(values(tool, properties.clone(), argument).is_empty(), "{argument}");
        }
    }
}
