//! Finding a tool whose ordinary call kills or hangs the server, so that it is blamed, and not each check that calls it.

use std::collections::{BTreeSet, HashSet};

use super::grading::Grading;
use super::health::{SERVER_SURVIVES, Trouble, TroubleKind, heartbeat, probe_health};
use super::schedule::Wave;
use crate::CannotTest;
use crate::check::{Evidence, Stage, Stop, stopped_by};
use crate::session::Pending;
use crate::target::Probe;
use crate::transcript::{Request, Transcript};

/// Each hang costs a time-out, and one that any tool call brings would come with most checks.
const MOST_HANGS_ON_A_CALL: usize = 2;
/// Each costs a restart, and a server may have thousands.
const MOST_FATAL_TOOLS: usize = 8;

impl Grading<'_> {
    /// The ordinary call of each tool that may have brought `trouble`. Where a check runs alone there is none, since
    /// that check may have set the call up to fail.
    pub fn suspect_calls(&self, trouble: &Trouble) -> Vec<Probe> {
        let Some((_, cx)) = self.running.first() else { return Vec::new() };
        if self.suspects().into_iter().any(|check| Wave::of(check) != Wave::Together) {
            return Vec::new();
        }
        let mut names = BTreeSet::new();
        for session in self.open_sessions() {
            session.read(|transcript| match trouble.kind {
                // A tool may answer first and crash a moment later.
                TroubleKind::Died => names.extend(transcript.requests().filter_map(called_tool)),
                TroubleKind::Hung => names.extend(unanswered(transcript).filter_map(called_tool)),
                TroubleKind::Overflowed => {}
            });
        }
        let ordinary_call = |name: &String| {
            let named = cx.probe("ok").ok().filter(|probe| probe.tool.as_ref() == Some(name));
            named.cloned().or_else(|| cx.callable_tools().find(|tool| tool.name() == name)?.sample_call())
        };
        names.iter().filter_map(ordinary_call).collect()
    }

    /// Makes each call by itself, and says whether the server was lost to one. That tool is then called no more.
    pub async fn convict_a_tool(&mut self, calls: Vec<Probe>) -> Result<bool, CannotTest> {
        for call in calls {
            let sent = self.stage.session.call_tool(&call).send();
            let Err(trouble) = outlives(&self.stage, &sent).await else { continue };
            let (tool, kind) = (call.tool.unwrap_or_default(), trouble.kind);
            self.ledger.record_death(&call_to(&tool), trouble, &[Evidence::from(&sent.exchange)]);
            self.habits.fatal_tools.push(tool);
            if kind == TroubleKind::Hung {
                self.count_hang_on_a_call()?;
            }
            if self.habits.fatal_tools.len() >= MOST_FATAL_TOOLS {
                return Err(self.stop_early(&format!("calls to {MOST_FATAL_TOOLS} tools had each stopped the server")));
            }
            return self.restart().await.map(|()| true);
        }
        Ok(false)
    }

    pub fn count_hang_on_a_call(&mut self) -> Result<(), CannotTest> {
        self.habits.hangs_on_a_call += 1;
        if self.habits.hangs_on_a_call < MOST_HANGS_ON_A_CALL {
            return Ok(());
        }
        let ways_out = "--timeout gives it longer, and tools.deny leaves a tool out";
        Err(self.stop_early(&format!("a plain tool call hung the server for the second time ({ways_out})")))
    }

    /// A later revision does not call such a tool, and so cannot show that the server outlives it.
    pub fn note_fatal_tools(&mut self) {
        for tool in &self.habits.fatal_tools {
            self.ledger.tally(SERVER_SURVIVES.id).about(&call_to(tool), Err(Stop::untested(stopped_by(tool))));
        }
    }
}

async fn outlives(Stage { server, session, .. }: &Stage, call: &Pending) -> Result<(), Trouble> {
    let afterwards = async {
        call.reply().await;
        tokio::time::sleep(server.target().limits.grace).await;
        probe_health(server, session, false).await
    };
    tokio::select! {
        health = afterwards => health,
        trouble = heartbeat(server, session) => Err(trouble),
    }
}

/// Whether the first request left unanswered is a sound call to a listed tool, with no cancellation to explain that.
pub(super) fn stalled_on_a_plain_call(transcript: &Transcript) -> bool {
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

fn call_to(tool: &str) -> String {
    format!("a call to {tool}")
}
