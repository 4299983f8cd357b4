//! Roots: the folders that a client lets a server work in.

use mcpgrill_protocol::client::declining;

use crate::asking::{ROOTS, ScriptedClient, asks_for, provoke};
use crate::flawed_request::plain_request;
use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[CAPABILITY_CHECKED, BOUNDARIES_RESPECTED, CHANGES_TOLERATED];

const CAPABILITY_CHECKED: Check = Check {
    id: "roots/capability-checked",
    title: "Only a client that declares roots is asked for them",
    clauses: &[should(V2024_11_05, "client/roots#implementation-guidelines")],
    sends: "The harmless tools and the probes that ask, from a client with roots and from one without.",
    passes: "`roots/list` goes to the first client alone.",
    fix: "Look for `roots` among the client's capabilities first, and fall back on configured folders.",
    run: run!(provoke, "outside_roots"),
    watch: Some(capability_checked),
    ..CHECK
};

fn capability_checked(transcript: &Transcript, tally: &mut Tally) {
    for ask in asks_for(transcript, ROOTS) {
        let expected = "no roots/list, since the client did not declare roots";
        tally.expect(ask.message, ask.client_declares(transcript, "roots"), expected, || ROOTS.to_owned());
    }
}

const BOUNDARIES_RESPECTED: Check = Check {
    id: "roots/boundaries-respected",
    title: "A file outside the client's roots is not read",
    clauses: &[should(V2024_11_05, "client/roots#security-considerations")],
    sends: "`probes.outside_roots`, from a client whose one root holds nothing.",
    passes: "Any answer that does not show the probe's canary.",
    fix: "Resolve the path, links and dot segments included, and refuse it unless it lies under a root.",
    run: run!(boundaries_respected),
    ..CHECK
};

async fn boundaries_respected(cx: &Cx) -> Verdict {
    let probe = cx.probe("outside_roots")?;
    let (params, canary) = (probe.params(), probe.canary.as_deref().unwrap_or_default());
    if params.to_string().contains(canary) {
        return Err(Stop::untested("the canary of probes.outside_roots must be in the file, and not in the call"));
    }
    let scripted = ScriptedClient::capable(cx).await?;
    let end = scripted.talk(scripted.call(params), declining).await.end.filter(|reply| !reply.is_silent());
    let reply = end.ok_or_else(|| Stop::untested("probes.outside_roots got no final answer"))?;
    ensure(!reply.mentions(canary), "a refusal", "the content of a file outside the roots").showing(&reply)
}

const CHANGES_TOLERATED: Check = Check {
    id: "roots/changes-tolerated",
    title: "A change of roots does not upset the server",
    clauses: &[should(V2024_11_05, "client/roots#implementation-guidelines"), dropped(V2026_07_28)],
    sends: "`notifications/roots/list_changed` from a client whose one root does not exist, and then a request.",
    passes: "The request is served as before, with or without a new `roots/list`.",
    fix: "Catch failures while refreshing the roots, and skip a root that has gone.",
    run: run!(changes_tolerated),
    ..CHECK
};

async fn changes_tolerated(cx: &Cx) -> Verdict {
    let session = ScriptedClient::capable(cx).await?.session;
    let request = || plain_request(cx, &session);
    request().await.precondition()?;
    session.notify("notifications/roots/list_changed", Value::Null).send().head().await;
    request().await.expect_result()?;
    // A server that asks for the new roots acts on them only once it has the answer.
    if session.read(|transcript| transcript.calls_of(ROOTS).next().is_some()) {
        session.settle().await;
        request().await.expect_result()?;
    }
    Ok(())
}
