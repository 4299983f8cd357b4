//! Clients that hang up at a bad moment.

use tokio::io::AsyncWriteExt;
use tokio::time::timeout;

use super::offer::{no_server_error, outlast, quick_call, still_served};
use super::{OUTLIVED, WITH_A_HANDSHAKE};
use crate::cancel::start;
use crate::prelude::*;

const RECONNECTIONS: usize = 4;
const CATCH_WRITE_ERRORS: &str = "Catch the error from writing to a client that has gone, and drop the message.";

pub(super) const DROPPED_MID_REQUEST: Check = Check {
    id: "robustness/dropped-mid-request",
    title: "The server outlives a connection that closes before its answer",
    transports: HTTP_OR_SSE,
    sends: "A request that stops within its headers, one that stops within its body, and a whole one, each hung up on.",
    passes: "The same client and a new one are still served.",
    fix: "Handle the errors of the request's stream and of its socket, which an aborted upload raises.",
    run: run!(dropped_mid_request),
    ..OUTLIVED
};

async fn dropped_mid_request(cx: &Cx) -> Verdict {
    let not_http = || Stop::Error("the target has no HTTP endpoint".to_owned());
    let endpoint = cx.server().endpoint().ok_or_else(not_http)?;
    let lengths: [fn(usize) -> usize; 3] = [|_| 30, |whole| whole - 10, |whole| whole];
    for length in lengths {
        // Over HTTP+SSE its answer would come on the shared stream, where a response that nobody asked for is a fault.
        let request = match cx.transport {
            Transport::Sse => {
                cx.session().notify(crate::cancel::CANCELLED, json!({"requestId": cx.session().next_id()}))
            }
            _ => quick_call(cx).await,
        };
        let bytes = request.to_http_bytes().ok_or_else(not_http)?;
        let hang_up = async { endpoint.connect().await?.write_all(&bytes[..length(bytes.len())]).await };
        if !matches!(timeout(cx.target().limits.timeout, hang_up).await, Ok(Ok(()))) {
            return Err(Stop::untested("the server took no further connection"));
        }
        still_served(cx, cx.session()).await?;
    }
    cx.session().settle().await;
    Ok(())
}

pub(super) const DROPPED_EVENT_STREAM: Check = Check {
    id: "robustness/dropped-event-stream",
    title: "The server outlives a client that keeps dropping its GET stream",
    clauses: WITH_A_HANDSHAKE,
    transports: HTTP,
    sends: "In a new session, a GET that is hung up on, several times over.",
    fix: "Forget a stream when its connection closes, and catch errors from writing to it.",
    run: run!(dropped_event_stream),
    ..OUTLIVED
};

async fn dropped_event_stream(cx: &Cx) -> Verdict {
    let session = cx.fresh_session().await?;
    for round in 0..RECONNECTIONS {
        let stream = session.http(Method::GET).broken().send();
        still_served(cx, &session).await.showing(&stream.exchange)?;
        // Some servers send no headers until they have an event.
        let head = stream.head_within(cx.target().limits.grace).await;
        if matches!(head.status(), Some(405 | 501)) {
            return Err(Stop::not_applicable("the server offers no GET stream"));
        }
        no_server_error(&head)?;
        if round == 0 && head.exchange.is_refused() {
            return Err(Stop::untested(format!("the GET got {head}, so there was no stream to drop")));
        }
        stream.disconnect();
    }
    still_served(cx, &session).await
}

pub(super) const DROPPED_DURING_CALL: Check = Check {
    id: "robustness/dropped-during-call",
    title: "The server outlives a connection that closes while its call runs",
    transports: HTTP,
    sends: "The slow probe, whose connection it drops, and the same call again to outlast it.",
    passes: "The second call is answered, and the same client and a new one are still served.",
    fix: CATCH_WRITE_ERRORS,
    run: run!(dropped_during_call),
    ..OUTLIVED
};

async fn dropped_during_call(cx: &Cx) -> Verdict {
    let call = start(cx.session(), cx.session().call_tool(cx.probe("slow")?).broken()).await?;
    call.disconnect();
    outlast(cx).await.showing(&call.exchange)
}

pub(super) const CLIENT_LEAVES_DURING_CALL: Check = Check {
    id: "robustness/client-leaves-during-call",
    title: "The server outlives a session that ends while its call runs",
    clauses: WITH_A_HANDSHAKE,
    transports: HTTP_OR_SSE,
    sends: "The slow probe in a new session, which it then ends, and the same call from another client to outlast it.",
    passes: "The other client's call is answered, and a new client is still served.",
    fix: CATCH_WRITE_ERRORS,
    run: run!(client_leaves_during_call),
    ..OUTLIVED
};

async fn client_leaves_during_call(cx: &Cx) -> Verdict {
    let slow = cx.probe("slow")?;
    let leaver = cx.fresh_session().await?;
    let call = start(&leaver, leaver.call_tool(slow).broken()).await?;
    leaver.close().await;
    outlast(cx).await.showing(&call.exchange)
}
