//! From 2026-07-28 on, a log message belongs to one request that asked for it.

use std::collections::HashMap;

use mcpgrill_core::transcript::Seq;
use mcpgrill_protocol::meta::{LOG_LEVEL, SUBSCRIPTION_ID};

use super::{DECLARED, LOG, NO_LOG, repeat_calls, severity};
use crate::calls;
use crate::calls::NO_CALL;
use crate::content::finished;
use crate::prelude::*;

const CLAUSES: &[Clause] = &[must(V2026_07_28, "server/utilities/logging#per-request-log-level")];

pub(super) const ONLY_WHEN_REQUESTED: Check = Check {
    id: "logging/only-when-requested",
    title: "A request without `logLevel` gets no log message",
    clauses: CLAUSES,
    needs: &[Need::Alone],
    sends: "Calls without `logLevel`, while no other request asks for logs. It watches every log message too.",
    passes: "No log message comes unless a request that asked for logs is under way.",
    fix: "Read the level from each request's `_meta`, and send nothing where there is none.",
    unseen: NO_CALL,
    run: run!(call_without_level),
    watch: Some(only_when_requested),
    ..CHECK
};

async fn call_without_level(cx: &Cx) -> Verdict {
    repeat_calls(cx, None).await;
    Err(calls::lacking(cx, NO_CALL))
}

fn only_when_requested(transcript: &Transcript, tally: &mut Tally) {
    let requests = Requests::asking_for_logs(transcript);
    for log in logs(transcript) {
        tally.expect(log, requests.overlap(log), "no log message", || "one that no request asked for".to_owned());
    }
    if finished(transcript, "tools/call").any(|(_, result)| result["isError"] != true) {
        tally.record(Ok(()));
    }
}

pub(super) const OWN_STREAM_ONLY: Check = Check {
    id: "logging/own-stream-only",
    title: "A log message travels on the stream of the request that asked for it",
    clauses: CLAUSES,
    needs: &[DECLARED],
    sends: "Calls with `logLevel`, while the call of `probes.slow`, if there is one, holds another stream open.",
    passes: "Each log message is on the stream of a request with `logLevel`.",
    fix: "Send logs through the request's own context, not to whichever stream is open.",
    unseen: NO_LOG,
    run: run!(log_beside_another_stream),
    watch: Some(own_stream_only),
    ..STREAMABLE
};

async fn log_beside_another_stream(cx: &Cx) -> Verdict {
    calls::sampled(cx).await;
    let slow = cx.probe("slow").ok().map(|probe| cx.session().call_tool(probe).send());
    cx.session().noop().await;
    repeat_calls(cx, Some("debug")).await;
    if let Some(slow) = slow {
        slow.reply().await;
    }
    Err(calls::lacking(cx, NO_LOG))
}

fn own_stream_only(transcript: &Transcript, tally: &mut Tally) {
    let requests = Requests::asking_for_logs(transcript);
    // Where a server logs unasked, a message on a plain request's stream is that request's own.
    if logs(transcript).all(|log| requests.overlap(log)) {
        for log in logs(transcript) {
            let is_own = requests.behind(log).next().is_some();
            tally.expect(log, is_own, "logs on the stream that asked for them", || "one on another stream".to_owned());
        }
    }
}

/// Log messages, but for those on a subscription, which break subscriptions/no-request-scoped-traffic.
fn logs(transcript: &Transcript) -> impl Iterator<Item = &Message> {
    transcript.calls_of(LOG).filter(|log| {
        let is_listened =
            log.frame.stream.as_ref().is_some_and(|stream| stream.json["method"] == "subscriptions/listen");
        !is_listened && log["params"]["_meta"][SUBSCRIPTION_ID].is_null()
    })
}

/// The requests of a transcript that carry `logLevel`.
pub(super) struct Requests(Vec<Asking>);

pub(super) struct Asking {
    sent: Seq,
    /// The end of time, if no answer came.
    pub answered: Seq,
    pub severity: usize,
}

impl Requests {
    pub fn asking_for_logs(transcript: &Transcript) -> Self {
        let answered =
            transcript.responses().filter_map(|sent| Some((sent.request.as_ref()?.exchange.seq, sent.frame.seq)));
        let answered: HashMap<_, _> = answered.collect();
        let asking = transcript.requests().filter(|request| !request.meta(LOG_LEVEL).is_null()).map(|request| Asking {
            sent: request.exchange.seq,
            answered: answered.get(&request.exchange.seq).copied().unwrap_or(Seq::MAX),
            severity: severity(request.meta(LOG_LEVEL)).unwrap_or(0),
        });
        Self(asking.collect())
    }

    /// Those that `log` may belong to: the one whose stream it is on, or on stdio any that is under way.
    pub fn behind(&self, log: &Message) -> impl Iterator<Item = &Asking> {
        self.0.iter().filter(|request| match &log.frame.stream {
            Some(stream) => request.sent == stream.seq,
            None => (request.sent..request.answered).contains(&log.frame.seq),
        })
    }

    /// Whether any was under way when `log` may have been written. Streams have no order among them.
    fn overlap(&self, log: &Message) -> bool {
        let since = log.frame.stream.as_ref().map_or(log.frame.seq, |stream| stream.seq);
        self.0.iter().any(|request| request.sent < log.frame.seq && since < request.answered)
    }
}
