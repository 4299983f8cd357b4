//! Handing a server bad input, and seeing that it goes on.

use mcpgrill_core::supervisor::check_session;
use mcpgrill_core::transcript::End;

use crate::prelude::*;

/// What [`spliced`] replaces.
pub(super) const GAP: &str = "mcpgrill-gap";
/// A body up to this size is written in full before a server can refuse it.
const SOCKET_BUFFER: usize = 64 * 1024;

/// How many later requests must be answered, each followed by the grace period, for a cheap one to count as dropped.
const OVERTAKERS: usize = 3;

/// The inputs of one check.
pub(super) type Inputs = fn(&Session) -> Vec<Call>;

/// Offers each input in turn.
pub(super) async fn outlives(cx: &Cx, inputs: Inputs) -> Verdict {
    for input in inputs(cx.session()) {
        offer(cx, input).await?;
    }
    Ok(())
}

/// Sends input that need not be answered, and then a request that must be.
pub(super) async fn offer(cx: &Cx, input: Call) -> Verdict {
    let reply = deliver(input).await?;
    still_served(cx, cx.session()).await.showing(&reply)
}

/// Sends input that need not be answered, and judges only how HTTP took it.
pub(super) async fn deliver(input: Call) -> Result<Reply, Stop> {
    let reply = input.broken().unanswered_is_fine().send().head().await;
    reply.expect(reply.timed_out.is_none() || reply.status().is_some(), "an HTTP response")?;
    no_server_error(&reply).map(|()| reply)
}

/// Sends each request in turn, and waits for its answer.
pub(super) async fn answers(cx: &Cx, requests: Inputs) -> Verdict {
    for request in requests(cx.session()).into_iter().map(Call::broken) {
        let reply = match cx.transport {
            Transport::Http => request.await,
            // On a shared stream, only this lets an error with no id count as the answer.
            _ => request.unanswered_is_fine().send().reply_within(cx.target().limits.timeout).await,
        };
        no_server_error(&reply)?;
        // A server that turns a body down unread may close the connection before its status can be read.
        let was_cut_off = reply.status().is_none() && matches!(reply.exchange.end(), Some(End::Broken(_)));
        let is_large = reply.exchange.bytes.len() > SOCKET_BUFFER;
        reply.expect(!reply.is_silent() || (was_cut_off && is_large), "a result or an error")?;
        still_served(cx, cx.session()).await.showing(&reply)?;
    }
    Ok(())
}

/// Sends cheap requests that are well-formed but may be beyond a parser, so that any refusal passes too.
pub(super) async fn heeds(cx: &Cx, requests: Inputs) -> Verdict {
    // A death by a later request matters more than silence after an earlier one.
    let mut verdict = Ok(());
    for request in requests(cx.session()) {
        let reply = deliver(request).await?;
        still_served(cx, cx.session()).await.showing(&reply)?;
        if verdict.is_ok() && !reply.exchange.is_refused() && !is_answered(cx, &reply).await? {
            verdict = Err(reply.fail_finding("a result or an error", "no answer, though later requests got theirs"));
        }
    }
    verdict
}

/// An id that cannot be matched counts, since a server that fails to parse a request cannot know its id.
async fn is_answered(cx: &Cx, Reply { exchange, .. }: &Reply) -> Result<bool, Stop> {
    let is_answer = |message: &Message| {
        message.is_response() && message.request.as_ref().is_none_or(|request| request.exchange.seq == exchange.seq)
    };
    for _ in 0..OVERTAKERS {
        if cx.session().message_after(exchange.seq, cx.target().limits.grace, is_answer).await.is_some() {
            return Ok(true);
        }
        still_served(cx, cx.session()).await.showing(exchange)?;
    }
    // An HTTP response that is still open may yet bring it.
    let is_open = cx.transport == Transport::Http && exchange.end().is_none();
    let wait = if is_open { cx.target().limits.timeout } else { Duration::ZERO };
    Ok(cx.session().message_after(exchange.seq, wait, is_answer).await.is_some())
}

pub(super) async fn still_served(cx: &Cx, session: &Session) -> Verdict {
    check_session(cx.server(), session, None).await.map_err(Stop::from)
}

/// Makes the slow call, by whose end an earlier one has ended too, and with it any harm that its end can do.
pub(super) async fn outlast(cx: &Cx) -> Verdict {
    still_served(cx, cx.session()).await?;
    let later = cx.session().call_tool(cx.probe("slow")?).await;
    later.expect(!later.is_silent(), "an answer to the next call")
}

pub(super) fn no_server_error(reply: &Reply) -> Verdict {
    match reply.status() {
        Some(429) => Err(Stop::untested("the server's rate limit turned the input away unread")),
        Some(status @ 500..) => Err(reply.fail_finding("no 5xx for a client's mistake", format!("HTTP {status}"))),
        _ => Ok(()),
    }
}

/// A tool call that succeeds, where one is known, and otherwise the cheapest request.
pub(super) async fn quick_call(cx: &Cx) -> Call {
    cx.ok_call().await.map_or_else(|_| cx.session().noop(), |probe| cx.session().call_tool(&probe))
}

/// Each of `texts` as it stands.
pub(super) fn raw(session: &Session, texts: &[&'static str]) -> Vec<Call> {
    texts.iter().map(|text| session.raw(*text)).collect()
}

/// A cheap request for each of `values`, which is the JSON text of `member`.
pub(super) fn with_member(session: &Session, member: &str, values: &[&str]) -> Vec<Call> {
    let with = |text: &&str| {
        let value = serde_json::from_str(text).unwrap_or_default();
        session.noop().edit(|message| message[member] = value)
    };
    values.iter().map(with).collect()
}

/// A cheap request with `value`, which need not be JSON, as a member of `_meta` that no server reads.
pub(super) fn carrying(session: &Session, value: impl AsRef<[u8]>) -> Call {
    spliced(session.noop().meta("invalid.mcpgrill/value", json!(GAP)), value.as_ref())
}

/// `request` with `bytes` in place of its string [`GAP`], quotes and all.
pub(super) fn spliced(request: Call, bytes: &[u8]) -> Call {
    let text = request.to_json().to_string();
    let pieces: Vec<_> = text.split(&format!("\"{GAP}\"")).map(str::as_bytes).collect();
    let body = pieces.join(bytes);
    request.body(body)
}
