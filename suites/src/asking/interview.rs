//! Finding the calls that make a server ask, once for each revision.

use std::rc::Rc;

use mcpgrill_core::session::client::{accepting, declining};
use mcpgrill_core::surface::Tool;
use mcpgrill_core::target::Probe;

use super::player::Talk;
use super::{Ask, Player};
use crate::prelude::*;

const ASKING_PROBES: [&str; 4] = ["elicits", "samples", "elicits_url", "outside_roots"];
/// How many tools that no probe names are tried.
const MOST_TOOLS: usize = 16;

/// A call that asked for something, and how it went with a client that declares everything and fills in forms.
#[derive(Debug, Clone)]
pub(crate) struct Heard {
    pub probe: Probe,
    pub talk: Talk,
}

/// Draws out all that the server will ask, and leaves the verdict to a monitor. `probe` is the one to suggest.
pub(crate) async fn provoke(cx: &Cx, probe: &str) -> Verdict {
    let heard = interview(cx).await?;
    cx.once("lesser clients", repeat_as_lesser_clients(cx, &heard)).await;
    Err(nothing_from(cx, probe))
}

/// The calls that ask: those of the probes, and then those derived from harmless tools.
pub(crate) async fn interview(cx: &Cx) -> Result<Rc<[Heard]>, Stop> {
    let hear = async {
        let player = Player::capable(cx).await?;
        let mut heard = Vec::new();
        for probe in candidates(cx, &player).await {
            let talk = player.talk(player.call(probe.params()), accepting).await;
            let is_stuck = talk.end.as_ref().is_some_and(Reply::is_silent);
            heard.extend((!talk.questions.is_empty()).then_some(Heard { probe, talk }));
            if is_stuck {
                break;
            }
        }
        Ok(heard.into())
    };
    cx.once("interview", hear).await
}

/// The first call that asked for what is `wanted`. `probe` is the one to suggest.
pub(crate) async fn heard_asking(cx: &Cx, probe: &str, wanted: fn(&Ask) -> bool) -> Result<Heard, Stop> {
    let heard = interview(cx).await?;
    let found = heard.iter().find(|heard| heard.talk.asks().any(|ask| wanted(&ask)));
    found.cloned().ok_or_else(|| nothing_from(cx, probe))
}

/// Why a rule stays untested: the probe is missing, or drew nothing that bears on it.
pub(crate) fn nothing_from(cx: &Cx, probe: &str) -> Stop {
    cx.probe(probe)
        .err()
        .unwrap_or_else(|| Stop::untested(format!("probes.{probe} drew nothing that this rule covers")))
}

async fn candidates(cx: &Cx, player: &Player) -> Vec<Probe> {
    let mut probes: Vec<_> = ASKING_PROBES.iter().filter_map(|name| cx.probe(name).ok()).cloned().collect();
    // After a handshake, a server may offer a capable client more tools.
    let tools = if cx.revision.is_stateless() || !cx.surface().declares("tools") {
        cx.surface().tools.clone()
    } else {
        player.session.list(Listing::TOOLS).await.items().cloned().map(Tool).collect()
    };
    let is_new = |tool: &&Tool| probes.iter().all(|probe| probe.tool.as_deref() != Some(tool.name()));
    let is_free = |tool: &&Tool| tool.is_harmless() || cx.target().tools.allow.matches(tool.name());
    let is_quick = |tool: &&Tool| !tool.seems_slow() && !tool.runs_only_as_task();
    let usable = tools.iter().filter(|tool| cx.may_call(tool)).filter(is_new).filter(is_free).filter(is_quick);
    let derived: Vec<_> = usable.filter_map(Tool::sample_call).take(MOST_TOOLS).collect();
    probes.extend(derived);
    probes
}

/// Repeats each call as clients that lack what it used. A session opens only where some call needs it.
async fn repeat_as_lesser_clients(cx: &Cx, heard: &[Heard]) {
    repeat(cx, heard, json!({}), |_| true).await;
    if cx.revision >= V2025_11_25 {
        let uses_an_extra = |ask: &Ask| ask.offers_tools() || ask.includes_context() || ask.is_url();
        repeat(cx, heard, json!({"sampling": {}, "elicitation": {}}), uses_an_extra).await;
        repeat(cx, heard, json!({"elicitation": {"url": {}}}), |ask| ask.is_form()).await;
    }
}

async fn repeat(cx: &Cx, heard: &[Heard], capabilities: Value, is_lacking: fn(&Ask) -> bool) {
    for heard in heard.iter().filter(|heard| heard.talk.asks().any(|ask| is_lacking(&ask))) {
        let Ok(player) = Player::declaring(cx, capabilities.clone()).await else { return };
        player.talk(player.call(heard.probe.params()), declining).await;
    }
}
