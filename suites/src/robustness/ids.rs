//! Request ids that a server may not have thought of.

use super::offer::{GAP, answers, heeds, offer, outlives, quick_call, spliced, still_served, with_member};
use super::{ANSWERED, HEEDED, OUTLIVED};
use crate::prelude::*;

const CHECK_THE_TYPE: &str =
    "Answer an id that is neither a string nor an integer with -32600, before using it as a key.";

pub(super) const NULL_ID: Check = Check {
    id: "robustness/null-id",
    title: "The server outlives a request whose id is null",
    sends: "A request with `\"id\": null`.",
    fix: CHECK_THE_TYPE,
    run: run!(outlives, |session| with_member(session, "id", &["null"])),
    ..OUTLIVED
};

pub(super) const FRACTIONAL_ID: Check = Check {
    id: "robustness/fractional-id",
    title: "The server outlives a request whose id is a fraction",
    sends: "Requests with the ids 1.5 and -0.25.",
    fix: CHECK_THE_TYPE,
    run: run!(outlives, |session| with_member(session, "id", &["1.5", "-0.25"])),
    ..OUTLIVED
};

pub(super) const STRUCTURED_ID: Check = Check {
    id: "robustness/structured-id",
    title: "The server outlives a request whose id is an object, an array or a boolean",
    sends: "Requests with the ids `{\"a\": 1}`, `[1]` and `true`.",
    fix: CHECK_THE_TYPE,
    run: run!(outlives, |session| with_member(session, "id", &["{\"a\":1}", "[1]", "true"])),
    ..OUTLIVED
};

pub(super) const HUGE_ID: Check = Check {
    id: "robustness/huge-id",
    title: "A request whose id is too large for machine integers is answered or refused",
    sends: "Requests with the ids 2^53+1, 2^63 and 10^30.",
    fix: "Keep the id as it arrived, or answer one that does not fit with -32600.",
    run: run!(heeds, |session| {
        let with_id = |id: u128| spliced(session.noop().id(json!(GAP)), id.to_string().as_bytes());
        [(1 << 53) + 1, 1 << 63, 10_u128.pow(30)].map(with_id).into()
    }),
    ..HEEDED
};

pub(super) const DUPLICATE_ID: Check = Check {
    id: "robustness/duplicate-id",
    title: "The server outlives an id that is used twice",
    sends: "Two requests at once with one id, and a request with the id of one that has been answered.",
    fix: "Do not assume that a request is still in the table of running ones when its handler ends.",
    run: run!(duplicate_id),
    ..OUTLIVED
};

async fn duplicate_id(cx: &Cx) -> Verdict {
    let session = cx.session();
    // Either twin may go unanswered for good, so neither is waited for.
    let twin = quick_call(cx).await.id(json!("twin")).broken().unanswered_is_fine();
    let (first, second) = (twin.clone().send(), twin.send());
    still_served(cx, session).await.showing(&first.exchange).showing(&second.exchange)?;
    let answered = session.noop().await;
    offer(cx, session.noop().id(answered.exchange.json["id"].clone())).await
}

pub(super) const ODD_STRING_ID: Check = Check {
    id: "robustness/odd-string-id",
    title: "A request is answered whatever string its id is",
    needs: &[Need::Expendable, Need::Passed("jsonrpc/string-and-integer-ids")],
    sends: "Requests whose ids are empty, `__proto__`, `null` in quotes, full of escapes, and 1,000 characters long.",
    fix: "Keep requests in a real map, test for an id by its presence, and write ids with the JSON serializer.",
    run: run!(answers, |session| {
        let ids = ["", "__proto__", "null", "a\"b\\c\nd", &"i".repeat(1000)];
        ids.map(|id| session.noop().id(json!(id))).into()
    }),
    ..ANSWERED
};
