//! Sending one group of steps, and gathering all that it shows.

use std::rc::Rc;
use std::time::{Duration, Instant};

use mcpgrill_core::check::{Check, Stop, Tally};
use mcpgrill_core::session::Reply;
use mcpgrill_core::supervisor::{OutageKind, check_session};
use mcpgrill_protocol::Transport;

use crate::case::step::Step;
use crate::execute::{Executor, State};
use crate::oracle::checks::{ANSWERS_IN_TIME, SESSION_STAYS_USABLE, SURVIVES_INPUT};
use crate::oracle::{Oracle, Reading, Signature, Symptom};

/// After a silence, the no-op only has to tell a dead server from a busy one.
const NOOP_AFTER_SILENCE: Duration = Duration::from_millis(300);

#[derive(Debug, Clone, Copy)]
pub(crate) struct Waits {
    /// How long each answer may take.
    pub timeout: Duration,
    /// From then on, no further answer of the group is waited for.
    pub until: Instant,
    /// Asks afterwards whether the server still serves, even if nothing suggests otherwise.
    pub checks_health: bool,
}

pub(crate) struct Answer {
    pub step: Rc<Step>,
    pub reply: Reply,
    pub reading: Reading,
}

/// Why a group was not run to its end.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Halt {
    /// The last symptom tells how.
    Fatal,
    Slow,
    /// The server sent more than this limit lets mcpgrill read.
    Flooded(String),
    /// The server ended the session in answer to a broken message, as it may.
    Dismissed,
}

#[derive(Default)]
pub(crate) struct Observed {
    pub answers: Vec<Answer>,
    pub symptoms: Vec<Symptom>,
    pub watched: Vec<(&'static Check, Tally)>,
    pub halt: Option<Halt>,
    pub longest_wait: Duration,
}

impl Executor {
    pub async fn run(&mut self, oracle: &Oracle, group: &[Rc<Step>], waits: Waits) -> Observed {
        self.state = self.state.max(State::Used);
        let (scratch, mut sent, mut observed) = (self.scratch(), Vec::new(), Observed::default());
        for step in group {
            let call = step.call(&self.supervisor.session, &scratch).within(waits.timeout);
            if step.mutation.is_none() || oracle.forbidden_tool(&call.to_json()).is_none() {
                sent.push((step, step.send(call).await));
            }
        }
        let mut unanswered = None;
        for (step, pending) in sent.iter().filter(|(step, _)| step.is_owed_answer()) {
            let asked = Instant::now();
            if asked > waits.until && !observed.answers.is_empty() {
                observed.halt = Some(Halt::Slow);
                break;
            }
            let reply = pending.reply().await;
            if reply.is_silent() {
                unanswered = Some((*step, reply));
                break;
            }
            observed.longest_wait = observed.longest_wait.max(asked.elapsed());
            observed.record(oracle, step, reply);
        }
        let is_disorderly = group.iter().any(|step| !step.is_owed_answer());
        let was_turned_away = observed.answers.iter().any(|answer| answer.reply.exchange.is_refused());
        if observed.halt.is_none() && (waits.checks_health || is_disorderly || was_turned_away || unanswered.is_some())
        {
            self.examine(oracle, group, unanswered, waits, &mut observed).await;
        }
        for (step, pending) in sent.iter().filter(|(step, _)| !step.is_owed_answer()) {
            observed.record(oracle, step, pending.reply_within(Duration::ZERO).await);
            pending.disconnect();
        }
        observed.answers.sort_by_key(|answer| answer.reply.exchange.seq);
        self.expects_late_answers |= is_disorderly || observed.halt.is_some();
        self.watch(oracle, &mut observed);
        observed
    }

    /// Asks once more whether the server still serves after `script`.
    pub async fn check_afterwards(&mut self, oracle: &Oracle, script: &[Rc<Step>], waits: Waits) -> Observed {
        let mut observed = Observed::default();
        self.examine(oracle, script, None, waits, &mut observed).await;
        self.watch(oracle, &mut observed);
        observed
    }

    /// Finds out whether the server died, hung or stopped reading.
    async fn examine(
        &mut self,
        oracle: &Oracle,
        group: &[Rc<Step>],
        unanswered: Option<(&Rc<Step>, Reply)>,
        waits: Waits,
        observed: &mut Observed,
    ) {
        let silence = unanswered.as_ref().map(|(_, reply)| reply);
        let timed_out = silence.is_some_and(|reply| reply.timed_out.is_some());
        let timeout = Some(if timed_out { NOOP_AFTER_SILENCE } else { waits.timeout });
        let outage = check_session(&self.supervisor.server, &self.supervisor.session, timeout).await.err();
        let described =
            |kind| outage.as_ref().filter(|outage| outage.kind == kind).map(|outage| outage.description.clone());
        let flood = silence.and_then(Reply::over_limit).map(str::to_owned).or(described(OutageKind::Overflowed));
        let noop = outage.as_ref().and_then(|outage| outage.noop.as_deref());
        if flood.is_some() || outage.is_some() {
            self.state = State::NeedsRestart;
        }
        let mutated = group.iter().find(|step| step.mutation.is_some());
        let Some(culprit) = mutated.or(unanswered.as_ref().map(|(step, _)| *step)).or(group.last()) else { return };
        let fatal = |check, expected: &str, found| Ok(Symptom::new(check, culprit, Stop::fail(expected, found)));
        let trouble = match (noop, &unanswered, flood) {
            (_, _, Some(limit)) => Err(Halt::Flooded(limit)),
            _ if let Some(how) = described(OutageKind::Died) => {
                fatal(&SURVIVES_INPUT, "the server goes on running", how)
            }
            (Some(noop), ..) if mutated.is_some() && self.is_dismissal(noop) => Err(Halt::Dismissed),
            _ if group.iter().any(|step| oracle.asks_for_time(step)) && (timed_out || waited(noop)) => Err(Halt::Slow),
            (Some(noop), ..) if !timed_out || mutated.is_some() => {
                fatal(&SESSION_STAYS_USABLE, "the next request is answered", format!("the next request got {noop}"))
            }
            (_, Some((_, reply)), _) => fatal(&ANSWERS_IN_TIME, "a result or an error", reply.to_string()),
            _ => return,
        };
        observed.halt = Some(match trouble {
            Ok(symptom) => {
                observed.symptoms.push(symptom);
                Halt::Fatal
            }
            Err(halt) => halt,
        });
        let unread =
            |(step, reply): (&Rc<Step>, _)| Answer { step: Rc::clone(step), reply, reading: Reading::default() };
        observed.answers.extend(unanswered.map(unread));
    }

    fn is_dismissal(&self, noop: &Reply) -> bool {
        noop.status() == Some(404) && self.supervisor.session.transport() != Transport::Stdio
    }

    /// Shows the traffic to the passive checks, unless it was cut short.
    fn watch(&self, oracle: &Oracle, observed: &mut Observed) {
        let mut transcript = self.supervisor.session.drain();
        if observed.halt.is_some() {
            return;
        }
        if self.expects_late_answers {
            transcript.messages.retain(|message| !message.is_response() || message.request.is_some());
        }
        observed.watched = oracle.watch(&transcript);
        for (check, tally) in &observed.watched {
            for (subject, verdict) in tally.verdicts() {
                if let Err(failure @ Stop::Fail(_)) = verdict {
                    let signature = Signature { check, subject: subject.map(str::to_owned), cause: String::new() };
                    observed.symptoms.push(Symptom { signature, failure: failure.clone(), culprit: None });
                }
            }
        }
    }
}

fn waited(noop: Option<&Reply>) -> bool {
    noop.is_some_and(|noop| noop.timed_out.is_some())
}

impl Observed {
    fn record(&mut self, oracle: &Oracle, step: &Rc<Step>, reply: Reply) {
        let reading = oracle.read(step, &reply, &mut self.symptoms);
        self.answers.push(Answer { step: Rc::clone(step), reply, reading });
    }
}
