//! Setting a level, and keeping to it.

use mcpgrill_protocol::meta::LOG_LEVEL;

use super::scope::Requests;
use super::{DECLARED, LOG, NO_LOG, repeat_calls, severity};
use crate::calls;
use crate::lists::admitted;
use crate::message_schemas::LOG_LEVELS;
use crate::prelude::*;

const STRICTEST: &str = "emergency";

pub(super) const SET_LEVEL_SERVED: Check = Check {
    id: "logging/set-level-served",
    title: "A server that declares `logging` accepts each level",
    clauses: &[should(V2024_11_05, "server/utilities/logging#setting-log-level"), dropped(V2026_07_28)],
    needs: &[DECLARED, Need::Alone],
    sends: "logging/setLevel with each of the eight levels.",
    passes: "A result for each.",
    fix: "Handle logging/setLevel, and map the levels that your logger lacks to its nearest.",
    run: run!(set_level_served),
    ..CHECK
};

async fn set_level_served(cx: &Cx) -> Verdict {
    for level in LOG_LEVELS.iter().rev() {
        admitted(set_level(cx, level).await)?.expect_result()?;
    }
    Ok(())
}

pub(super) const INVALID_LEVEL: Check = Check {
    id: "logging/invalid-level-error",
    title: "An unknown log level gets -32602",
    clauses: &[should(V2024_11_05, "server/utilities/logging#error-handling")],
    needs: &[DECLARED],
    sends: "A made-up level: in logging/setLevel, or from 2026-07-28 on in a request's `_meta`.",
    passes: "Error -32602.",
    fix: "Check the level against the eight names, and map a failure to parse it to -32602.",
    run: run!(invalid_level),
    ..CHECK
};

async fn invalid_level(cx: &Cx) -> Verdict {
    const MADE_UP: &str = "deafening";
    let listing = cx.surface().listings().next();
    let call = if cx.revision.is_stateless() {
        let method = listing.map_or("server/discover", |listing| listing.method);
        cx.session().request(method, json!({})).meta(LOG_LEVEL, json!(MADE_UP))
    } else {
        set_level(cx, MADE_UP)
    };
    admitted(call.broken().await)?.expect_error(INVALID_PARAMS)
}

pub(super) const RESPECTED: Check = Check {
    id: "logging/level-respected",
    title: "No log message is less severe than the client asked for",
    clauses: &[
        should(V2024_11_05, "schema#setlevelrequest"),
        should(V2026_07_28, "server/utilities/logging#per-request-log-level"),
    ],
    needs: &[DECLARED, Need::Alone],
    sends: "Calls at the level debug and, if they log, again at emergency.",
    passes: "Only messages at the level or above. From 2026-07-28 on they also come before their request's response.",
    fix: "Compare each message's level with the client's before sending it.",
    unseen: NO_LOG,
    run: run!(respected),
    watch: Some(respected_by_each_request),
    ..CHECK
};

async fn respected(cx: &Cx) -> Verdict {
    if logs_at(cx, "debug").await?.is_empty() {
        return Err(calls::lacking(cx, NO_LOG));
    }
    let mut too_slight = slight_log(cx).await?;
    if too_slight.is_some() {
        // That one may have been under way since before the level was set.
        cx.session().settle().await;
        too_slight = slight_log(cx).await?;
    }
    if !cx.revision.is_stateless() {
        set_level(cx, "debug").await;
    }
    too_slight.map_or(Ok(()), |log| Err(less_severe(STRICTEST, &log)))
}

async fn slight_log(cx: &Cx) -> Result<Option<Message>, Stop> {
    let is_slight = |log: &Message| severity(&log["params"]["level"]).is_some() && log["params"]["level"] != STRICTEST;
    Ok(logs_at(cx, STRICTEST).await?.into_iter().find(is_slight))
}

/// What the server logs while the calls are made at `level`.
async fn logs_at(cx: &Cx, level: &str) -> Result<Vec<Message>, Stop> {
    if !cx.revision.is_stateless() {
        set_level(cx, level).await.precondition()?;
    }
    let mark = cx.session().mark();
    repeat_calls(cx, cx.revision.is_stateless().then_some(level)).await;
    cx.session().noop().await;
    let is_log = |message: &&Message| message.method() == Some(LOG);
    Ok(cx.session().read(|transcript| transcript.messages_after(mark).iter().filter(is_log).cloned().collect()))
}

fn respected_by_each_request(transcript: &Transcript, tally: &mut Tally) {
    if !transcript.revision.is_stateless() {
        return;
    }
    let requests = Requests::asking_for_logs(transcript);
    for log in transcript.calls_of(LOG) {
        let Some(severity) = severity(&log["params"]["level"]) else { continue };
        match requests.behind(log).min_by_key(|request| request.severity) {
            Some(request) if severity < request.severity => {
                tally.record(Err(less_severe(LOG_LEVELS[request.severity], log)))
            }
            Some(request) if request.answered < log.frame.seq => {
                tally.record(Err(Stop::fail("logs before the response", "one after it").showing(log)));
            }
            _ => {}
        }
    }
}

fn less_severe(asked: &str, log: &Message) -> Stop {
    Stop::fail(format!("no message below {asked}"), format!("one at {}", log["params"]["level"])).showing(log)
}

fn set_level(cx: &Cx, level: &str) -> Call {
    cx.session().request("logging/setLevel", json!({"level": level}))
}
