//! Faults for the `versioning/` checks.

use super::prelude::*;
use crate::orders::{Tool, tool};
use crate::protocol::{STATELESS, stateless};
use crate::settings::Settings;

pub(super) const PROFILES: &[Profile] = &[
    Profile {
        name: "handshake-only",
        about: "Speaks only the revisions that open with a handshake",
        apply: |settings| settings.revisions.retain(|revision| *revision < STATELESS),
        target: "",
    },
    Profile {
        name: "stateless-only",
        about: "Speaks only 2026-07-28",
        apply: |settings| settings.revisions = vec![STATELESS],
        target: "",
    },
    Profile {
        name: "extended",
        about: "Declares an extension, and has a tool that would use it",
        apply: extend,
        target: "probes.extension = { tool = 'print_receipt' }",
    },
];

fn extend(settings: &mut Settings) {
    settings.capabilities["extensions"] = json!({"com.example/receipts": {}});
    settings.tools.push(Tool::new("print_receipt", "Prints the last receipt. Use it after a sale.", |_| {
        Box::pin(async { Ok(tool::text("The receipt is printed.")) })
    }));
}

pub(super) const FAULTS: &[Fault] = &[
    Fault::new(
        "versioning/unsupported-version-error",
        &[OnError("*", |error| {
            if error["code"] == UNSUPPORTED_VERSION {
                remove(&mut error["data"], "supported");
            }
        })],
    ),
    Fault::new(
        "versioning/initialize-error-names-versions",
        &[Instead("initialize", |_| Some(Err(Error::method_not_found())))],
    )
    .under(&["stateless-only"]),
    Fault::new(
        "versioning/removed-methods",
        &[Instead("ping", |call| call.is_stateless().then(|| Ok(stateless::complete(call, json!({})))))],
    ),
    Fault::new(
        "versioning/removed-methods:wrong-code",
        &[Instead("ping", |call| call.is_stateless().then(|| Err(Error::invalid_params("no ping here"))))],
    ),
    Fault::new(
        "versioning/extension-id-format",
        &[Set(|settings| settings.capabilities["extensions"] = json!({"receipts": {}}))],
    )
    .under(&["extended"]),
    Fault::new(
        "versioning/extension-fallback",
        &[OnResponse("tools/call", |call, response| {
            if call.calls("print_receipt") && response["result"].is_object() {
                response["result"]["resultType"] = json!("receipt");
            }
        })],
    )
    .under(&["extended"]),
];
