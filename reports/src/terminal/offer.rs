//! What a server offers, as `mcpgrill tools` shows it.

use mcpgrill_protocol::argument::{self, Types};
use mcpgrill_protocol::surface::{Surface, Tool};
use mcpgrill_protocol::tokens;
use mcpgrill_protocol::tool_policy::{Access, ToolPolicy};
use serde_json::Value;

use super::style::{draw, heading, line, paint};
use crate::table::{Cell, Table, Tone};
use crate::words::{one_line, some_of};

/// What shows of a description, and of an enum, without `--verbose`.
const DESCRIPTION_BYTES: usize = 110;
const LISTED_VALUES: usize = 6;
/// Each annotation, and the words for its being true and false.
const HINTS: [(&str, &str, &str); 4] = [
    ("readOnlyHint", "read-only", "writes"),
    ("destructiveHint", "destructive", "not destructive"),
    ("idempotentHint", "idempotent", "not idempotent"),
    ("openWorldHint", "open-world", "closed-world"),
];

/// `title` names the server.
pub fn render(title: &str, surface: &Surface, policy: &ToolPolicy, verbose: bool) -> String {
    let limit = if verbose { usize::MAX } else { DESCRIPTION_BYTES };
    let mut text = paint(Tone::Strong, title) + "\n";
    text.extend(surface.instructions.as_str().map(|instructions| line(Tone::Dim, one_line(instructions, limit))));
    let cost: usize = surface.tools.iter().map(|tool| tokens::of_tool(tool)).sum();
    text += &heading(format!("Tools: {}, which cost a model about {cost} tokens", surface.tools.len()));
    text.extend(surface.tools.iter().map(|it| tool(it, policy, limit)));

    let resources = surface.resources.iter().map(|it| (it, "uri"));
    let mut table = Table::new(["", "", ""]);
    for (item, key) in resources.chain(surface.resource_templates.iter().map(|it| (it, "uriTemplate"))) {
        let about = words(item.get("description").unwrap_or(&item["name"]), limit);
        table.row([
            words(&item[key], usize::MAX).into(),
            Cell::new(Tone::Dim, words(&item["mimeType"], limit)),
            about.into(),
        ]);
    }
    text += &section("Resources", &table);

    let mut table = Table::new(["", "", ""]);
    for prompt in &surface.prompts {
        let arguments = prompt["arguments"].as_array().into_iter().flatten();
        let arguments = arguments.map(|it| words(&it["name"], limit) + if it["required"] == true { "" } else { "?" });
        let arguments = Cell::new(Tone::Dim, some_of(arguments, usize::MAX));
        table.row([words(&prompt["name"], usize::MAX).into(), arguments, words(&prompt["description"], limit).into()]);
    }
    text + &section("Prompts", &table)
}

fn section(title: &str, table: &Table) -> String {
    if table.rows.is_empty() { String::new() } else { heading(format!("{title}: {}", table.rows.len())) + &draw(table) }
}

fn tool(tool: &Tool, policy: &ToolPolicy, limit: usize) -> String {
    let hints =
        HINTS.iter().filter_map(|(key, yes, no)| Some(if tool["annotations"][key].as_bool()? { *yes } else { *no }));
    let hints = Some(some_of(hints, HINTS.len())).filter(|hints| !hints.is_empty()).unwrap_or("no annotations".into());
    let access = match policy.access(tool.name()) {
        _ if policy.may_pick(tool.name()) => paint(Tone::Good, "mcpgrill may call it"),
        Access::Denied => paint(Tone::Bad, "mcpgrill never calls it"),
        _ if tool.is_read_only() && tool["annotations"]["openWorldHint"].is_null() => {
            paint(Tone::Warn, "without `openWorldHint: false`, mcpgrill calls it only where you name or allow it")
        }
        _ => paint(Tone::Warn, "mcpgrill calls it only where you name or allow it"),
    };
    let facts = paint(Tone::Dim, format!("{} tokens; {hints};", tokens::of_tool(tool)));
    let mut text = format!("\n  {}  {facts} {access}\n", paint(Tone::Strong, one_line(tool.name(), usize::MAX)));
    if tool["description"].is_string() {
        text += &line(Tone::Plain, format!("  {}", words(&tool["description"], limit)));
    }
    let schema = &tool["inputSchema"];
    let is_required = |name: &str| schema["required"].as_array().is_some_and(|all| all.iter().any(|it| it == name));
    let mut arguments = Vec::from_iter(schema["properties"].as_object().into_iter().flatten());
    arguments.sort_by_key(|(name, _)| !is_required(name));
    let mut table = Table::new(["", "", "", ""]);
    for (name, property) in arguments {
        let need = match property.get("default") {
            _ if is_required(name) => "required".to_owned(),
            Some(default) => format!("default {}", one_line(&default.to_string(), 30)),
            None => "optional".to_owned(),
        };
        let [kind, need] = [kind(property, schema, limit), need].map(|it| Cell::new(Tone::Dim, it));
        table.row([format!("  {name}").into(), kind, need, words(&property["description"], limit).into()]);
    }
    text + &draw(&table)
}

/// The values that an argument lists, or else its types.
fn kind(property: &Value, root: &Value, limit: usize) -> String {
    if let Some(values) = argument::variants(property, root).into_iter().find_map(|it| it["enum"].as_array()) {
        let most = if limit == usize::MAX { limit } else { LISTED_VALUES };
        return one_line(&some_of(values.iter().map(Value::to_string), most), limit);
    }
    let items = Types::of(argument::inner(property, None, root), root);
    match (Types::of(property, root).names(), items.names()) {
        ([], _) => "any".to_owned(),
        (["array"], [item]) => format!("array of {item}"),
        (names, _) => names.join(" or "),
    }
}

fn words(value: &Value, limit: usize) -> String {
    one_line(value.as_str().unwrap_or_default(), limit)
}
