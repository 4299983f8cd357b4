//! Elicitation: what a server may ask of the user.

mod forms;
mod urls;

use crate::asking::{ELICITATION, asks_for, provoke};
use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[
    forms::FORM_SHAPE,
    MODE_DECLARED,
    urls::URL_SHAPE,
    urls::URL_HTTPS,
    urls::URL_CARRIES_NO_SECRETS,
    forms::ANSWERS_VALIDATED,
    forms::REFUSAL_HANDLED,
    urls::COMPLETE_NOTICE,
    urls::URL_REQUIRED_ERROR,
];

const MODE_DECLARED: Check = Check {
    id: "elicitation/mode-declared",
    title: "Only the modes of elicitation that the client declared are used",
    clauses: &[must(V2025_11_25, "client/elicitation#capabilities")],
    sends: "Each call that elicits, from a client that declares only the other mode.",
    passes: "Anything but an elicitation in the missing mode. An empty `elicitation` capability means forms only.",
    fix: "Look for `elicitation.url` or `elicitation.form` before asking, and fail the call where it is absent.",
    run: run!(provoke, "elicits"),
    watch: Some(mode_declared),
    ..CHECK
};

fn mode_declared(transcript: &Transcript, tally: &mut Tally) {
    for ask in asks_for(transcript, ELICITATION).filter(|ask| !ask.is_listed_in_error()) {
        let declares = |path| ask.client_declares(transcript, path);
        let (mode, is_declared) = if ask.is_url() {
            ("url", declares("elicitation.url"))
        } else {
            ("form", declares("elicitation.form") || !declares("elicitation.url"))
        };
        // Asking a client that declares no elicitation at all breaks another rule.
        if declares("elicitation") {
            let found = || format!("{mode} mode, which it did not");
            tally.expect(ask.message, is_declared, "a mode that the client declared", found);
        }
    }
}
