//! Whether a handler agrees with its schema about its arguments.

use std::sync::LazyLock;

use mcpgrill_protocol::error_text::{ErrorKind, Lack, first_words};
use mcpgrill_protocol::harmless::ascii_regex;
use mcpgrill_protocol::marker::PLACEHOLDER;
use mcpgrill_protocol::words;
use regex::bytes::Regex;

use super::errors::provoked;
use super::survey::{Surveyed, Trial};
use super::variants::{ABSENT_ID, Change, options, properties};
use super::{ADVICE, Judged, OF_TOOLS, each_tool};
use crate::prelude::*;

/// Words which show that an argument is needed only in some calls.
const CONDITIONS: &str = "either or when if unless for least one both";

/// Each group is the name of what is asked for.
static DEMAND: LazyLock<Regex> = LazyLock::new(|| {
    ascii_regex(concat!(
        r#"missing (?:required )?(?:argument|parameter|field|property)s?:? +['"`]?(\w+)"#,
        r#"|(\w+)['"`]? (?:argument |parameter |field )?(?:is (?:a )?required|is missing|must be provided)"#,
        r"|(\w+)\s+Field required",
    ))
});

static REJECTION: LazyLock<Regex> = LazyLock::new(|| {
    ascii_regex(
        r"invalid|unknown|unrecogni[sz]ed|unsupported|must be (one of|an? )|should be |expected |is not (of type|one of)",
    )
});

/// What says that a write found nothing to change.
static NOTHING_DONE: LazyLock<Regex> =
    LazyLock::new(|| ascii_regex(r"\b(not?|none|nothing|null|false|0|already|unknown|missing)\b|n't|not_?found|\[\]"));

pub(super) const SCHEMA_HONOURED: Check = Check {
    id: "behaviour/schema-honoured",
    title: "A tool takes the arguments that its schema allows",
    clauses: super::WARNING,
    passes: "It demands no argument that the schema leaves optional or lacks, takes 0 and false as given, and accepts \
             each option, default and null that the schema names, and a call without `arguments`. A refusal only warns.",
    fix: "Make the schema say what the handler needs, ideally by deriving one from the other.",
    run: run!(
        each_tool,
        honours_schema,
        "no tool worked with more than one set of arguments: name a call in probes.ok"
    ),
    ..OF_TOOLS
};

async fn honours_schema(cx: &Cx, tool: &Surveyed) -> Judged {
    let is_refusal = |trial: &&Trial| matches!(trial.kind(), None | Some(ErrorKind::Refusal)) && !trial.worked();
    for trial in tool.trials.iter().filter(is_refusal) {
        if let Some(found) = disagreement(tool, trial)
            && tool.repeated(cx, trial).await.is_some()
        {
            return Some(Err(trial.reply.fail_finding("a call that the schema allows is taken", found)).only_warns());
        }
    }
    tool.working().any(|trial| trial.variant.change != Change::None).then_some(Ok(()))
}

fn disagreement(tool: &Surveyed, trial: &Trial) -> Option<String> {
    let (variant, said) = (&trial.variant, trial.complaint.as_ref()?.words.as_str());
    let is_falsy = variant.value() == false || variant.value() == 0;
    let is_refused = match variant.change {
        Change::None => return wrongly_demanded(tool, trial),
        _ if !is_past_validation(tool.base(), trial) => false,
        Change::NoArguments => true,
        _ if is_falsy && demanded(said).is_some_and(|name| name == variant.argument) => true,
        Change::Offered => {
            let property = &tool.tool["inputSchema"]["properties"][&variant.argument];
            let is_promised =
                options(&tool.tool, property).contains(&variant.value()) || property["default"] == *variant.value();
            let named = variant.value().as_str().unwrap_or(&variant.argument);
            is_promised
                && said.contains(named)
                && REJECTION.is_match(said.as_bytes())
                && !words::has_any(said, "when if without")
        }
        _ => false,
    };
    is_refused.then(|| provoked(trial, format!("it is refused: {}", first_words(said))))
}

/// Whether `base` got further than `refused`: to a result, or at least to the back end.
fn is_past_validation(base: &Trial, refused: &Trial) -> bool {
    base.worked()
        || (base.kind() == Some(ErrorKind::Lacks(Lack::Connection)) && refused.kind() == Some(ErrorKind::Refusal))
}

/// The name of the argument that `said` asks for in every call.
pub(super) fn demanded(said: &str) -> Option<String> {
    let groups = DEMAND.captures(said.as_bytes())?;
    let name = String::from_utf8_lossy(groups.iter().skip(1).flatten().next()?.as_bytes()).into_owned();
    (said.contains("Field required") || !words::has_any(said, CONDITIONS)).then_some(name)
}

fn wrongly_demanded(Surveyed { tool, .. }: &Surveyed, trial: &Trial) -> Option<String> {
    let (name, sent) = (demanded(trial.words())?, &trial.variant.call.arguments);
    let is_same = |other: &&String| words::split(other).concat() == words::split(&name).concat();
    // An option such as `action` may well decide what else is needed, and a nested object has members of its own.
    let is_simple = |(name, value): (&String, &Value)| {
        !value.is_object() && !value.is_array() && options(tool, &tool["inputSchema"]["properties"][name]).is_empty()
    };
    if !sent.iter().all(is_simple) {
        return None;
    }
    match properties(tool).find(|(other, _)| is_same(other)) {
        Some((_, property)) if words::has_any(property["description"].as_str().unwrap_or_default(), "required") => None,
        Some((own, _)) if !sent.contains_key(own) => {
            Some(format!("it demands `{own}`, which the schema leaves optional"))
        }
        Some((own, _)) => Some(format!("it says that `{name}` is missing, though `{own}` was given")),
        None => {
            let is_a_name = name.starts_with(char::is_lowercase) && !tool["inputSchema"].to_string().contains(&name);
            is_a_name.then(|| format!("it demands `{name}`, which the schema does not have"))
        }
    }
}

pub(super) const UNKNOWN_ID_REFUSED: Check = Check {
    id: "behaviour/unknown-id-refused",
    title: "A change to something that does not exist is no success",
    clauses: ADVICE,
    passes: "A tool that updates or deletes by id, and is not marked idempotent, says so when it is given a made-up id.",
    fix: "Look at how many records the write touched, and return `isError` if it touched none.",
    run: run!(each_tool, refuses_unknown_id, "no tool that updates or deletes was called with a made-up id"),
    ..OF_TOOLS
};

async fn refuses_unknown_id(_: &Cx, tool: &Surveyed) -> Judged {
    let is_made_up_id =
        |(name, value): (&String, &Value)| words::has_any(name, "id") && (value == PLACEHOLDER || *value == ABSENT_ID);
    let changes = !tool.reads() && words::has_any(tool.name(), "update edit rename delete remove cancel complete");
    if !changes || tool.tool["annotations"]["idempotentHint"] == true {
        return None;
    }
    let trial = tool.trials.iter().find(|trial| trial.variant.call.arguments.iter().any(is_made_up_id))?;
    let claims_success = trial.worked() && !trial.texts().any(|text| NOTHING_DONE.is_match(text.as_bytes()));
    let verdict = ensure(!claims_success, "a word that there is no such id", "a success for an id that was made up");
    (!matches!(trial.kind(), Some(ErrorKind::Lacks(lack)) if lack != Lack::NotFound))
        .then(|| verdict.showing(&trial.reply))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_demand_without_conditions_counts() {
        for said in ["Missing required parameter: owner", "'owner' is a required property", "Error: owner is required"]
        {
            assert_eq!(demanded(said).as_deref(), Some("owner"), "{said}");
        }
        for said in ["Either id or owner is required", "owner is required when id is absent", "No such owner"] {
            assert_eq!(demanded(said), None, "{said}");
        }
    }
}
