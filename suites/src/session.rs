//! The sessions of Streamable HTTP, up to 2025-11-25.

use http::HeaderValue;
use mcpgrill_protocol::headers::SESSION_ID;

use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[ID_VISIBLE_ASCII, ID_UNIQUE, MISSING_ID, ENDED];

const SOURCE: &str = "basic/transports#session-management";

const FURTHER_IDS: usize = 2;
/// Ids that differ only within so short a stretch can be found by trying.
const GUESSABLE_BYTES: usize = 6;

const ID_VISIBLE_ASCII: Check = Check {
    id: "session/id-visible-ascii",
    title: "A session id holds only visible ASCII",
    clauses: &[must(V2025_03_26, SOURCE), dropped(V2026_07_28)],
    sends: "initialize, whose answer may carry an Mcp-Session-Id header.",
    passes: "Every byte of the id lies between 0x21 and 0x7E.",
    fix: "Use a UUID, or encode the id as hex or base64url.",
    run: run!(id_visible_ascii),
    ..STREAMABLE
};

async fn id_visible_ascii(cx: &Cx) -> Verdict {
    let id = session_id(cx.session())?;
    let Some(byte) = id.as_bytes().iter().find(|byte| !byte.is_ascii_graphic()) else { return Ok(()) };
    let failure = Stop::fail("only bytes from 0x21 to 0x7E", format!("the byte {byte:#04X} in the session id"));
    Err(cx.session().greeting().iter().fold(failure, Stop::showing))
}

const ID_UNIQUE: Check = Check {
    id: "session/id-unique-and-secure",
    title: "Session ids are unique and hard to guess",
    clauses: &[should(V2025_03_26, SOURCE), dropped(V2026_07_28)],
    sends: "initialize from several clients.",
    passes: "The ids differ, and by more than a counter or a clock would make them.",
    fix: "Draw each id from a secure random generator, as a version 4 UUID does.",
    run: run!(id_unique),
    ..STREAMABLE
};

async fn id_unique(cx: &Cx) -> Verdict {
    let mut ids = vec![session_id(cx.session())?];
    let mut greeting = None;
    for _ in 0..FURTHER_IDS {
        let session = cx.connect(&cx.options()).await?;
        session.adopt(session.initialize(cx.revision.as_str()).await)?;
        ids.push(session_id(&session)?);
        greeting = session.greeting();
    }
    let found = match ids.windows(2).map(|pair| varying_span(&[pair[0].as_bytes(), pair[1].as_bytes()])).min() {
        Some(0) => "the same id for two sessions",
        Some(..=GUESSABLE_BYTES) => "ids that differ in only a few characters, as a counter's do",
        _ => return Ok(()),
    };
    Err(greeting.iter().fold(Stop::fail("a new random id for each session", found), Stop::showing))
}

/// The length of the longest id, less the start and the end that all share.
pub(crate) fn varying_span(ids: &[&[u8]]) -> usize {
    let longest = ids.iter().map(|id| id.len()).max().unwrap_or(0);
    let shortest = ids.iter().map(|id| id.len()).min().unwrap_or(0);
    let shared = |nth: fn(&[u8], usize) -> Option<&u8>| {
        (0..longest).take_while(|&at| ids.windows(2).all(|pair| nth(pair[0], at) == nth(pair[1], at))).count()
    };
    longest - shortest.min(shared(|id, at| id.get(at)) + shared(|id, at| id.iter().nth_back(at)))
}

const MISSING_ID: Check = Check {
    id: "session/missing-id-400",
    title: "A request that lacks the session id gets HTTP 400",
    clauses: &[should(V2025_03_26, SOURCE), dropped(V2026_07_28)],
    sends: "A request after the handshake, without Mcp-Session-Id.",
    passes: "HTTP 400, or the usual answer from a server that can do without the id.",
    fix: "Answer 400 when the header is absent, and keep 404 for an id that is not known.",
    run: run!(missing_id),
    ..STREAMABLE
};

async fn missing_id(cx: &Cx) -> Verdict {
    session_id(cx.session())?;
    let reply = cx.session().noop().without_header(SESSION_ID).broken().await;
    if reply.is_result() { Ok(()) } else { reply.expect_status(400) }
}

const ENDED: Check = Check {
    id: "session/ended-404",
    title: "The id of an ended session gets HTTP 404",
    clauses: &[must(V2025_03_26, SOURCE), dropped(V2026_07_28)],
    sends: "DELETE for a session, and then a POST and a GET with its id.",
    passes: "HTTP 404 to both, or 405 to the GET where the server has no such stream.",
    fix: "Answer 404, not 400, to an id that is not in the session table: only 404 makes clients start anew.",
    run: run!(ended),
    ..STREAMABLE
};

async fn ended(cx: &Cx) -> Verdict {
    session_id(cx.session())?;
    let session = cx.fresh_session().await?;
    // A session that has not yet taken in its handshake would make this a test of a race.
    session.noop().await;
    let deletion = session.http(Method::DELETE).await;
    match deletion.status() {
        Some(200..=299) => {}
        Some(405) => return Err(Stop::not_applicable("the server does not let clients end sessions")),
        _ => return Err(Stop::untested(format!("DELETE got {deletion}, so no session was seen to end"))),
    }
    let mut post = session.noop().broken().await;
    if post.is_result() {
        // The server may have answered DELETE before it had finished ending the session.
        session.settle().await;
        post = session.noop().broken().await;
    }
    post.expect_status(404).showing(&deletion)?;
    let get = session.http(Method::GET).broken().send().head().await;
    if get.status() == Some(405) { Ok(()) } else { get.expect_status(404).showing(&deletion) }
}

fn session_id(session: &Session) -> Result<HeaderValue, Stop> {
    session.session_id().ok_or_else(|| Stop::not_applicable("the server gives no session id"))
}

#[cfg(test)]
mod tests {
    use super::varying_span;

    #[test]
    fn a_counter_shows_wherever_it_sits_in_the_id() {
        assert_eq!(varying_span(&[b"same", b"same"]), 0);
        assert_eq!(varying_span(&[b"session-9-eu", b"session-10-eu"]), 2);
        assert_eq!(varying_span(&[b"1", b"11"]), 1);
        assert_eq!(varying_span(&[b"0193-5f2c81d7", b"0193-a40be96c"]), 8);
    }
}
