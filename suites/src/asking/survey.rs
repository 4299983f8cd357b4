//! Finding the calls that make a server ask, once for each revision.

use std::rc::Rc;

use mcpgrill_protocol::client::{accepting, declining};
use mcpgrill_protocol::surface::Tool;

use super::scripted_client::Conversation;
use super::{Ask, ScriptedClient};
use crate::prelude::*;

const ASKING_PROBES: [&str; 4] = ["elicits", "samples", "elicits_url", "outside_roots"];
/// How many tools that no probe names are tried.
const MOST_TOOLS: usize = 16;

/// A call that asked for something, and how it went with a client that declares everything and fills in forms.
#[derive(Debug, Clone)]
pub(crate) struct AskingCall {
    pub probe: Probe,
    pub talk: Conversation,
}

/// Draws out all that the server will ask, and leaves the verdict to a monitor. `probe` is the one to suggest.
pub(crate) async fn provoke(cx: &Cx, probe: &str) -> Verdict {
    let heard = survey_asking(cx).await?;
    cx.once("lesser clients", repeat_as_lesser_clients(cx, &heard)).await;
    Err(nothing_from(cx, probe))
}

/// The calls that ask: those of the probes, and then those derived from harmless tools.
pub(crate) async fn survey_asking(cx: &Cx) -> Result<Rc<[AskingCall]>, Stop> {
    let hear = async {
        let scripted = ScriptedClient::capable(cx).await?;
        let mut heard = Vec::new();
        for probe in candidates(cx, &scripted).await {
            let talk = scripted.talk(scripted.call(probe.params()), accepting).await;
            let is_stuck = talk.end.as_ref().is_some_and(Reply::is_silent);
            heard.extend((!talk.questions.is_empty()).then_some(AskingCall { probe, talk }));
            if is_stuck {
                break;
            }
        }
        Ok(heard.into())
    };
    cx.once("survey_asking", hear).await
}

/// The first call that asked for what is `wanted`. `probe` is the one to suggest.
pub(crate) async fn heard_asking(cx: &Cx, probe: &str, wanted: fn(&Ask) -> bool) -> Result<AskingCall, Stop> {
    let heard = survey_asking(cx).await?;
    let found = heard.iter().find(|heard| heard.talk.asks().any(|ask| wanted(&ask)));
    found.cloned().ok_or_else(|| nothing_from(cx, probe))
}

/// Why a rule stays untested: the probe is missing, or got nothing that bears on it.
pub(crate) fn nothing_from(cx: &Cx, probe: &str) -> Stop {
    cx.probe(probe).err().unwrap_or_else(|| Stop::untested(format!("probes.{probe} got nothing that this rule covers")))
}

async fn candidates(cx: &Cx, scripted: &ScriptedClient) -> Vec<Probe> {
    let mut probes: Vec<_> = ASKING_PROBES.iter().filter_map(|name| cx.probe(name).ok()).cloned().collect();
    // After a handshake, a server may offer a capable client more tools.
    let tools = if cx.revision.is_stateless() || !cx.surface().declares("tools") {
        cx.surface().tools.clone()
    } else {
        scripted.session.list(Listing::TOOLS).await.items().cloned().map(Tool).collect()
    };
    let is_new = |tool: &&Tool| probes.iter().all(|probe| probe.tool.as_deref() != Some(tool.name()));
    let policy = cx.target().tool_policy(&tools);
    let usable =
        policy.quick_tools(&tools).filter(is_new).filter(|tool| !tool.seems_slow() && !cx.is_fatal(tool.name()));
    let derived: Vec<_> = usable.take(4 * MOST_TOOLS).filter_map(Probe::sample).take(MOST_TOOLS).collect();
    probes.extend(derived);
    probes
}

/// Repeats each call as clients that lack what it used. A session opens only where some call needs it.
async fn repeat_as_lesser_clients(cx: &Cx, heard: &[AskingCall]) {
    repeat(cx, heard, json!({}), |_| true).await;
    if cx.revision >= V2025_11_25 {
        let uses_an_extra = |ask: &Ask| ask.offers_tools() || ask.includes_context() || ask.is_url();
        repeat(cx, heard, json!({"sampling": {}, "elicitation": {}}), uses_an_extra).await;
        repeat(cx, heard, json!({"elicitation": {"url": {}}}), |ask| ask.is_form()).await;
    }
}

async fn repeat(cx: &Cx, heard: &[AskingCall], capabilities: Value, is_lacking: fn(&Ask) -> bool) {
    for heard in heard.iter().filter(|heard| heard.talk.asks().any(|ask| is_lacking(&ask))) {
        let Ok(scripted) = ScriptedClient::declaring(cx, capabilities.clone()).await else { return };
        scripted.talk(scripted.call(heard.probe.params()), declining).await;
    }
}
