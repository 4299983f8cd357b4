//! Log messages, and the level that a client asks for.

mod levels;
mod scope;

use mcpgrill_protocol::meta::LOG_LEVEL;
use mcpgrill_protocol::surface::declares;

use crate::calls;
use crate::message_schemas::{LOG_LEVELS, LOG_MESSAGE_PARAMS};
use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[
    CAPABILITY_DECLARED,
    MESSAGE_SHAPE,
    levels::SET_LEVEL_SERVED,
    levels::INVALID_LEVEL,
    scope::ONLY_WHEN_REQUESTED,
    levels::RESPECTED,
    scope::OWN_STREAM_ONLY,
];

const LOG: &str = "notifications/message";
const DECLARED: Need = Need::Capability("logging");
const NO_LOG: &str = "no log message came: name a call that logs in probes.ok";
/// How many of the calls that succeed are repeated at each level.
const MOST_REPEATED: usize = 6;

const CAPABILITY_DECLARED: Check = Check {
    id: "logging/capability-declared",
    title: "A server that sends log messages declares `logging`",
    clauses: &[must(V2024_11_05, "server/utilities/logging#capabilities")],
    sends: "Calls to harmless or allowed tools. It watches every log message; stderr does not count.",
    passes: "The capability is declared.",
    fix: "Add `\"logging\": {}` to the server's capabilities, or write to stderr.",
    unseen: NO_LOG,
    run: run!(provoke),
    watch: Some(capability_declared),
    ..CHECK
};

async fn provoke(cx: &Cx) -> Verdict {
    if cx.revision.is_stateless() {
        repeat_calls(cx, Some("debug")).await;
    }
    calls::sampled(cx).await;
    if cx.surface().declares("logging") { Ok(()) } else { Err(calls::lacking(cx, NO_LOG)) }
}

fn capability_declared(transcript: &Transcript, tally: &mut Tally) {
    let capabilities = &transcript.server_capabilities;
    for log in transcript.calls_of(LOG).filter(|_| capabilities.is_object()) {
        let found = || "it is not declared, yet a log message came".to_owned();
        tally.expect(log, declares(capabilities, "logging"), "`logging` among the server's capabilities", found);
    }
}

const MESSAGE_SHAPE: Check = Check {
    id: "logging/message-shape",
    title: "A log message has one of the eight levels, and `data`",
    clauses: &[must(V2024_11_05, "server/utilities/logging#log-message-notifications")],
    needs: &[DECLARED],
    sends: "Nothing: it watches every log message.",
    passes: "`level` is a syslog level in lower case. `data` may be any JSON value.",
    fix: "Map the logger's own levels, such as `warn` and `trace`, to those eight, and put the text in `data`.",
    unseen: NO_LOG,
    watch: Some(message_shape),
    ..CHECK
};

fn message_shape(transcript: &Transcript, tally: &mut Tally) {
    for log in transcript.calls_of(LOG) {
        tally.record(LOG_MESSAGE_PARAMS.judge(transcript.revision, &log["params"]).showing(log));
    }
}

/// Makes the calls that succeed again, each asking for logs at `level` if one is given.
async fn repeat_calls(cx: &Cx, level: Option<&str>) {
    for call in calls::succeeding(cx).await.iter().take(MOST_REPEATED) {
        level.iter().fold(cx.session().call_tool(call), |call, level| call.meta(LOG_LEVEL, json!(level))).await;
    }
}

/// Higher is more severe.
fn severity(level: &Value) -> Option<usize> {
    LOG_LEVELS.iter().position(|known| level == known)
}
