//! `x-mcp-header`, which has clients repeat an argument in an HTTP header.

use std::collections::HashSet;

use mcpgrill_protocol::schema::{Subschema, subschemas};

use super::definitions::OF_EACH_TOOL;
use crate::content::{items, quoted};
use crate::lists::judge_each;
use crate::prelude::*;

const KEYWORD: &str = "x-mcp-header";
const CLAUSES: &[Clause] = &[must(V2026_07_28, "server/tools#x-mcp-header")];

pub(super) const SYNTAX: Check = Check {
    id: "tools/header-annotation-syntax",
    title: "An `x-mcp-header` value is an HTTP token",
    clauses: CLAUSES,
    passes: "Each value is a string that is not empty and has no space, colon, control or non-ASCII character.",
    fix: "Use letters, digits and hyphens. Clients on HTTP drop the whole tool until then.",
    run: run!(judge_each, Listing::TOOLS, syntax),
    ..OF_EACH_TOOL
};

fn syntax(tool: &Value) -> Verdict {
    let is_tchar = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
    each_marked(tool, "an HTTP token", |marked| {
        marked.schema[KEYWORD].as_str().is_some_and(|name| !name.is_empty() && name.chars().all(is_tchar))
    })
}

pub(super) const UNIQUE: Check = Check {
    id: "tools/header-annotation-unique",
    title: "A tool's `x-mcp-header` values differ in more than case",
    clauses: CLAUSES,
    passes: "No value occurs twice in one `inputSchema`. Different tools may share one.",
    fix: "Give each mirrored argument a header of its own.",
    run: run!(judge_each, Listing::TOOLS, unique),
    ..OF_EACH_TOOL
};

fn unique(tool: &Value) -> Verdict {
    let mut seen = HashSet::new();
    each_marked(tool, "a header that no other argument has", |marked| {
        seen.insert(marked.schema[KEYWORD].to_string().to_ascii_lowercase())
    })
}

pub(super) const TYPE: Check = Check {
    id: "tools/header-annotation-type",
    title: "`x-mcp-header` marks only strings, integers and booleans",
    clauses: CLAUSES,
    passes: "No marked argument can be a number, an object or an array. It may be nullable.",
    fix: "Make the argument an integer or a string, or take the mark off.",
    run: run!(judge_each, Listing::TOOLS, primitive),
    ..OF_EACH_TOOL
};

fn primitive(tool: &Value) -> Verdict {
    each_marked(tool, "an argument of type string, integer or boolean", |marked| {
        let referred = marked.schema["$ref"].as_str().and_then(|to| tool["inputSchema"].pointer(to.strip_prefix('#')?));
        let branches = items(&marked.schema["anyOf"]).chain(items(&marked.schema["oneOf"]));
        let schemas = [marked.schema].into_iter().chain(referred).chain(branches);
        let mut types = schemas.flat_map(|schema| items(&schema["type"]).chain([&schema["type"]]));
        !types.any(|kind| matches!(kind.as_str(), Some("number" | "object" | "array")))
    })
}

pub(super) const REACHABLE: Check = Check {
    id: "tools/header-annotation-reachable",
    title: "An argument with `x-mcp-header` is reached through `properties` alone",
    clauses: &[must(V2026_07_28, "basic/transports/streamable-http#schema-extension")],
    passes: "No mark is at the root, or under `items`, a composition, a condition or `$defs`.",
    fix: "Write the argument out under `properties`, where a generator has moved it into `$defs` or `anyOf`.",
    run: run!(judge_each, Listing::TOOLS, reachable),
    ..OF_EACH_TOOL
};

fn reachable(tool: &Value) -> Verdict {
    each_marked(tool, "a place that only `properties` lead to", |marked| {
        marked.through_properties && !marked.path.is_empty()
    })
}

fn each_marked(tool: &Value, expected: &str, mut holds: impl FnMut(&Subschema) -> bool) -> Verdict {
    let mut marked = subschemas(&tool["inputSchema"]).filter(|found| found.schema.get(KEYWORD).is_some()).peekable();
    marked.peek().ok_or_else(|| Stop::not_applicable("no tool uses x-mcp-header"))?;
    let Some(odd) = marked.find(|marked| !holds(marked)) else { return Ok(()) };
    Err(Stop::fail(expected, format!("at /inputSchema{}: {}", odd.path, quoted(odd.schema))))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn taking(argument: Value) -> Value {
        json!({"inputSchema": {"properties": {"a": argument}, "$defs": {"size": {"type": "number"}}}})
    }

    #[test]
    fn a_type_may_be_nullable_or_behind_a_reference() {
        assert!(primitive(&taking(json!({KEYWORD: "A", "type": ["integer", "null"]}))).is_ok());
        assert!(primitive(&taking(json!({KEYWORD: "A", "anyOf": [{"type": "string"}, {"type": "null"}]}))).is_ok());
        assert!(matches!(primitive(&taking(json!({KEYWORD: "A", "$ref": "#/$defs/size"}))), Err(Stop::Fail(_))));
    }

    #[test]
    fn data_and_names_of_arguments_are_not_marks() {
        let argument = json!({"default": {KEYWORD: "a b"}, "properties": {KEYWORD: {"type": "string"}}});
        assert!(matches!(syntax(&taking(argument)), Err(Stop::NotApplicable(_))));
    }
}
