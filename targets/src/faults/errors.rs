//! Faults for the `errors/` checks.

use super::prelude::*;

pub(super) const PROFILES: &[Profile] = &[Profile {
    name: "promptless",
    about: "Has no prompts",
    apply: |settings| settings.withdraw("prompts"),
    target: "",
}];

pub(super) const FAULTS: &[Fault] = &[
    Fault::new("errors/no-undefined-mcp-code", &[failing_read::<-32050>()]).also(NOT_FOUND),
    Fault::new("errors/mcp-codes-keep-meaning", &[failing_read::<UNSUPPORTED_VERSION>()]).also(NOT_FOUND),
    Fault::new("errors/no-retired-codes", &[failing_read::<RESOURCE_NOT_FOUND>()]).also(NOT_FOUND),
    Fault::new("errors/avoid-legacy-range", &[failing_read::<-32001>()]).also(NOT_FOUND),
    Fault::new("errors/custom-codes-outside-reserved", &[failing_read::<-32404>()]).also(NOT_FOUND),
    Fault::new(
        "errors/undeclared-feature-code",
        &[OnError("prompts/list", |error| error["code"] = json!(INTERNAL_ERROR))],
    )
    .under(&["promptless"]),
];

const NOT_FOUND: &[&str] = &["resources/not-found-error"];

/// Gives `CODE` to the error for a missing resource.
const fn failing_read<const CODE: i64>() -> Flaw {
    OnError("resources/read", |error| {
        if error["data"].get("uri").is_some() {
            error["code"] = json!(CODE);
        }
    })
}
