//! From 2026-07-28 on, each request stands alone.

use crate::flawed_request::{Flawed, plain_request};
use crate::prelude::*;
use crate::result::results;
use crate::versioning::stateless_only;

pub(crate) const CHECKS: &[Check] = &[
    NO_HANDSHAKE_NEEDED,
    NO_CARRIED_CONTEXT,
    INTERLEAVED_REQUESTS,
    NO_CONNECTION_AFFINITY,
    REQUIRED_META,
    CLIENT_INFO_OPTIONAL,
    CLIENT_INFO_INERT,
    SERVER_INFO_IN_RESULTS,
    NO_SERVER_REQUESTS,
];

const STATELESSNESS: &str = "basic/index#statelessness";
const META: &str = "basic/index#meta";
const CLIENT_NAMES: [&str; 2] = ["mcpgrill", "another-client"];

/// Passes if `variant` of the plain request gets a result, and is untested if the plain request gets none either.
pub(crate) async fn served_as_usual(cx: &Cx, variant: Call) -> Result<Reply, Stop> {
    let reply = variant.await;
    if !reply.is_result() {
        plain_request(cx, cx.session()).await.precondition()?;
        return Err(reply.fail("the usual result"));
    }
    Ok(reply)
}

fn from_client(call: Call, name: &str) -> Call {
    call.meta(meta::CLIENT_INFO, json!({"name": name, "version": "1.0.0"}))
}

const NO_HANDSHAKE_NEEDED: Check = Check {
    id: "stateless/no-handshake-needed",
    title: "A request is served with nothing sent before it",
    clauses: &[must(V2026_07_28, STATELESSNESS)],
    sends: "A list request as the first message of a new connection.",
    passes: "A result.",
    fix: "Take the version and capabilities from the request's `_meta`, and drop any wait for an opening message.",
    run: run!(no_handshake_needed),
    ..CHECK
};

async fn no_handshake_needed(cx: &Cx) -> Verdict {
    let newcomer = cx.connect(&cx.options()).await?;
    served_as_usual(cx, plain_request(cx, &newcomer)).await.map(drop)
}

const NO_CARRIED_CONTEXT: Check = Check {
    id: "stateless/no-carried-context",
    title: "The version and capabilities of earlier requests are not remembered",
    clauses: &[must(V2026_07_28, STATELESSNESS)],
    sends: "After sound requests, one for an unknown version and one without client capabilities.",
    passes: "Each is refused, as it would be on a new connection.",
    fix: "Validate `_meta` on every request, not only on a connection's first.",
    run: run!(no_carried_context),
    ..CHECK
};

async fn no_carried_context(cx: &Cx) -> Verdict {
    let mut verdict = Err(Stop::untested("the server does not refuse such requests on a new connection either"));
    for flawed in [Flawed::UnknownVersion, Flawed::NoCapabilities] {
        let reply = flawed.after_sound_requests(cx).await;
        if flawed.is_due(&reply) {
            verdict = Ok(());
            continue;
        }
        let afresh = flawed.without_context(cx).await?;
        if flawed.is_due(&afresh) {
            return Err(reply.fail(format!("error {}, as on a new connection", flawed.code())).showing(&afresh));
        }
    }
    verdict
}

const INTERLEAVED_REQUESTS: Check = Check {
    id: "stateless/interleaved-requests",
    title: "Unrelated requests can share a connection",
    clauses: &[should(V2026_07_28, STATELESSNESS)],
    sends: "Four requests at once, in turn from two clients.",
    passes: "Each gets its result, in any order.",
    fix: "Keep what you know of a client with its request, not with the connection.",
    run: run!(interleaved_requests),
    ..CHECK
};

async fn interleaved_requests(cx: &Cx) -> Verdict {
    let calls = CLIENT_NAMES.repeat(2).into_iter().map(|name| from_client(plain_request(cx, cx.session()), name));
    join_all(calls.map(|call| served_as_usual(cx, call))).await.into_iter().try_for_each(|served| served.map(drop))
}

const NO_CONNECTION_AFFINITY: Check = Check {
    id: "stateless/no-connection-affinity",
    title: "Work begun on one connection can go on over another",
    clauses: &[should(V2026_07_28, STATELESSNESS)],
    sends: "A list's cursor over a new connection, which on stdio is a new process.",
    passes: "The next page.",
    fix: "Put the position in the cursor itself, not in the memory of a connection or process.",
    run: run!(no_connection_affinity),
    ..CHECK
};

async fn no_connection_affinity(cx: &Cx) -> Verdict {
    for Listing { method, .. } in cx.surface().listings() {
        let next_page = async |session: &Session| {
            let first = cx.session().request(method, json!({})).await;
            let cursor = first.result()["nextCursor"].as_str()?;
            Some(session.request(method, json!({"cursor": cursor})).await)
        };
        if next_page(cx.session()).await.is_some_and(|page| page.is_result())
            && let Some(page) = next_page(&cx.fresh_session().await?).await
        {
            return page.expect(page.is_result(), "the next page, as on the first connection");
        }
    }
    Err(Stop::untested("no list has a second page, so there is no cursor to carry over"))
}

pub(crate) const REQUIRED_META: Check = Check {
    id: "stateless/required-meta-enforced",
    title: "A request without its version or client capabilities gets error -32602",
    clauses: &[must(V2026_07_28, META)],
    sends: "A request whose `_meta` lacks clientCapabilities, and one whose `_meta` lacks protocolVersion.",
    passes: "Error -32602. For the version, also -32020 on HTTP, or any answer from a server that has a handshake too.",
    fix: "Refuse such a request before dispatching it, in place of assuming defaults.",
    run: run!(required_meta),
    ..CHECK
};

async fn required_meta(cx: &Cx) -> Verdict {
    Flawed::NoCapabilities.without_context(cx).await?.expect_error(INVALID_PARAMS)?;
    let is_refused = Flawed::NoVersion.is_due(&Flawed::NoVersion.after_sound_requests(cx).await);
    if is_refused || stateless_only(cx).await.is_err() {
        return Ok(());
    }
    let reply = Flawed::NoVersion.without_context(cx).await?;
    reply.expect(Flawed::NoVersion.is_due(&reply), "error -32602")
}

const CLIENT_INFO_OPTIONAL: Check = Check {
    id: "stateless/client-info-optional",
    title: "A request without `clientInfo` is served",
    clauses: &[must(V2026_07_28, META)],
    sends: "A list request whose `_meta` has the version and capabilities only.",
    passes: "The usual result.",
    fix: "Make `io.modelcontextprotocol/clientInfo` optional where `_meta` is validated.",
    run: run!(client_info_optional),
    ..CHECK
};

async fn client_info_optional(cx: &Cx) -> Verdict {
    served_as_usual(cx, plain_request(cx, cx.session()).without_meta(meta::CLIENT_INFO)).await.map(drop)
}

const CLIENT_INFO_INERT: Check = Check {
    id: "stateless/client-info-inert",
    title: "What is offered does not depend on the name that a client gives",
    clauses: &[should(V2026_07_28, META)],
    needs: &[Need::Passed(INTERLEAVED_REQUESTS.id)],
    sends: "server/discover and each declared list under two client names, and again if they differ.",
    passes: "The same capabilities and items for both.",
    fix: "Decide by declared capabilities and verified credentials: anyone can send any clientInfo.",
    run: run!(client_info_inert),
    ..CHECK
};

async fn client_info_inert(cx: &Cx) -> Verdict {
    let [usual, other] = CLIENT_NAMES;
    for listing in [None].into_iter().chain(cx.surface().listings().map(Some)) {
        let (ours, _) = offer(cx, listing, usual).await;
        let (theirs, reply) = offer(cx, listing, other).await;
        if ours != theirs {
            let is_steady = offer(cx, listing, usual).await.0 == ours && offer(cx, listing, other).await.0 == theirs;
            return Err(match is_steady {
                true => reply.fail_finding(format!("the same offer as to {usual}"), format!("another one to {other}")),
                false => Stop::untested("what the server offers changed while it was being compared"),
            });
        }
    }
    Ok(())
}

/// The names on the first page of `listing`, or with no listing the capabilities, as `client` is shown them.
async fn offer(cx: &Cx, listing: Option<Listing>, client: &str) -> (Value, Reply) {
    let method = listing.map_or("server/discover", |listing| listing.method);
    let reply = from_client(cx.session().request(method, json!({})), client).await;
    let Some(Listing { member, key, .. }) = listing else { return (reply.result()["capabilities"].clone(), reply) };
    let items = reply.result()[member].as_array().into_iter().flatten();
    let mut names: Vec<_> = items.filter_map(|item| item[key].as_str()).collect();
    names.sort_unstable();
    (json!(names), reply)
}

const SERVER_INFO_IN_RESULTS: Check = Check {
    id: "stateless/server-info-in-results",
    title: "Each result names the server in its `_meta`",
    clauses: &[should(V2026_07_28, META)],
    sends: "Nothing: it watches every result.",
    passes: "`io.modelcontextprotocol/serverInfo` has a name and a version.",
    fix: "Add it where responses are built, unless the operator has chosen to hide it.",
    watch: Some(server_info_in_results),
    ..CHECK
};

fn server_info_in_results(transcript: &Transcript, tally: &mut Tally) {
    for (message, result) in results(transcript) {
        let info = &result["_meta"][meta::SERVER_INFO];
        let found = || if info.is_null() { "a result without it".to_owned() } else { info.to_string() };
        let holds = info["name"].is_string() && info["version"].is_string();
        tally.expect(message, holds, "serverInfo with a name and version in _meta", found);
    }
}

const NO_SERVER_REQUESTS: Check = Check {
    id: "stateless/no-server-requests",
    title: "The server sends no requests of its own",
    clauses: &[must(V2026_07_28, "basic/patterns/index")],
    sends: "Calls that may need the client's input. It watches every other message too.",
    passes: "None has both a method and an id.",
    fix: "Ask for input with an input_required result, and keep streams alive with SSE comments in place of ping.",
    run: run!(crate::asking::provoke, "samples"),
    watch: Some(no_server_requests),
    ..CHECK
};

fn no_server_requests(transcript: &Transcript, tally: &mut Tally) {
    for message in &transcript.messages {
        let found = || format!("a request for {}", message["method"]);
        tally.expect(message, !message.is_request(), "only responses and notifications", found);
    }
}
