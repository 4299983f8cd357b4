//! Progress notifications, and the tokens that tie them to requests.

use std::collections::HashMap;

use mcpgrill_core::transcript::Seq;
use mcpgrill_protocol::meta::PROGRESS_TOKEN;

use crate::jsonrpc::{is_replayed, is_string_or_integer};
use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[KNOWN_TOKEN_ONLY, INCREASES, STOPS_AT_COMPLETION, OWN_TOKENS_VALID];

const PROGRESS: &str = "notifications/progress";
const NO_PROGRESS: &str = "the server reported no progress, as it may; name a call that does as probes.slow";

const KNOWN_TOKEN_ONLY: Check = Check {
    id: "progress/known-token-only",
    title: "Progress names a token that a request gave",
    clauses: &[must(V2024_11_05, "basic/patterns/progress#behavior-requirements")],
    sends: "The slow probe, or else a quick call: with a string token, with an integer token and with none.",
    passes: "Each progress notification repeats a token with its value and type.",
    fix: "Report progress only when `_meta.progressToken` is there, and copy it unchanged.",
    run: run!(ask_for_progress),
    watch: Some(known_token_only),
    ..CHECK
};

/// Provokes progress, which the monitors then judge.
async fn ask_for_progress(cx: &Cx) -> Verdict {
    let probe = match cx.probe("slow") {
        Ok(slow) => slow.clone(),
        Err(_) => cx.ok_call().await.map_err(|_| Stop::untested(NO_PROGRESS))?,
    };
    let call = || cx.session().call_tool(&probe);
    let calls = [call().with_progress(), call().meta(PROGRESS_TOKEN, cx.session().next_id()), call()];
    join_all(calls.map(IntoFuture::into_future)).await;
    Err(Stop::untested(NO_PROGRESS))
}

fn known_token_only(transcript: &Transcript, tally: &mut Tally) {
    // A token in broken input may have been read in any way.
    let first_odd = transcript.requests().find(|sent| sent.exchange.broken && !sent.meta(PROGRESS_TOKEN).is_null());
    for (report, request) in reports(transcript) {
        if request.is_some() || first_odd.as_ref().is_none_or(|odd| report.frame.seq < odd.exchange.seq) {
            let found = || "a token that no request gave".to_owned();
            tally.expect(report, request.is_some(), "the token of a request", found);
        }
    }
}

const INCREASES: Check = Check {
    id: "progress/increases",
    title: "Progress rises with each notification",
    clauses: &[must(V2024_11_05, "basic/patterns/progress#progress-flow")],
    sends: "Nothing: it watches the progress of each request, within one stream.",
    passes: "Each value is above the last. Fractions, a missing total and values above the total pass.",
    fix: "Skip a report whose value has not risen, and do not start again from zero for a new phase.",
    unseen: "no request got two progress notifications; name a call that does as probes.slow",
    watch: Some(increases),
    ..CHECK
};

fn increases(transcript: &Transcript, tally: &mut Tally) {
    let mut latest = HashMap::new();
    for (report, request) in reports(transcript).into_iter().filter(|(report, _)| !is_replayed(report)) {
        let (Some(request), Some(value)) = (request, report["params"]["progress"].as_f64()) else { continue };
        if let Some(last) = latest.insert((request.exchange.seq, stream_of(report)), value) {
            let verdict = ensure(value > last, "a value above the last", format!("{value} after {last}"));
            tally.record(verdict.showing(&request.exchange).showing(report));
        }
    }
}

const STOPS_AT_COMPLETION: Check = Check {
    id: "progress/stops-at-completion",
    title: "No progress follows a request's response",
    clauses: &[must(V2024_11_05, "basic/patterns/progress#implementation-notes")],
    sends: "Nothing: it watches the order of progress and responses within one stream.",
    passes: "All progress comes before the response. A task may go on reporting after it was created.",
    fix: "Await each progress notification, and stop any reporting timer before returning the result.",
    unseen: NO_PROGRESS,
    watch: Some(stops_at_completion),
    ..CHECK
};

fn stops_at_completion(transcript: &Transcript, tally: &mut Tally) {
    let answered = transcript.responses().filter_map(|answer| Some((answer.request.as_ref()?.exchange.seq, answer)));
    let responses: HashMap<_, _> = answered.collect();
    for (report, request) in reports(transcript).into_iter().filter(|(report, _)| !is_replayed(report)) {
        let Some(&response) = request.and_then(|request| responses.get(&request.exchange.seq)) else { continue };
        let is_task = response["result"].get("task").is_some() || response["result"]["resultType"] == "task";
        if !is_task && stream_of(response) == stream_of(report) {
            let verdict = ensure(report.frame.seq <= response.frame.seq, "no progress after the response", "progress");
            tally.record(verdict.showing(response).showing(report));
        }
    }
}

const OWN_TOKENS_VALID: Check = Check {
    id: "progress/own-tokens-valid",
    title: "The server's own progress tokens are strings or integers, and distinct while in use",
    clauses: &[must(V2024_11_05, "basic/utilities/progress#progress-flow"), dropped(V2026_07_28)],
    sends: "Nothing: it watches `_meta.progressToken` in the server's requests.",
    passes: "A string or an integer that no other unanswered request has.",
    fix: "Use the request's own id as its token.",
    unseen: "the server asked for no progress; name a call that does as probes.samples",
    watch: Some(own_tokens_valid),
    ..CHECK
};

fn own_tokens_valid(transcript: &Transcript, tally: &mut Tally) {
    let mut holders: HashMap<String, &Message> = HashMap::new();
    for request in transcript.messages.iter().filter(|message| message.is_request() && !is_replayed(message)) {
        let Some(token) = request["params"]["_meta"].get(PROGRESS_TOKEN) else { continue };
        tally.expect(request, is_string_or_integer(token), "a string or integer token", || token.to_string());
        if let Some(earlier) = holders.insert(token.to_string(), request) {
            let is_free = earlier["id"] == request["id"] || has_ended(transcript, earlier, request.frame.seq);
            tally.expect(request, is_free, "a token of its own", || "that of an unanswered request".to_owned());
        }
    }
}

/// Whether one of the server's requests was answered or cancelled before `moment`.
fn has_ended(transcript: &Transcript, request: &Message, moment: Seq) -> bool {
    let id = &request["id"];
    let mut sent = transcript.exchanges.iter().filter(|sent| sent.seq < moment);
    let mut cancellations = transcript.calls_of("notifications/cancelled");
    sent.any(|sent| sent.json["id"] == *id && sent.json.get("method").is_none())
        || cancellations.any(|cancellation| cancellation["params"]["requestId"] == *id)
}

/// Each progress notification, with the latest request before it that gave its token.
fn reports(transcript: &Transcript) -> Vec<(&Message, Option<Request>)> {
    let mut givers: HashMap<String, Vec<Request>> = HashMap::new();
    for request in transcript.requests().filter(|request| !request.meta(PROGRESS_TOKEN).is_null()) {
        givers.entry(request.meta(PROGRESS_TOKEN).to_string()).or_default().push(request);
    }
    let giver = |report: &Message| {
        let candidates = givers.get(&report["params"][PROGRESS_TOKEN].to_string())?;
        candidates.iter().rfind(|request| request.exchange.seq < report.frame.seq).cloned()
    };
    transcript.calls_of(PROGRESS).map(|report| (report, giver(report))).collect()
}

pub(crate) fn stream_of(message: &Message) -> Option<Seq> {
    message.frame.stream.as_ref().map(|stream| stream.seq)
}
