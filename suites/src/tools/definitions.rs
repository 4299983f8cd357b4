//! What each listed tool says of itself.

use super::DECLARED;
use crate::content::{output_schema, quoted};
use crate::lists;
use crate::lists::judge_each;
use crate::message_schemas::TOOL;
use crate::prelude::*;
use crate::schema::expect_valid_schema_of;

const LONGEST_NAME: usize = 128;

/// A check that judges each tool in the list.
pub(super) const OF_EACH_TOOL: Check = Check { needs: &[DECLARED], sends: "tools/list, to its last page.", ..CHECK };

pub(super) const SHAPE: Check = Check {
    id: "tools/definition-shape",
    title: "Each tool has a name and an `inputSchema` of type object",
    clauses: &[must(V2024_11_05, "server/tools#tool")],
    passes: "Each entry is a valid Tool. An optional member may be absent, but not `null`.",
    fix: "Give each `inputSchema` `\"type\": \"object\"`, even with no arguments. A schema library that does not match \
          the SDK's version often drops it.",
    run: run!(shape),
    ..OF_EACH_TOOL
};

async fn shape(cx: &Cx) -> Verdict {
    judge_each(cx, Listing::TOOLS, |tool| TOOL.judge(cx.revision, tool)).await
}

pub(super) const INPUT_SCHEMA_VALID: Check = Check {
    id: "tools/input-schema-valid",
    title: "Each `inputSchema` is a valid JSON Schema",
    clauses: &[should(V2024_11_05, "server/tools#tool"), must(V2025_11_25, "server/tools#tool")],
    passes: "It is valid in the dialect that `$schema` names. With none, any draft will do until 2025-06-18, and 2020-12 \
             applies since. A `$ref` to nothing only warns.",
    fix: "Correct the keyword that the failure points at, or name the draft that you wrote in `$schema`.",
    run: run!(input_schema_valid),
    ..OF_EACH_TOOL
};

async fn input_schema_valid(cx: &Cx) -> Verdict {
    judge_each(cx, Listing::TOOLS, |tool| match &tool["inputSchema"] {
        schema @ Value::Object(_) => expect_valid_schema_of(cx, tool, schema),
        _ => Err(Stop::untested("fix tools/definition-shape first")),
    })
    .await
}

pub(super) const OUTPUT_SCHEMA_OBJECT_ROOT: Check = Check {
    id: "tools/output-schema-object-root",
    title: "An `outputSchema` has the type object",
    clauses: &[must(V2025_06_18, "schema#tool"), dropped(V2026_07_28)],
    passes: "Each `outputSchema` says `\"type\": \"object\"` at its root.",
    fix: "Wrap a list or a plain value in an object, such as `{\"result\": …}`.",
    run: run!(judge_each, Listing::TOOLS, output_schema_object_root),
    ..OF_EACH_TOOL
};

fn output_schema_object_root(tool: &Value) -> Verdict {
    let root = &output_schema(tool)?["type"];
    ensure(root == "object", "\"type\": \"object\" at the root of `outputSchema`", quoted(root))
}

pub(super) const NAMES_UNIQUE: Check = Check {
    id: "tools/names-unique",
    title: "No two tools have the same name",
    clauses: &[should(V2024_11_05, "server/tools#tool"), should(V2025_11_25, "server/tools#tool-names")],
    passes: "Each name occurs once in all pages. Names that differ in case are different.",
    fix: "Rename one of the tools, or stop it from being registered twice.",
    run: run!(lists::names_unique, Listing::TOOLS),
    ..OF_EACH_TOOL
};

pub(super) const NAME_LENGTH: Check = Check {
    id: "tools/name-length",
    title: "A tool's name has 1 to 128 characters",
    clauses: &[should(V2025_11_25, "server/tools#tool-names")],
    passes: "Every name is within those bounds.",
    fix: "Shorten the name, and say the rest in `title` or `description`.",
    run: run!(judge_each, Listing::TOOLS, name_length),
    ..OF_EACH_TOOL
};

fn name_length(tool: &Value) -> Verdict {
    let length = name(tool)?.chars().count();
    ensure((1..=LONGEST_NAME).contains(&length), format!("1 to {LONGEST_NAME} characters"), length.to_string())
}

pub(super) const NAME_CHARACTERS: Check = Check {
    id: "tools/name-characters",
    title: "A tool's name has only ASCII letters, digits, `_`, `-` and `.`",
    clauses: &[should(V2025_11_25, "server/tools#tool-names")],
    passes: "No name has any other character, such as a space or a slash.",
    fix: "Rename the tool, and put the name for people in `title`.",
    run: run!(judge_each, Listing::TOOLS, name_characters),
    ..OF_EACH_TOOL
};

fn name_characters(tool: &Value) -> Verdict {
    let odd = name(tool)?.chars().find(|c| !c.is_ascii_alphanumeric() && !"_-.".contains(*c));
    odd.map_or(Ok(()), |odd| Err(Stop::fail("only A-Z, a-z, 0-9, _, - and .", format!("{odd:?}"))))
}

fn name(tool: &Value) -> Result<&str, Stop> {
    tool["name"].as_str().ok_or_else(|| Stop::untested("fix tools/definition-shape first"))
}
