//! `resultType`, which every result has from 2026-07-28 on.

use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[TYPE_PRESENT, TYPE_KNOWN];

/// Each response to a sound request whose result is an object, with that result.
pub(crate) fn results(transcript: &Transcript) -> impl Iterator<Item = (&Message, &Value)> {
    let sound = transcript.responses().filter(|message| !message.answers_broken());
    sound.map(|message| (message, &message["result"])).filter(|(_, result)| result.is_object())
}

pub(crate) fn is_core_type(result_type: &str) -> bool {
    matches!(result_type, "complete" | "input_required")
}

const TYPE_PRESENT: Check = Check {
    id: "result/type-present",
    title: "Every result has a `resultType`",
    clauses: &[must(V2026_07_28, "basic/index#result-responses")],
    sends: "Nothing: it watches every result, empty and failed ones too.",
    passes: "`resultType` is a string.",
    fix: "Add `\"resultType\": \"complete\"` where responses are built, unless the handler has set another.",
    watch: Some(type_present),
    ..CHECK
};

fn type_present(transcript: &Transcript, tally: &mut Tally) {
    for (message, result) in results(transcript) {
        let found = || result.get("resultType").map_or("a result without one".to_owned(), Value::to_string);
        tally.expect(message, result["resultType"].is_string(), "a resultType string", found);
    }
}

const TYPE_KNOWN: Check = Check {
    id: "result/type-known",
    title: "`resultType` is a core value, or belongs to a declared extension",
    clauses: &[must(V2026_07_28, "basic/index#resulttype")],
    sends: "Nothing: it watches every result.",
    passes: "`complete` or `input_required`. Another value passes only from a server that declares an extension.",
    fix: "Use `complete` for a finished request, also where the tool failed.",
    watch: Some(type_known),
    ..CHECK
};

fn type_known(transcript: &Transcript, tally: &mut Tally) {
    let declared = [&transcript.server_capabilities, &transcript.surface.capabilities];
    let is_extended = declared.iter().any(|all| all["extensions"].as_object().is_some_and(|ids| !ids.is_empty()));
    for (message, result) in results(transcript) {
        if let Some(kind) = result["resultType"].as_str() {
            let expected = "\"complete\" or \"input_required\"";
            tally.expect(message, is_core_type(kind) || is_extended, expected, || json!(kind).to_string());
        }
    }
}
