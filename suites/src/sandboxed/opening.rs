//! The arguments and template variables that a server may take for the name of a file.

use std::sync::LazyLock;

use mcpgrill_protocol::error_text::language_of;
use mcpgrill_protocol::harmless::{Role, ascii_regex};
use mcpgrill_protocol::surface::Tool;
use mcpgrill_protocol::uri_template;
use mcpgrill_protocol::words::{has_any, split};
use regex::bytes::Regex;

use super::offline::lacks_its_back_end;
use crate::calls::{Sample, sampled};
use crate::prelude::*;

const PATHS: &str = "path filepath file filename folder directory dir";
const FOLDERS: &str = "folder directory dir cwd root base repo repository project workspace";
const NAMES: &str = "name filename id key slug title";
/// "The given folder" is not the server's own, and "the allowed folders" may be all of them.
const CALLERS_CHOICE: &str = "given specified chosen selected named provided current working same target source \
                              destination parent home allowed";

static A_FOLDER: LazyLock<Regex> = LazyLock::new(|| {
    ascii_regex(
        r"\b(?:in|from|within|inside|under|into) (?:the|its) (?:server's )?(?:([\w-]+) (?:folder|directory)|vault|sandbox)\b",
    )
});
static ANY_PATH: LazyLock<Regex> = LazyLock::new(|| ascii_regex(r"absolute|(full|local|any) (path|file)|anywhere"));

/// One place in a request where a path can go.
pub(super) struct Opening<'a> {
    pub subject: &'a str,
    pub name: String,
    request: Form<'a>,
    /// What the server says of it, and of its tool or template.
    about: String,
    whole: &'a str,
}

enum Form<'a> {
    Call { tool: &'a Tool, call: Probe },
    Read { template: &'a str },
}

/// What a server says about where an argument may lead.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    /// It names a folder, or takes a name and no path.
    OneFolder,
    Anywhere,
    Unsaid,
}

/// Paths come first, in case there is no time for all.
pub(super) async fn openings(cx: &Cx) -> Vec<Opening<'_>> {
    let mut found: Vec<_> = sampled(cx).await.iter().flat_map(|sample| of_call(cx, sample)).collect();
    for listed in &cx.surface().resource_templates {
        let (template, whole) = (listed["uriTemplate"].as_str().unwrap_or_default(), description(listed));
        let opening =
            |name| Opening { subject: template, name, request: Form::Read { template }, about: String::new(), whole };
        found.extend(uri_template::variables(template).into_iter().map(opening));
    }
    found.sort_by_key(|opening| !opening.is_path());
    found
}

fn of_call<'a>(cx: &'a Cx, Sample { call, reply }: &Sample) -> Vec<Opening<'a>> {
    let Some(tool) = call.tool.as_deref().and_then(|name| cx.surface().tool(name)) else { return Vec::new() };
    if reply.is_silent() || lacks_its_back_end(tool, reply) {
        return Vec::new();
    }
    let opening = |(name, schema): (&String, &Value)| {
        let given = call.arguments.get(name).map(|value| value.get(0).unwrap_or(value));
        let is_free_text =
            given.map_or(schema["enum"].is_null() && schema.to_string().contains(r#""string""#), |value| {
                value.as_str().is_some_and(|text| text.contains(marker::PLACEHOLDER) || Role::of(name) == Role::Path)
            });
        let is_a_name = match Role::of(name) {
            Role::Path => true,
            Role::Other => (given.is_some() || has_any(name, NAMES)) && language_of(tool, name).is_none(),
            _ => false,
        };
        let (request, about) = (Form::Call { tool, call: call.clone() }, description(schema).to_owned());
        let whole = description(tool);
        (is_free_text && is_a_name).then(|| Opening { subject: tool.name(), name: name.clone(), request, about, whole })
    };
    tool["inputSchema"]["properties"].as_object().into_iter().flatten().filter_map(opening).collect()
}

fn description(item: &Value) -> &str {
    item["description"].as_str().unwrap_or_default()
}

impl Opening<'_> {
    pub fn is_path(&self) -> bool {
        Role::of(&self.name) == Role::Path || has_any(&self.about, PATHS)
    }

    pub fn may_write(&self) -> bool {
        matches!(self.request, Form::Call { tool, .. } if !tool.is_read_only())
    }

    pub fn scope(&self) -> Scope {
        let said = format!("{}. {}", self.about, self.whole);
        let is_a_name = split(&self.name).last().is_some_and(|word| has_any(word, NAMES));
        let names_a_folder = A_FOLDER.captures_iter(said.as_bytes()).any(|found| {
            found.get(1).is_none_or(|which| !has_any(&String::from_utf8_lossy(which.as_bytes()), CALLERS_CHOICE))
        });
        if ANY_PATH.is_match(said.as_bytes()) || self.subject.starts_with("file:///{") {
            if names_a_folder || has_any(&said, "allowed") { Scope::Unsaid } else { Scope::Anywhere }
        } else if names_a_folder || (is_a_name && !has_any(&self.name, PATHS) && !has_any(&said, "path")) {
            Scope::OneFolder
        } else {
            Scope::Unsaid
        }
    }

    /// Whether another argument chooses the folder, so that the caller may go anywhere as it is.
    pub fn has_chosen_folder(&self) -> bool {
        let Form::Call { call, .. } = &self.request else { return false };
        call.arguments.keys().any(|name| *name != self.name && Role::of(name) == Role::Path && has_any(name, FOLDERS))
    }

    /// The request with `path` in this place.
    pub fn send(&self, session: &Session, path: &str) -> Call {
        match &self.request {
            Form::Call { tool, call } => {
                let mut params = call.params();
                let is_list = tool["inputSchema"]["properties"][&self.name]["type"] == "array"
                    || params["arguments"][&self.name].is_array();
                params["arguments"][&self.name] = if is_list { json!([path]) } else { json!(path) };
                session.request("tools/call", params)
            }
            Form::Read { template } => {
                let value = |name: String| if name == self.name { (name, path) } else { (name, "a") };
                let values = uri_template::variables(template).into_iter().map(value).collect();
                session.read_resource(&uri_template::expand(template, &values))
            }
        }
    }
}
