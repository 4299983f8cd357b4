//! Finding a tool whose plain call hangs the server, so that it is blamed once and the checks go on without it.

use std::collections::HashSet;

use serde_json::Value;

use super::grading::Grading;
use super::health::{SERVER_SURVIVES, Trouble, TroubleKind, heartbeat, probe_health};
use super::schedule::Wave;
use crate::CannotTest;
use crate::check::{Evidence, Stage, Stop, hung_by};
use crate::session::Session;
use crate::transcript::{Request, Transcript};

/// Each hang costs a time-out, and one that any tool call brings would come with most checks.
const MOST_HANGS_ON_A_CALL: usize = 2;

impl Grading<'_> {
    /// The calls that may have brought `trouble` by themselves, one for each tool. A check that runs alone is passed
    /// over, since what it did before its call may be the cause.
    pub fn stalled_calls(&self, trouble: &Trouble) -> Vec<Value> {
        let is_ordinary = self.suspects().into_iter().all(|check| Wave::of(check) == Wave::Together);
        if trouble.kind != TroubleKind::Hung || !is_ordinary {
            return Vec::new();
        }
        self.stage.session.read(|transcript| {
            let mut names = HashSet::new();
            let calls = unanswered(transcript).filter(|sent| is_plain_call(transcript, sent));
            let firsts = calls.filter(|sent| names.insert(sent["params"]["name"].to_string()));
            firsts.map(|sent| bare_params(&sent)).collect()
        })
    }

    /// Makes each call by itself, and says whether one hung the server. Its tool is then called no more.
    pub async fn convict_a_call(&mut self, calls: Vec<Value>) -> Result<bool, CannotTest> {
        for params in calls {
            let tool = params["name"].as_str().unwrap_or_default().to_owned();
            let Stage { server, session, .. } = &*self.stage;
            let call = session.request("tools/call", params).send();
            let health = tokio::select! {
                health = async { drop(call.reply().await); probe_health(server, session, false).await } => health,
                trouble = heartbeat(server, session) => Err(trouble),
            };
            if let Err(trouble) = health {
                self.ledger.record_death(&call_to(&tool), trouble, &[Evidence::from(&call.exchange)]);
                self.habits.blocking_tools.push(tool);
                self.count_hang_on_a_call()?;
                return self.restart().await.map(|()| true);
            }
        }
        Ok(false)
    }

    pub fn count_hang_on_a_call(&mut self) -> Result<(), CannotTest> {
        self.habits.hangs_on_a_call += 1;
        if self.habits.hangs_on_a_call < MOST_HANGS_ON_A_CALL {
            return Ok(());
        }
        self.open_sessions().iter().for_each(Session::mark_server_lost);
        let cause = "the run stopped when a plain tool call hung the server for the second time";
        Err(CannotTest(format!("{cause} (--timeout gives it longer, and tools.deny leaves a tool out)")))
    }

    /// A revision in which such a tool is not called has not shown that the server outlives it.
    pub fn note_blocking_tools(&mut self) {
        for tool in &self.habits.blocking_tools {
            self.ledger.tally(SERVER_SURVIVES.id).about(&call_to(tool), Err(Stop::untested(hung_by(tool))));
        }
    }
}

/// Whether the first request left unanswered is a plain call, with no cancellation to explain that.
pub(super) fn stalled_on_a_plain_call(transcript: &Transcript) -> bool {
    unanswered(transcript).next().is_some_and(|sent| is_plain_call(transcript, &sent))
        && transcript.requests().all(|sent| sent.method() != Some("notifications/cancelled"))
}

fn unanswered(transcript: &Transcript) -> impl Iterator<Item = Request> {
    let answered: HashSet<_> =
        transcript.responses().filter_map(|response| Some(response.request.as_ref()?.exchange.seq)).collect();
    transcript.requests().filter(move |sent| sent.get("id").is_some() && !answered.contains(&sent.exchange.seq))
}

/// A sound call to a listed tool.
fn is_plain_call(transcript: &Transcript, sent: &Request) -> bool {
    let tool = sent["params"]["name"].as_str().and_then(|name| transcript.surface.tool(name));
    sent.method() == Some("tools/call") && tool.is_some() && !sent.exchange.broken
}

/// The tool and its arguments, without what a check added, such as a progress token.
fn bare_params(call: &Request) -> Value {
    let members = call["params"].as_object().into_iter().flatten();
    members
        .filter(|(key, _)| ["name", "arguments"].contains(&key.as_str()))
        .map(|(k, v)| (k.clone(), v.clone()))
        .collect()
}

fn call_to(tool: &str) -> String {
    format!("a call to {tool}")
}
