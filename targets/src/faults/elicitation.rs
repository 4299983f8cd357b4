//! Faults for the `elicitation/` checks.

use super::prelude::*;
use super::roots::{presume, replace_content};
use super::sampling::asked;
use crate::protocol::asking::{ELICITATION, URL_ELICITATION_REQUIRED};

pub(super) const PROFILES: &[Profile] = &[Profile {
    name: "visits-by-error",
    about: "Sends the user to a URL with error -32042, not with a request",
    apply: |settings| settings.asking.visits_by_error = true,
    target: "",
}];

pub(super) const FAULTS: &[Fault] = &[
    Fault::new("elicitation/form-shape", &[OnOutgoing(|sent| asked(sent, ELICITATION, nest_a_field))]),
    Fault::new("elicitation/mode-declared", &[Before("tools/call", presume_both_modes)]),
    Fault::new("elicitation/url-shape", &[OnOutgoing(|sent| send_to(sent, "/checkout"))]),
    Fault::new("elicitation/url-https", &[OnOutgoing(|sent| send_to(sent, "http://pay.orders.invalid/checkout"))]),
    Fault::new(
        "elicitation/url-carries-no-secrets",
        &[OnOutgoing(|sent| send_to(sent, "https://pay.orders.invalid/checkout?for=customer%40orders.invalid"))],
    ),
    Fault::new(
        "elicitation/answers-validated",
        &[OnResponse("tools/call", |_, response| {
            if says(response, "does not fit the form") {
                replace_content(response, "Delivery takes 10 days.");
            }
        })],
    ),
    Fault::new(
        "elicitation/refusal-handled",
        &[Unanswered("tools/call", |_, response| says(response, "dismissed the question"))],
    ),
    Fault::new(
        "elicitation/complete-notice",
        &[OnSent("notifications/elicitation/complete", |notice| notice["params"]["elicitationId"] = json!("another"))],
    ),
    Fault::new(
        "elicitation/url-required-error",
        &[OnError("tools/call", |error| {
            if error["code"] == URL_ELICITATION_REQUIRED {
                remove(error, "data");
            }
        })],
    )
    .under(&["visits-by-error"]),
];

fn nest_a_field(ask: &mut Value) {
    if let Some(fields) = ask.pointer_mut("/requestedSchema/properties") {
        fields["address"] = json!({"type": "object", "properties": {"street": {"type": "string"}}});
    }
}

fn presume_both_modes(call: &mut Call) {
    if call.client_capabilities().get("elicitation").is_some() {
        presume(call, "elicitation", json!({"form": {}, "url": {}}));
    }
}

fn send_to(sent: &mut Value, url: &str) {
    asked(sent, ELICITATION, |ask| {
        if ask["mode"] == "url" {
            ask["url"] = json!(url);
        }
    });
}

fn says(response: &Value, words: &str) -> bool {
    response["result"]["content"][0]["text"].as_str().is_some_and(|text| text.contains(words))
}
