//! A creating call that is sent again creates nothing more.

use super::calls::{allowed, call_marked, created_id, heard, no_id};
use super::{PROMISED, stated};
use crate::prelude::*;

pub const CHECKS: &[Check] = &[REPEAT, RACE];

const IDEMPOTENCY_PROMISED: Need = Need::Promise {
    stated: |target| target.policy.idempotency.is_some(),
    hint: "name a creating call with {unique} as its key: policy.idempotency.create = { tool = \"…\" }",
};

const REPEAT: Check = Check {
    id: "idempotency/repeat-creates-once",
    title: "A creating call that is repeated creates one thing",
    clauses: PROMISED,
    needs: &[IDEMPOTENCY_PROMISED],
    sends: "policy.idempotency.create, and the same call again once it has been answered.",
    passes: "The same id or a refusal the second time, and one entry in policy.idempotency.list.",
    fix: "Store the key with what it created, and return that when the key comes again.",
    run: run!(creates_once, false),
    ..CHECK
};

const RACE: Check = Check {
    id: "idempotency/race-creates-once",
    title: "A creating call that is sent twice at once creates one thing",
    clauses: PROMISED,
    needs: &[IDEMPOTENCY_PROMISED, Need::Passed(REPEAT.id)],
    sends: "policy.idempotency.create twice, without waiting for the first answer.",
    passes: "The same id from both or a refusal of one, and one entry in policy.idempotency.list.",
    fix: "Claim the key with a unique constraint or a lock, in place of looking first and inserting later.",
    run: run!(creates_once, true),
    ..CHECK
};

async fn creates_once(cx: &Cx, at_once: bool) -> Verdict {
    let promise = stated(&cx.target().policy.idempotency)?;
    let (create, [single, doubled]) = (allowed(cx, &promise.create)?, [marker::new(), marker::new()]);
    if !create.is_marked() {
        return Err(Stop::untested("put {unique} in the key of policy.idempotency.create"));
    }
    let send = async |marker| call_marked(cx.session(), create, marker).await;
    let control = send(&single).await;
    control.precondition()?;
    let (first, second) = if at_once {
        tokio::join!(send(&doubled), send(&doubled))
    } else {
        (send(&doubled).await, send(&doubled).await)
    };
    heard(&first).and(heard(&second))?;
    first.precondition().or(second.precondition())?;

    let id = |reply: &Reply| created_id(reply, &promise.id_at).filter(|_| reply.is_success());
    // An id tells things apart only if another key gives another id.
    let ids_tell = id(&control).is_some() && id(&control) != id(&first).or(id(&second));
    if let (true, Some(one), Some(other)) = (ids_tell, id(&first), id(&second)) {
        ensure(one == other, "the same id from both calls", "two ids").showing(&first).showing(&second)?;
    }
    let Some(list) = &promise.list else {
        return if ids_tell { Ok(()) } else { Err(no_id("idempotency", &promise.id_at)) };
    };
    let listed = cx.session().call_tool(allowed(cx, list)?).await;
    let text = listed.precondition()?.to_string();
    match (text.matches(&single).count(), text.matches(&doubled).count()) {
        (0, _) if ids_tell => Ok(()),
        (0, _) => Err(Stop::untested("policy.idempotency.list does not show the {unique} of what was created")),
        (once, shown) => ensure(shown <= once, "one entry for the repeated call", "more than one").showing(&listed),
    }
}
