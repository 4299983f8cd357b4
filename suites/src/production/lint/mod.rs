//! Advice on how tools are presented to a model. Each check speaks only where it is sure.

pub mod collisions;
mod hidden;
mod schema;
mod words;
mod writes;

use std::collections::BTreeSet;

use mcpgrill_core::config::names_a_credential;
use mcpgrill_protocol::surface::Tool;
use mcpgrill_protocol::tokens;
use url::Url;

use self::words::{split, stems};
use crate::prelude::*;

pub const CHECKS: &[Check] = &[
    DESCRIBED,
    WHEN_TO_USE,
    GUIDES_CHOICE,
    ARGUMENTS,
    schema::CONSISTENT,
    writes::WRITES,
    hidden::NOTHING_HIDDEN,
    IDENTITY,
    KEY_IN_URL,
    LIST_SIZE,
];

const LINT: Check = Check {
    clauses: &[advice(V2024_11_05)],
    needs: &[Need::Capability("tools")],
    sends: "Nothing; it reads the list of tools.",
    ..CHECK
};

/// Words with which a description steers the choice of a tool.
const STEERING: &[&str] = &["use", "used", "useful", "when", "instead", "prefer", "unlike", "if", "deprecated"];
/// The share of their words that two descriptions have in common when a model cannot tell them apart.
const ALIKE: f64 = 0.9;
/// Comparing every pair of descriptions is only worth it for a list that a model could be given.
const MOST_COMPARED: usize = 500;
/// A description of this length leaves little doubt of what the tool is for.
const ENOUGH_WORDS: usize = 15;
const MOST_NAMED: usize = 5;
/// Arguments that need no description.
const PLAIN_ARGUMENTS: &[&str] =
    &["content", "description", "message", "name", "path", "paths", "query", "text", "title", "uri", "url"];
const TENANT_ARGUMENTS: &[&str] = &["tenant", "tenantid", "tenantname", "tenantslug"];
const KEY_PARAMETERS: &[&str] = &["auth", "key", "token"];
const MOST_TOKENS: usize = 10_000;

pub fn names_a_tenant(argument: &str) -> bool {
    TENANT_ARGUMENTS.contains(&split(argument).concat().as_str())
}

fn description(tool: &Tool) -> &str {
    tool["description"].as_str().unwrap_or_default()
}

fn arguments(tool: &Tool) -> impl Iterator<Item = (&String, &Value)> {
    tool["inputSchema"]["properties"].as_object().into_iter().flatten()
}

fn tools(cx: &Cx) -> Result<&[Tool], Stop> {
    Some(&cx.surface().tools[..])
        .filter(|tools| !tools.is_empty())
        .ok_or_else(|| Stop::not_applicable("no tool is listed"))
}

/// Fails for each tool in which `find` finds something.
async fn each_tool(cx: &Cx, expected: &str, find: impl Fn(&Tool) -> Option<String>) -> Verdict {
    for tool in tools(cx)? {
        find(tool).into_iter().for_each(|found| cx.about(tool.name(), Err(Stop::fail(expected, found))));
    }
    Ok(())
}

fn listed<'a>(names: impl Iterator<Item = &'a str>) -> Option<String> {
    Some(names.collect::<Vec<_>>().join(", ")).filter(|names| !names.is_empty())
}

const DESCRIBED: Check = Check {
    id: "lint/tool-described",
    title: "A tool's description says more than its name",
    passes: "A description with a word that the name lacks.",
    fix: "Say what the tool returns and when to use it; the model has nothing else to choose by.",
    run: run!(each_tool, "a description that says more than the name", undescribed),
    ..LINT
};

fn undescribed(tool: &Tool) -> Option<String> {
    match description(tool).trim() {
        "" => Some("no description".to_owned()),
        text => stems(text).is_subset(&stems(tool.name())).then(|| format!("only \"{text}\"")),
    }
}

const WHEN_TO_USE: Check = Check {
    id: "lint/says-when-to-use",
    title: "Tools that sound alike say when to use which",
    passes: "No two descriptions are nearly the same without a word on when to use them.",
    fix: "Add a sentence such as \"Use it when you know the id; otherwise use search_orders.\"",
    run: run!(when_to_use),
    ..LINT
};

async fn when_to_use(cx: &Cx) -> Verdict {
    let silent = tools(cx)?.iter().filter(|tool| undescribed(tool).is_none() && !steers(tool)).take(MOST_COMPARED);
    let silent: Vec<_> = silent.map(|tool| (tool.name(), stems(description(tool)))).collect();
    each_tool(cx, "a word on when to use it", |tool| {
        let (_, own) = silent.iter().find(|(name, _)| *name == tool.name())?;
        let (twin, _) = silent.iter().find(|(name, other)| are_twins((tool.name(), own), (name, other)))?;
        Some(format!("nearly the same description as {twin}"))
    })
    .await
}

fn steers(tool: &Tool) -> bool {
    split(description(tool)).iter().any(|word| STEERING.contains(&word.as_str()))
}

/// Each is a name and the stems of its description. A word of a name that only one description has tells them apart.
fn are_twins((name, own): (&str, &BTreeSet<String>), (other_name, other): (&str, &BTreeSet<String>)) -> bool {
    name != other_name
        && own.intersection(other).count() as f64 >= ALIKE * own.union(other).count() as f64
        && stems(&format!("{name} {other_name}")).iter().all(|word| own.contains(word) == other.contains(word))
}

const GUIDES_CHOICE: Check = Check {
    id: "lint/description-guides-choice",
    title: "A short description says when to use the tool",
    passes: "Where there is a choice of tools, each description has a word such as use or when, or 15 words.",
    fix: "Add the situation that calls for the tool, and the tool to prefer otherwise.",
    run: run!(guides_choice),
    ..LINT
};

async fn guides_choice(cx: &Cx) -> Verdict {
    let tools = tools(cx)?;
    if tools.len() == 1 {
        return Err(Stop::not_applicable("there is only one tool to choose"));
    }
    let is_terse = |tool: &&Tool| undescribed(tool).is_none() && !steers(tool) && is_short(description(tool));
    let terse: Vec<_> = tools.iter().filter(is_terse).map(Tool::name).collect();
    let more = if terse.len() > MOST_NAMED { format!(" and {} more", terse.len() - MOST_NAMED) } else { String::new() };
    let found = format!("none for {}{more}", terse[..terse.len().min(MOST_NAMED)].join(", "));
    ensure(terse.is_empty(), "a word on when to use each tool", found)
}

/// The words that steer are English, so no other script is judged.
fn is_short(description: &str) -> bool {
    description.is_ascii() && split(description).len() < ENOUGH_WORDS
}

const ARGUMENTS: Check = Check {
    id: "lint/arguments-described",
    title: "A tool's arguments are explained",
    passes: "Each has a description, a default or set values, is named in the tool's description, or is as plain as path.",
    fix: "Give each argument a description with its meaning, its format and its unit.",
    run: run!(each_tool, "a description of each argument", undescribed_arguments),
    ..LINT
};

fn undescribed_arguments(tool: &Tool) -> Option<String> {
    let told = stems(description(tool));
    let is_explained = |name: &str, schema: &Value| {
        PLAIN_ARGUMENTS.contains(&name) || !stems(name).is_disjoint(&told) || explains_itself(schema)
    };
    let bare = arguments(tool).filter(|(name, schema)| !is_explained(name, schema));
    listed(bare.map(|(name, _)| name.as_str())).map(|names| format!("none for {names}"))
}

fn explains_itself(schema: &Value) -> bool {
    let telling = ["description", "enum", "const", "default", "format", "examples", "$ref", "properties"];
    let branches = ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|keyword| schema[keyword].as_array()).flatten();
    telling.iter().any(|keyword| !schema[keyword].is_null() && schema[keyword] != "")
        || branches.chain(schema.get("items")).any(explains_itself)
}

const IDENTITY: Check = Check {
    id: "lint/no-identity-arguments",
    title: "No tool takes a tenant or a credential as an argument",
    passes: "No argument has a name such as tenant_id, api_key or password.",
    fix: "Take them from the caller's token or the server's settings; whatever the model sends, a prompt can change.",
    run: run!(each_tool, "no tenant or credential among the arguments", identity_arguments),
    ..LINT
};

fn identity_arguments(tool: &Tool) -> Option<String> {
    let values = arguments(tool).filter(|(_, schema)| schema["type"] != "boolean").map(|(name, _)| name.as_str());
    listed(values.filter(|name| names_a_tenant(name) || names_a_credential(name)))
}

const KEY_IN_URL: Check = Check {
    id: "lint/no-key-in-url",
    title: "No key travels in a URL",
    needs: &[],
    sends: "Nothing; it reads the target's URL and the URIs of the listed resources.",
    passes: "None has a password, or a parameter such as api_key.",
    fix: "Send the key in a header, since URLs end up in logs, histories and the model's context.",
    run: run!(key_in_url),
    ..LINT
};

async fn key_in_url(cx: &Cx) -> Verdict {
    let own = cx.server().endpoint().map(|endpoint| (endpoint.url().clone(), "the server's URL", KEY_PARAMETERS));
    // In a resource's URI, a plain `key` is more often the name of a record.
    let uris = cx.surface().resources.iter().filter_map(|resource| Url::parse(resource["uri"].as_str()?).ok());
    let urls: Vec<_> = own.into_iter().chain(uris.map(|uri| (uri, "a resource's URI", &[][..]))).collect();
    if urls.is_empty() {
        return Err(Stop::not_applicable("the server has no URL, and lists no resource"));
    }
    urls.iter().try_for_each(|(url, place, suspect)| {
        let is_key = |name: &str| names_a_credential(name) || suspect.contains(&name);
        let parameter = url.query_pairs().map(|(name, _)| name).find(|name| is_key(name));
        let found = parameter.or(url.password().map(|_| "a password".into()));
        found.map_or(Ok(()), |found| Err(Stop::fail("no key in a URL", format!("{found} in {place}"))))
    })
}

const LIST_SIZE: Check = Check {
    id: "lint/tool-list-small",
    title: "The list of tools costs a model few tokens",
    passes: "Names, descriptions and input schemas come to 10,000 tokens at most, at four bytes to a token.",
    fix: "Shorten the largest definitions, merge tools that differ in one argument, or split the server.",
    run: run!(list_size),
    ..LINT
};

async fn list_size(cx: &Cx) -> Verdict {
    let cost = |tool: &Tool| tokens::of_tool(tool);
    let total: usize = tools(cx)?.iter().map(cost).sum();
    let largest = tools(cx)?.iter().max_by_key(|tool| cost(tool)).map(Tool::name).unwrap_or_default();
    let found = format!("about {total} in every conversation; {largest} costs most");
    ensure(total <= MOST_TOKENS, format!("at most {MOST_TOKENS} tokens"), found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_argument_that_nothing_explains_is_named() {
        let properties = json!({
            "path": {}, "order_id": {}, "kind": {"anyOf": [{"enum": ["a"]}]}, "flag": {"title": "Flag"},
        });
        let tool = Tool(json!({"description": "Ships orders.", "inputSchema": {"properties": properties}}));
        assert_eq!(undescribed_arguments(&tool).as_deref(), Some("none for flag"));
    }

    #[test]
    fn descriptions_that_differ_as_the_names_do_are_no_twins() {
        let told =
            |verb| stems(&format!("{verb} a b1 b2 b3 b4 b5 b6 b7 b8 b9 c1 c2 c3 c4 c5 c6 c7 c8 c9 d1 d2 resource"));
        let (get, delete) = (told("Get"), told("Delete"));
        assert!(!are_twins(("resources_get", &get), ("resources_delete", &delete)));
        assert!(are_twins(("resources_one", &get), ("resources_other", &delete)));
    }

    #[test]
    fn a_page_token_is_no_credential() {
        let properties = json!({"page_token": {}, "max_tokens": {}, "is_secret": {"type": "boolean"}, "apiKey": {}});
        assert_eq!(
            identity_arguments(&Tool(json!({"inputSchema": {"properties": properties}}))).as_deref(),
            Some("apiKey")
        );
    }
}
