//! The types of messages, and the JSON Schemas that a server publishes.

mod decorations;
mod messages;

use mcpgrill_protocol::schema::{Dialect, dangling_reference};

use crate::content::output_schema;
use crate::lists::judge_each;
use crate::message_schemas::TOOL;
use crate::prelude::*;

pub(crate) const CHECKS: &[Check] =
    &[messages::CONFORM, decorations::ANNOTATIONS, decorations::LAST_MODIFIED, decorations::ICONS, VALID_FOR_DIALECT];

const VALID_FOR_DIALECT: Check = Check {
    id: "jsonschema/valid-for-dialect",
    title: "Each output and elicitation schema is valid in its dialect",
    clauses: &[must(V2025_11_25, "basic/index#schema-validation")],
    sends: "tools/list, and it watches elicitation forms. tools/input-schema-valid judges input schemas.",
    passes: "It is valid in the dialect that `$schema` names, or else in 2020-12. Unknown keywords pass, and a `$ref` to \
             nothing only warns.",
    fix: "Correct the keyword that the failure points at, or name the draft that you wrote in `$schema`.",
    run: run!(output_schemas_valid),
    watch: Some(forms_valid),
    ..CHECK
};

async fn output_schemas_valid(cx: &Cx) -> Verdict {
    if !cx.surface().declares("tools") {
        return Err(Stop::not_applicable("the server does not declare tools"));
    }
    judge_each(cx, Listing::TOOLS, |tool| expect_valid_schema_of(cx, tool, output_schema(tool)?)).await
}

fn forms_valid(transcript: &Transcript, tally: &mut Tally) {
    for message in &transcript.messages {
        let embedded = message["result"]["inputRequests"].as_object().into_iter().flat_map(|asked| asked.values());
        let asking = embedded.chain([&**message]).filter(|request| request["method"] == "elicitation/create");
        for form in asking.map(|request| &request["params"]["requestedSchema"]).filter(|form| form.is_object()) {
            tally.record(expect_valid_schema(transcript.revision, form).showing(message));
        }
    }
}

/// The type of a tool covers the outline of its schemas, so a mistyped `required` is left to that rule.
pub(crate) fn expect_valid_schema_of(cx: &Cx, tool: &Value, schema: &Value) -> Verdict {
    let verdict = expect_valid_schema(cx.revision, schema);
    if verdict.is_ok() || TOOL.violation(cx.revision, tool).is_none() {
        return verdict;
    }
    let deferred = Err(Stop::untested("fix tools/definition-shape first"));
    // Under its name, so that the other tools do not make a pass of it.
    cx.about(tool["name"].as_str().unwrap_or_default(), deferred.clone());
    deferred
}

/// Before 2025-11-25 there is no default dialect, so a schema that names none may be in any.
fn expect_valid_schema(revision: Revision, schema: &Value) -> Verdict {
    let dialect = Dialect::of(schema).ok_or_else(|| Stop::untested("$schema is not a dialect that mcpgrill knows"))?;
    let may_be_older = revision < V2025_11_25 && schema.get("$schema").is_none();
    if let Some(objection) = dialect.objection(schema).filter(|_| !may_be_older || Dialect::fitting(schema).is_none()) {
        return Err(Stop::fail(format!("a valid {dialect} schema"), objection));
    }
    let Some(reference) = dangling_reference(schema) else { return Ok(()) };
    Err(Stop::fail("a schema whose references resolve", format!("there is nothing at {reference}"))).only_warns()
}
