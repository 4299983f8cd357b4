//! Messages out of the lifecycle's order.

use mcpgrill_protocol::headers::SESSION_ID;

use super::offer::{deliver, no_server_error, outlives, still_served};
use super::{OUTLIVED, WITH_A_HANDSHAKE};
use crate::prelude::*;

const INITIALIZED: &str = "notifications/initialized";
/// How long to wait for an HTTP response that the server need not send.
pub(super) const UNOWED_TIMEOUT: Duration = Duration::from_secs(1);
const CAN_STILL_SHAKE_HANDS: Check = Check {
    clauses: WITH_A_HANDSHAKE,
    passes: "No HTTP 5xx, and a handshake can still be made. An error and then an orderly end of the connection pass.",
    ..OUTLIVED
};

pub(super) const MESSAGES_BEFORE_HANDSHAKE: Check = Check {
    id: "robustness/messages-before-handshake",
    title: "The server outlives messages that come before the handshake is complete",
    sends: "On a new connection: a list request and `initialized`, then `initialize`, and the list before `initialized`.",
    fix: "Answer an early request with an error, in place of raising one in the read loop.",
    run: run!(messages_before_handshake),
    ..CAN_STILL_SHAKE_HANDS
};

async fn messages_before_handshake(cx: &Cx) -> Verdict {
    let session = cx.connect(&cx.options()).await?;
    let list = || session.request(Listing::TOOLS.method, json!({}));
    let delivered = [deliver_early(list()).await?, deliver_early(session.notify(INITIALIZED, Value::Null)).await?];
    if !initializes_after(cx, &session, &delivered).await? {
        return Ok(());
    }
    let early = deliver_early(list()).await?;
    session.confirm().await;
    still_served(cx, &session).await.showing(&early)
}

/// A server may hold an early message back until the handshake is complete.
async fn deliver_early(input: Call) -> Result<Reply, Stop> {
    let reply = input.broken().unanswered_is_fine().send().head_within(UNOWED_TIMEOUT).await;
    no_server_error(&reply).map(|()| reply)
}

pub(super) const MALFORMED_INITIALIZE: Check = Check {
    id: "robustness/malformed-initialize",
    title: "The server outlives an `initialize` that is malformed",
    sends: "On a new connection: `initialize` with empty params, and with each member of the wrong type.",
    fix: "Validate `initialize` like any other request, and answer a bad one with -32602.",
    run: run!(malformed_initialize),
    ..CAN_STILL_SHAKE_HANDS
};

async fn malformed_initialize(cx: &Cx) -> Verdict {
    let session = cx.connect(&cx.options()).await?;
    let sound = || session.initialize(cx.revision.as_str());
    let mistyped = ["protocolVersion", "capabilities", "clientInfo"]
        .map(|member| sound().edit(|message| message["params"][member] = json!(7)));
    let mut delivered = Vec::new();
    for input in [sound().edit(|message| message["params"] = json!({}))].into_iter().chain(mistyped) {
        delivered.push(deliver(input).await?);
    }
    initializes_after(cx, &session, &delivered).await.map(drop)
}

/// Sends a sound `initialize`. It is `false` where the server declines to go on, in an orderly way.
async fn initializes_after(cx: &Cx, session: &Session, delivered: &[Reply]) -> Result<bool, Stop> {
    let greeting = session.initialize(cx.revision.as_str()).broken().await;
    no_server_error(&greeting)?;
    if !greeting.is_silent() {
        return Ok(session.adopt(greeting).is_ok());
    }
    let death = match session.process() {
        Some(process) => process.death().await.map(|status| process.explain(&format!("the server died ({status})"))),
        None => None,
    };
    let has_refused = session.read(|transcript| transcript.responses().any(|answer| answer.get("error").is_some()));
    let has_crashed = session.process().is_some_and(|process| process.has_crashed());
    // What becomes of the process is this check's finding, and nobody else's.
    session.close_input();
    session.mark_server_lost();
    if has_refused && greeting.closed.is_some() && !has_crashed {
        return Ok(false);
    }
    let failure = Stop::fail("a handshake can still be made", death.unwrap_or_else(|| greeting.to_string()));
    Err(delivered.iter().fold(failure, Stop::showing))
}

pub(super) const REPEATED_HANDSHAKE: Check = Check {
    id: "robustness/repeated-handshake",
    title: "The server outlives a second handshake",
    clauses: WITH_A_HANDSHAKE,
    sends: "`initialized` again, and then the whole handshake again, in a session that is open.",
    fix: "Answer a second `initialize` like the first or with an error, and ignore a second `initialized`.",
    run: run!(repeated_handshake),
    ..OUTLIVED
};

async fn repeated_handshake(cx: &Cx) -> Verdict {
    let session = cx.session();
    outlives(cx, |session| vec![session.notify(INITIALIZED, Value::Null)]).await?;
    // A server that starts afresh may rightly serve nothing until the second handshake is complete.
    let again = deliver(session.initialize(cx.revision.as_str())).await?;
    follow_replacement(session, &again).await;
    deliver(session.notify(INITIALIZED, Value::Null)).await?;
    still_served(cx, session).await.showing(&again)
}

/// A server may answer a second `initialize` with a new session, and end the first.
pub(super) async fn follow_replacement(session: &Session, greeting: &Reply) {
    if let Some(id) = greeting.exchange.head().and_then(|head| head.headers.get(SESSION_ID).cloned())
        && session.noop().broken().unanswered_is_fine().send().head_within(UNOWED_TIMEOUT).await.status() == Some(404)
    {
        session.set_header(SESSION_ID, Some(id));
    }
}
