//! From a suspicion to a finding: repeat it on a fresh server, shrink it, and confirm what is left.

use std::collections::HashSet;
use std::rc::Rc;
use std::time::{Duration, Instant};

use mcpgrill_core::CannotTest;
use mcpgrill_core::check::Evidence;
use mcpgrill_core::report::Level;
use mcpgrill_protocol::generate::random::fingerprint;
use mcpgrill_protocol::json::any_within;
use serde_json::Value;

use crate::case::bindings::Bindings;
use crate::case::step::{Script, Step, groups};
use crate::execute::run::{Halt, Waits};
use crate::execute::{Executor, State};
use crate::oracle::{Oracle, Signature, Symptom};
use crate::triage::simpler_scripts::simpler_scripts;

/// While shrinking, an answer that takes this long, and ten times the slowest so far, is taken for none.
const BRIEF_TIMEOUT: Duration = Duration::from_millis(300);
/// A server may die a moment after its last answer.
const LATE_DEATH: Duration = Duration::from_millis(20);
const SHOWN_STEPS: usize = 5;
/// A number or length from which on a call may be slow because it was asked for much.
const LARGE: usize = 1000;

/// A failure as the search met it.
pub(crate) struct Suspect {
    pub symptom: Symptom,
    pub level: Level,
    pub evidence: Vec<(u64, Evidence)>,
    /// Scripts that may bring it back, shortest first.
    pub candidates: Vec<Script>,
    pub earlier_writes: Script,
    /// How long the search waited, and the slowest answer that it had had.
    pub timeout: Duration,
    pub slowest: Duration,
}

/// A script, and the failure that it was seen to bring about.
#[derive(Clone)]
pub(crate) struct Reproduction {
    pub script: Script,
    pub symptom: Symptom,
    pub evidence: Vec<Evidence>,
    was_fresh: bool,
}

pub(crate) enum Trial {
    Failed(Box<Reproduction>),
    Passed,
    /// A rate limit turned a step away, so it shows nothing.
    Throttled,
    /// Something else ended it, so it shows nothing.
    Halted(Halt),
}

pub(crate) enum Conclusion {
    Confirmed(Box<Reproduction>),
    /// The answer does come in time, or the failure is one that is known already.
    Dismissed,
    DidNotRecur,
}

pub(crate) struct Investigator<'a> {
    pub executor: &'a mut Executor,
    pub oracle: &'a Oracle,
}

impl Investigator<'_> {
    /// Shrinks until `until`. The confirmation may take one time-out more.
    pub async fn examine(
        &mut self,
        suspect: &Suspect,
        until: Instant,
        is_known: &dyn Fn(&Signature) -> bool,
    ) -> Result<Conclusion, CannotTest> {
        let (signature, timeout) = (&suspect.symptom.signature, self.oracle.target.limits.timeout);
        let brief = (10 * suspect.slowest).max(BRIEF_TIMEOUT).min(timeout);
        let wait = if signature.is_silence() { brief } else { timeout };
        let Some(first) = self.first_reproduction(suspect, wait, until).await? else {
            let was_hasty = signature.is_silence() && suspect.timeout < timeout;
            return Ok(if was_hasty { Conclusion::Dismissed } else { Conclusion::DidNotRecur });
        };
        let signature = first.symptom.signature.clone();
        if is_known(&signature) {
            return Ok(Conclusion::Dismissed);
        }
        let wait = if signature.is_silence() { brief } else { suspect.timeout };
        let (smallest, is_minimal) = self.shrink(first.clone(), wait, until).await?;
        if signature.is_silence() {
            return self.confirm_silence(&first, &smallest, is_minimal).await;
        }
        let confirmed = match smallest.was_fresh {
            true => Some(smallest),
            false => self.reproduce(&smallest.script, State::Fresh, timeout, &|seen| signature.is_like(seen)).await?,
        };
        Ok(Conclusion::Confirmed(Box::new(confirmed.unwrap_or(first))))
    }

    async fn first_reproduction(
        &mut self,
        suspect: &Suspect,
        timeout: Duration,
        until: Instant,
    ) -> Result<Option<Reproduction>, CannotTest> {
        let signature = &suspect.symptom.signature;
        // With a no-op after each step, what looked like a hang may prove to be a death or a dead session.
        let is_it = |seen: &Signature| signature.is_like(seen) || (signature.is_silence() && seen.is_fatal());
        for candidate in &suspect.candidates {
            let time = until.saturating_duration_since(Instant::now()) + self.oracle.target.limits.timeout;
            match tokio::time::timeout(time, self.reproduce(candidate, State::Fresh, timeout, &is_it)).await {
                Ok(Ok(None)) => {}
                Ok(reproduction) => return reproduction,
                Err(_) => break,
            }
        }
        self.executor.state = State::NeedsRestart;
        Ok(None)
    }

    /// Also tells whether nothing simpler was left to try.
    async fn shrink(
        &mut self,
        mut best: Reproduction,
        timeout: Duration,
        until: Instant,
    ) -> Result<(Reproduction, bool), CannotTest> {
        let (oracle, signature) = (self.oracle, best.symptom.signature.clone());
        let print = |script: &Script| fingerprint(&format!("{script:?}"));
        let is_it = |seen: &Signature| signature.is_like(seen);
        if best.script.len() > 1 {
            // Now that the script ends at the failure, playing it traces that step's arguments to their source.
            best = self.reproduce(&best.script, State::Fresh, timeout, &is_it).await?.unwrap_or(best);
        }
        let mut tried = HashSet::from([print(&best.script)]);
        let mut candidates = simpler_scripts(oracle, &best.script);
        while let Some(candidate) = candidates.next() {
            if Instant::now() >= until {
                return Ok((best, false));
            }
            // A restart for each try is worth its cost only where the failure takes several steps.
            let state = if best.script.len() > 1 { State::Fresh } else { State::Used };
            if tried.insert(print(&candidate))
                && let Some(reproduction) = self.reproduce(&candidate, state, timeout, &is_it).await?
            {
                best = reproduction;
                candidates = simpler_scripts(oracle, &best.script);
            }
        }
        Ok((best, true))
    }

    /// Where arguments set the time that a call takes, shrinking ends at those that take just over the brief
    /// time-out. The whole time-out then sees them answered, which tells a slow call from one that hangs.
    async fn confirm_silence(
        &mut self,
        first: &Reproduction,
        smallest: &Reproduction,
        is_minimal: bool,
    ) -> Result<Conclusion, CannotTest> {
        let timeout = self.oracle.target.limits.timeout;
        let may_be_tried = |script: &Script| !asks_for_much(script);
        let shrunk = Some(&smallest.script).filter(|script| is_minimal || may_be_tried(script));
        let unshrunk = Some(&first.script).filter(|script| **script != smallest.script && may_be_tried(script));
        for script in shrunk.into_iter().chain(unshrunk) {
            if let Some(reproduction) = self.reproduce(script, State::Fresh, timeout, &Signature::is_fatal).await? {
                return Ok(Conclusion::Confirmed(Box::new(reproduction)));
            }
        }
        Ok(Conclusion::Dismissed)
    }

    async fn reproduce(
        &mut self,
        script: &[Rc<Step>],
        state: State,
        timeout: Duration,
        is_it: &dyn Fn(&Signature) -> bool,
    ) -> Result<Option<Reproduction>, CannotTest> {
        let Trial::Failed(reproduction) = self.trial(script, state, timeout, is_it).await? else { return Ok(None) };
        Ok(Some(*reproduction))
    }

    /// Plays `script` on a server in no worse a `state`, up to the first failure that `is_it`.
    pub async fn trial(
        &mut self,
        script: &[Rc<Step>],
        state: State,
        timeout: Duration,
        is_it: &dyn Fn(&Signature) -> bool,
    ) -> Result<Trial, CannotTest> {
        self.executor.restore(state).await?;
        let was_fresh = self.executor.state == State::Fresh;
        let (mut bindings, mut evidence, mut sent) = (Bindings::new(script), Vec::new(), 0);
        let mut was_throttled = false;
        // The empty group at the end only asks whether the server outlived the rest.
        for group in groups(script).chain([&script[..0]]) {
            let waits = Waits { timeout, until: Instant::now() + 2 * timeout, checks_health: true };
            let observed = if group.is_empty() {
                tokio::time::sleep(if was_fresh { LATE_DEATH } else { Duration::ZERO }).await;
                self.executor.check_afterwards(self.oracle, script, waits).await
            } else {
                self.executor.run(self.oracle, &bindings.with_captures(group), waits).await
            };
            sent += group.len();
            for answer in &observed.answers {
                evidence.push(Evidence::from(&answer.reply));
                bindings.note(answer.step.number, answer.reply.result());
            }
            evidence.drain(..evidence.len().saturating_sub(SHOWN_STEPS));
            if let Some(symptom) = observed.symptoms.into_iter().find(|symptom| is_it(&symptom.signature)) {
                return Ok(Trial::Failed(Box::new(Reproduction {
                    script: bindings.settled(sent),
                    symptom,
                    evidence,
                    was_fresh,
                })));
            } else if let Some(halt) = observed.halt {
                return Ok(Trial::Halted(halt));
            }
            was_throttled |= observed.answers.iter().any(|answer| answer.reply.is_throttled());
        }
        Ok(if was_throttled { Trial::Throttled } else { Trial::Passed })
    }
}

impl Suspect {
    pub fn gates(&self) -> bool {
        Level::GATING_BY_DEFAULT.contains(&self.level)
    }

    /// What the search saw, for when it could not be repeated.
    pub fn as_seen(&self) -> Reproduction {
        let script = self
            .candidates
            .iter()
            .find(|candidate| !self.symptom.signature.is_fatal() || candidate.len() >= self.evidence.len());
        let script = script.cloned().unwrap_or_default();
        let sent = self.evidence.iter().filter(|(number, _)| script.iter().any(|step| step.number == *number));
        let mut evidence: Vec<_> = sent.map(|(_, evidence)| evidence.clone()).collect();
        evidence.drain(..evidence.len().saturating_sub(SHOWN_STEPS));
        Reproduction { script, symptom: self.symptom.clone(), evidence, was_fresh: false }
    }

    /// Whether what the search saw is a failure as it stands. A wait that was cut short or asked for is not.
    pub fn stands(&self, timeout: Duration) -> bool {
        !self.symptom.signature.is_silence() || (self.timeout >= timeout && !asks_for_much(&self.as_seen().script))
    }
}

fn asks_for_much(script: &Script) -> bool {
    let is_large = |value: &Value| match value {
        Value::String(text) => text.len() >= LARGE,
        Value::Array(items) => items.len() >= LARGE / 10,
        _ => value.as_f64().is_some_and(|number| number.abs() >= LARGE as f64),
    };
    script.iter().any(|step| any_within(&step.arguments, &is_large))
}
