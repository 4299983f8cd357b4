//! Changes in what a server offers. One is breaking if a client that worked before might now fail.

use std::collections::{BTreeMap, BTreeSet};

use mcpgrill_protocol::surface::Surface;
use serde_json::{Map, Value, json};

use super::schema::Flow;
use super::{Change, ChangeKind, schema};

/// A tool's hints: the value on which a client may have relied, what an absent hint means, and what is lost with it.
const HINTS: &[(&str, bool, bool, &str)] = &[
    ("readOnlyHint", true, false, "read-only"),
    ("destructiveHint", false, true, "non-destructive"),
    ("idempotentHint", true, false, "idempotent"),
    ("openWorldHint", false, true, "closed-world"),
];

#[derive(Default)]
pub struct Changes(Vec<Change>);

/// Revisions differ in the capabilities that they have, so one that goes is breaking only within a revision.
pub fn compare(old: &Surface, new: &Surface, is_same_revision: bool) -> Vec<Change> {
    let mut changes = Changes::default();
    changes.others("server", &old.server, &new.server, &[]);
    changes.text("server instructions", &old.instructions, &new.instructions);
    let [had, has] = [old, new].map(|surface| capabilities(&surface.capabilities, ""));
    had.difference(&has).for_each(|lost| changes.add(&format!("capability {lost}"), "removed", is_same_revision));
    has.difference(&had).for_each(|gained| changes.add(&format!("capability {gained}"), "added", false));
    let [old_tools, new_tools] = [old, new].map(|surface| by("name", surface.tools.iter().map(|tool| &tool.0)));
    changes.list("tool", &old_tools, &new_tools, Changes::tool);
    changes.list("prompt", &by("name", &old.prompts), &by("name", &new.prompts), Changes::prompt);
    changes.list("resource", &by("uri", &old.resources), &by("uri", &new.resources), Changes::resource);
    let [old_templates, new_templates] = [old, new].map(|surface| by("uriTemplate", &surface.resource_templates));
    changes.list("template", &old_templates, &new_templates, Changes::resource);
    changes.0
}

/// The dotted path of each declared capability.
fn capabilities(value: &Value, prefix: &str) -> BTreeSet<String> {
    let members = value.as_object().into_iter().flatten();
    let declared = members.filter(|(_, member)| !matches!(member, Value::Null | Value::Bool(false)));
    let paths = declared.flat_map(|(name, member)| {
        let mut paths = capabilities(member, &format!("{prefix}{name}."));
        // `experimental: {}` declares nothing.
        if !matches!(name.as_str(), "experimental" | "extensions") {
            paths.insert(format!("{prefix}{name}"));
        }
        paths
    });
    paths.collect()
}

type Items<'a> = BTreeMap<&'a str, &'a Value>;

fn by<'a>(key: &str, items: impl IntoIterator<Item = &'a Value>) -> Items<'a> {
    items.into_iter().map(|item| (item[key].as_str().unwrap_or_default(), item)).collect()
}

impl Changes {
    pub fn add(&mut self, name: &str, detail: impl AsRef<str>, is_breaking: bool) {
        self.0.push(Change::new(ChangeKind::Surface, name, detail, is_breaking));
    }

    /// Prose, which is shown word by word.
    pub fn text(&mut self, name: &str, old: &Value, new: &Value) {
        let [before, after] = [old, new].map(|text| text.as_str().unwrap_or_default());
        if !before.split_whitespace().eq(after.split_whitespace()) {
            let change = Change::new(ChangeKind::Surface, name, "reworded", false);
            self.0.push(Change { before: Some(before.to_owned()), after: Some(after.to_owned()), ..change });
        }
    }

    /// The members that nothing else has `judged`.
    pub fn others(&mut self, name: &str, old: &Value, new: &Value, judged: &[&str]) {
        let keys: BTreeSet<_> = [old, new].into_iter().filter_map(Value::as_object).flat_map(Map::keys).collect();
        for key in keys.into_iter().filter(|key| !judged.contains(&key.as_str()) && old[key] != new[key]) {
            match key.as_str() {
                "description" => self.text(name, &old[key], &new[key]),
                _ => self.add(name, went(key, &old[key], &new[key]), false),
            }
        }
    }

    fn list(&mut self, kind: &str, old: &Items, new: &Items, compare: fn(&mut Self, &str, &Value, &Value)) {
        for key in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
            let name = format!("{kind} {key}");
            match (old.get(key), new.get(key)) {
                (Some(old), Some(new)) if old == new => {}
                (Some(old), Some(new)) => compare(self, &name, old, new),
                (Some(_), None) => self.add(&name, "removed", true),
                (None, _) => self.add(&name, "added", false),
            }
        }
    }

    fn tool(&mut self, name: &str, old: &Value, new: &Value) {
        self.others(name, old, new, &["annotations", "execution", "inputSchema", "outputSchema"]);
        self.hints(name, &old["annotations"], &new["annotations"]);
        let [could, can] = [old, new].map(|tool| tool["execution"]["taskSupport"].as_str().unwrap_or("forbidden"));
        if could != can {
            self.add(name, format!("taskSupport went from {could} to {can}"), can != "optional");
        }
        schema::compare(name, &old["inputSchema"], &new["inputSchema"], Flow::In, self);
        match (&old["outputSchema"], &new["outputSchema"]) {
            (Value::Null, Value::Null) => {}
            (Value::Null, _) => self.add(name, "output schema added", false),
            (_, Value::Null) => self.add(name, "output schema removed", true),
            (old, new) => schema::compare(name, old, new, Flow::Out, self),
        }
    }

    fn hints(&mut self, name: &str, old: &Value, new: &Value) {
        // Being destructive or idempotent means nothing for a tool that only reads.
        let reads_only = old["readOnlyHint"] == true || new["readOnlyHint"] == true;
        let meaningful =
            HINTS.iter().filter(|(hint, ..)| !reads_only || ["readOnlyHint", "openWorldHint"].contains(hint));
        for &(hint, relied_on, default, quality) in meaningful {
            match [old, new].map(|hints| hints[hint].as_bool().unwrap_or(default) == relied_on) {
                [true, false] => self.add(name, format!("no longer marked {quality} ({hint})"), true),
                [false, true] => self.add(name, format!("now marked {quality} ({hint})"), false),
                _ => {}
            }
        }
        self.others(name, old, new, &HINTS.iter().map(|(hint, ..)| *hint).collect::<Vec<_>>());
    }

    fn prompt(&mut self, name: &str, old: &Value, new: &Value) {
        let as_schema = |prompt: &Value| {
            let arguments = by("name", prompt["arguments"].as_array().into_iter().flatten());
            let required: Vec<_> = arguments.keys().filter(|name| arguments[*name]["required"] == true).collect();
            let described = arguments.iter().map(|(name, it)| (name, json!({"description": it["description"]})));
            json!({"properties": described.collect::<BTreeMap<_, _>>(), "required": required})
        };
        self.others(name, old, new, &["arguments"]);
        schema::compare(name, &as_schema(old), &as_schema(new), Flow::In, self);
    }

    fn resource(&mut self, name: &str, old: &Value, new: &Value) {
        self.others(name, old, new, &["annotations", "mimeType", "size"]);
        if old["mimeType"] != new["mimeType"] {
            self.add(name, went("mimeType", &old["mimeType"], &new["mimeType"]), old["mimeType"].is_string());
        }
    }
}

/// How the value of `key` changed.
pub fn went(key: &str, old: &Value, new: &Value) -> String {
    match (old, new) {
        (Value::Null, _) => format!("{key} is now {new}"),
        (_, Value::Null) => format!("{key} is gone; it was {old}"),
        _ => format!("{key} went from {old} to {new}"),
    }
}
