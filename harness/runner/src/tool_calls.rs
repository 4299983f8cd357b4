//! Reading from the transcripts which tool calls may have brought an outage.

use std::collections::BTreeSet;

use mcpgrill_core::check::Cx;
use mcpgrill_core::config::Probe;
use mcpgrill_core::session::Session;
use mcpgrill_core::supervisor::{Outage, OutageKind};
use mcpgrill_core::transcript::{Request, Transcript};

/// The ordinary call of each such tool.
pub(crate) fn suspect_calls(cx: &Cx, sessions: &[Session], outage: &Outage) -> Vec<Probe> {
    let mut names = Vec::new();
    for session in sessions {
        session.read(|transcript| match outage.kind {
            // A tool may answer first and crash a moment later.
            OutageKind::Died | OutageKind::Refusing => names.extend(transcript.requests().filter_map(called_tool)),
            OutageKind::Hung => names.extend(transcript.unanswered().filter_map(called_tool)),
            OutageKind::Overflowed => {}
        });
    }
    let ordinary_call = |name: &String| {
        let named = cx.probe("ok").ok().filter(|probe| probe.tool.as_ref() == Some(name));
        named.cloned().or_else(|| Probe::sample(cx.callable_tools().find(|tool| tool.name() == name)?))
    };
    // The first call that went unanswered is the likeliest cause of a hang, which is dear to repeat.
    if outage.kind != OutageKind::Hung {
        names.sort();
    }
    let mut seen = BTreeSet::new();
    names.iter().filter(|name| seen.insert(*name)).filter_map(ordinary_call).collect()
}

/// Whether the first request left unanswered is a sound call to a listed tool, with no cancellation to explain that.
pub(crate) fn stalled_on_a_plain_call(transcript: &Transcript) -> bool {
    transcript.unanswered().next().and_then(called_tool).is_some_and(|name| transcript.surface.tool(&name).is_some())
        && transcript.requests().all(|sent| sent.method() != Some("notifications/cancelled"))
}

/// The tool that a sound call names.
fn called_tool(sent: Request) -> Option<String> {
    let is_sound_call = sent.method() == Some("tools/call") && !sent.exchange.broken;
    sent["params"]["name"].as_str().filter(|_| is_sound_call).map(str::to_owned)
}
