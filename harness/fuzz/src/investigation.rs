//! From a suspicion to a finding: repeat it on a fresh server, shrink it, and confirm what is left.

use std::collections::HashSet;
use std::rc::Rc;
use std::time::{Duration, Instant};

use mcpgrill_core::CannotTest;
use mcpgrill_core::check::Evidence;
use mcpgrill_core::report::Level;
use proptest::strategy::ValueTree;
use serde_json::Value;

use crate::dice::fingerprint;
use crate::harmless::any_within;
use crate::judge::{Ailment, Judge, Symptom};
use crate::ledger::Ledger;
use crate::play::{Halt, Pace};
use crate::rig::{Rig, State};

use crate::shrink::Shrinker;
use crate::simpler_scripts::simpler_scripts;
use crate::step::{Script, Step, groups};

/// While shrinking, an answer that takes this long, and ten times the slowest so far, is taken for none.
const BRIEF_PATIENCE: Duration = Duration::from_millis(300);
/// A server may die a moment after its last answer.
const AFTERMATH: Duration = Duration::from_millis(20);
const SHOWN_STEPS: usize = 5;
/// A number or length from which on a call may be slow because it was asked for much.
const LARGE: usize = 1000;

/// A failure as the search met it.
pub(crate) struct Suspect {
    pub symptom: Symptom,
    pub level: Level,
    pub evidence: Vec<(u64, Evidence)>,
    /// Scripts that may bring it back, shortest first.
    pub leads: Vec<Script>,
    pub earlier_writes: Script,
    /// How long the search waited, and the slowest answer that it had had.
    pub patience: Duration,
    pub slowest: Duration,
}

/// A script, and the failure that it was seen to bring about.
#[derive(Clone)]
pub(crate) struct Sighting {
    pub script: Script,
    pub symptom: Symptom,
    pub evidence: Vec<Evidence>,
    was_fresh: bool,
}

pub(crate) enum Trial {
    Failed(Box<Sighting>),
    Passed,
    /// Something else ended it, so it shows nothing.
    Halted(Halt),
}

pub(crate) enum Conclusion {
    Confirmed(Box<Sighting>),
    /// The answer does come in time, or the failure is one that is known already.
    Dismissed,
    DidNotRecur,
}

pub(crate) struct Investigator<'a> {
    pub rig: &'a mut Rig,
    pub judge: &'a Judge,
}

impl Investigator<'_> {
    /// Shrinks until `until`. The confirmation may take one time-out more.
    pub async fn examine(
        &mut self,
        suspect: &Suspect,
        until: Instant,
        is_known: &dyn Fn(&Ailment) -> bool,
    ) -> Result<Conclusion, CannotTest> {
        let (ailment, timeout) = (&suspect.symptom.ailment, self.judge.target.limits.timeout);
        let brief = (10 * suspect.slowest).max(BRIEF_PATIENCE).min(timeout);
        let patience = if ailment.is_silence() { brief } else { timeout };
        let Some(first) = self.first_sighting(suspect, patience, until).await? else {
            let was_hasty = ailment.is_silence() && suspect.patience < timeout;
            return Ok(if was_hasty { Conclusion::Dismissed } else { Conclusion::DidNotRecur });
        };
        let ailment = first.symptom.ailment.clone();
        if is_known(&ailment) {
            return Ok(Conclusion::Dismissed);
        }
        let patience = if ailment.is_silence() { brief } else { suspect.patience };
        let (smallest, is_minimal) = self.shrink(first.clone(), patience, until).await?;
        if ailment.is_silence() {
            return self.confirm_silence(&first, &smallest, is_minimal).await;
        }
        let confirmed = match smallest.was_fresh {
            true => Some(smallest),
            false => self.sighting(&smallest.script, State::Fresh, timeout, &|seen| ailment.is_like(seen)).await?,
        };
        Ok(Conclusion::Confirmed(Box::new(confirmed.unwrap_or(first))))
    }

    async fn first_sighting(
        &mut self,
        suspect: &Suspect,
        patience: Duration,
        until: Instant,
    ) -> Result<Option<Sighting>, CannotTest> {
        let ailment = &suspect.symptom.ailment;
        // With a fence after each step, what looked like a hang may prove to be a death or a dead session.
        let is_it = |seen: &Ailment| ailment.is_like(seen) || (ailment.is_silence() && seen.is_fatal());
        for lead in &suspect.leads {
            let time = until.saturating_duration_since(Instant::now()) + self.judge.target.limits.timeout;
            match tokio::time::timeout(time, self.sighting(lead, State::Fresh, patience, &is_it)).await {
                Ok(Ok(None)) => {}
                Ok(sighting) => return sighting,
                Err(_) => break,
            }
        }
        self.rig.state = State::Spoilt;
        Ok(None)
    }

    /// Also tells whether nothing simpler was left to try.
    async fn shrink(
        &mut self,
        mut best: Sighting,
        patience: Duration,
        until: Instant,
    ) -> Result<(Sighting, bool), CannotTest> {
        let (judge, ailment) = (self.judge, best.symptom.ailment.clone());
        let print = |script: &Script| fingerprint(&format!("{script:?}"));
        let is_it = |seen: &Ailment| ailment.is_like(seen);
        if best.script.len() > 1 {
            // Now that the script ends at the failure, playing it traces that step's arguments to their source.
            best = self.sighting(&best.script, State::Fresh, patience, &is_it).await?.unwrap_or(best);
        }
        let mut tried = HashSet::from([print(&best.script)]);
        let from = |script: &Script| Shrinker::new(script.clone(), move |script| simpler_scripts(judge, script));
        let mut shrinker = from(&best.script);
        let mut has_candidate = shrinker.simplify();
        while has_candidate && Instant::now() < until {
            let candidate = shrinker.current();
            // A restart for each try is worth its cost only where the failure takes several steps.
            let state = if best.script.len() > 1 { State::Fresh } else { State::Used };
            let sighting = match tried.insert(print(&candidate)) {
                true => self.sighting(&candidate, state, patience, &is_it).await?,
                false => None,
            };
            has_candidate = match sighting {
                Some(sighting) => {
                    (shrinker, best) = (from(&sighting.script), sighting);
                    shrinker.simplify()
                }
                None => shrinker.complicate(),
            };
        }
        Ok((best, !has_candidate))
    }

    /// Where arguments set the time that a call takes, shrinking ends at those that take just over the brief
    /// patience. The whole time-out then sees them answered, which tells a slow call from one that hangs.
    async fn confirm_silence(
        &mut self,
        first: &Sighting,
        smallest: &Sighting,
        is_minimal: bool,
    ) -> Result<Conclusion, CannotTest> {
        let timeout = self.judge.target.limits.timeout;
        let may_be_tried = |script: &Script| !asks_for_much(script);
        let shrunk = Some(&smallest.script).filter(|script| is_minimal || may_be_tried(script));
        let unshrunk = Some(&first.script).filter(|script| **script != smallest.script && may_be_tried(script));
        for script in shrunk.into_iter().chain(unshrunk) {
            if let Some(sighting) = self.sighting(script, State::Fresh, timeout, &Ailment::is_fatal).await? {
                return Ok(Conclusion::Confirmed(Box::new(sighting)));
            }
        }
        Ok(Conclusion::Dismissed)
    }

    async fn sighting(
        &mut self,
        script: &[Rc<Step>],
        state: State,
        patience: Duration,
        is_it: &dyn Fn(&Ailment) -> bool,
    ) -> Result<Option<Sighting>, CannotTest> {
        Ok(if let Trial::Failed(sighting) = self.trial(script, state, patience, is_it).await? {
            Some(*sighting)
        } else {
            None
        })
    }

    /// Plays `script` on a server in no worse a `state`, up to the first failure that `is_it`.
    pub async fn trial(
        &mut self,
        script: &[Rc<Step>],
        state: State,
        patience: Duration,
        is_it: &dyn Fn(&Ailment) -> bool,
    ) -> Result<Trial, CannotTest> {
        self.rig.restore(state).await?;
        let was_fresh = self.rig.state == State::Fresh;
        let (mut ledger, mut evidence, mut sent) = (Ledger::new(script), Vec::new(), 0);
        // The empty group at the end only asks whether the server outlived the rest.
        for group in groups(script).chain([&script[..0]]) {
            let pace = Pace { patience, until: Instant::now() + 2 * patience, fences: true };
            let played = if group.is_empty() {
                tokio::time::sleep(if was_fresh { AFTERMATH } else { Duration::ZERO }).await;
                self.rig.aftermath(self.judge, script, pace).await
            } else {
                self.rig.play(self.judge, &ledger.repaid(group), pace).await
            };
            sent += group.len();
            for answer in &played.answers {
                evidence.push(Evidence::from(&answer.reply));
                ledger.note(answer.step.number, answer.reply.result());
            }
            evidence.drain(..evidence.len().saturating_sub(SHOWN_STEPS));
            if let Some(symptom) = played.symptoms.into_iter().find(|symptom| is_it(&symptom.ailment)) {
                return Ok(Trial::Failed(Box::new(Sighting {
                    script: ledger.settled(sent),
                    symptom,
                    evidence,
                    was_fresh,
                })));
            } else if let Some(halt) = played.halt {
                return Ok(Trial::Halted(halt));
            }
        }
        Ok(Trial::Passed)
    }
}

impl Suspect {
    pub fn gates(&self) -> bool {
        Level::GATING_BY_DEFAULT.contains(&self.level)
    }

    /// What the search saw, for when it could not be repeated.
    pub fn as_seen(&self) -> Sighting {
        let script =
            self.leads.iter().find(|lead| !self.symptom.ailment.is_fatal() || lead.len() >= self.evidence.len());
        let script = script.cloned().unwrap_or_default();
        let sent = self.evidence.iter().filter(|(number, _)| script.iter().any(|step| step.number == *number));
        let mut evidence: Vec<_> = sent.map(|(_, evidence)| evidence.clone()).collect();
        evidence.drain(..evidence.len().saturating_sub(SHOWN_STEPS));
        Sighting { script, symptom: self.symptom.clone(), evidence, was_fresh: false }
    }

    /// Whether what the search saw is a failure as it stands. A wait that was cut short or asked for is not.
    pub fn stands(&self, timeout: Duration) -> bool {
        !self.symptom.ailment.is_silence() || (self.patience >= timeout && !asks_for_much(&self.as_seen().script))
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
