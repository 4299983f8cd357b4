//! Reading from the transcripts which tool calls may have brought an outage.

use std::collections::{BTreeSet, HashSet};

use mcpgrill_core::check::Cx;
use mcpgrill_core::config::Probe;
use mcpgrill_core::session::Session;
use mcpgrill_core::supervisor::{Outage, OutageKind};
use mcpgrill_core::transcript::{Request, Transcript};

/// The ordinary call of each such tool.
pub(crate) fn suspect_calls(cx: &Cx, sessions: &[Session], outage: &Outage) -> Vec<Probe> {
    let mut names = BTreeSet::new();
    for session in sessions {
        session.read(|transcript| match outage.kind {
            // A tool may answer first and crash a moment later.
            OutageKind::Died | OutageKind::Refusing => names.extend(transcript.requests().filter_map(called_tool)),
            OutageKind::Hung => names.extend(unanswered(transcript).filter_map(called_tool)),
            OutageKind::Overflowed => {}
        });
    }
    let ordinary_call = |name: &String| {
        let named = cx.probe("ok").ok().filter(|probe| probe.tool.as_ref() == Some(name));
        named.cloned().or_else(|| Probe::sample(cx.callable_tools().find(|tool| tool.name() == name)?))
    };
    names.iter().filter_map(ordinary_call).collect()
}

/// Whether the first request left unanswered is a sound call to a listed tool, with no cancellation to explain that.
pub(crate) fn stalled_on_a_plain_call(transcript: &Transcript) -> bool {
    unanswered(transcript).next().and_then(called_tool).is_some_and(|name| transcript.surface.tool(&name).is_some())
        && transcript.requests().all(|sent| sent.method() != Some("notifications/cancelled"))
}

fn unanswered(transcript: &Transcript) -> impl Iterator<Item = Request> {
    let answered: HashSet<_> =
        transcript.responses().filter_map(|response| Some(response.request.as_ref()?.exchange.seq)).collect();
    transcript.requests().filter(move |sent| sent.get("id").is_some() && !answered.contains(&sent.exchange.seq))
}

/// The tool that a sound call names.
fn called_tool(sent: Request) -> Option<String> {
    let is_sound_call = sent.method() == Some("tools/call") && !sent.exchange.broken;
    sent["params"]["name"].as_str().filter(|_| is_sound_call).map(str::to_owned)
}
