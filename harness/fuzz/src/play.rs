//! Sending one group of steps, and gathering all that it shows.

use std::rc::Rc;
use std::time::{Duration, Instant};

use mcpgrill_core::Transport;
use mcpgrill_core::check::{Check, Stop, Tally};
use mcpgrill_core::session::Reply;

use crate::checks::{ANSWERS_IN_TIME, SESSION_STAYS_USABLE, SURVIVES_INPUT};
use crate::judge::{Ailment, Judge, Reading, Symptom};
use crate::rig::{Health, Rig, State};
use crate::step::Step;

/// After a silence, the fence only has to tell a dead server from a busy one.
const FENCE_AFTER_SILENCE: Duration = Duration::from_millis(300);

#[derive(Debug, Clone, Copy)]
pub(crate) struct Pace {
    /// How long each answer may take.
    pub patience: Duration,
    /// From then on, no further answer of the group is waited for.
    pub until: Instant,
    /// Asks afterwards whether the server still serves, even if nothing suggests otherwise.
    pub fences: bool,
}

pub(crate) struct Answer {
    pub step: Rc<Step>,
    pub reply: Reply,
    pub reading: Reading,
}

/// Why a group was not played to its end.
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
pub(crate) struct Played {
    pub answers: Vec<Answer>,
    pub symptoms: Vec<Symptom>,
    pub watched: Vec<(&'static Check, Tally)>,
    pub halt: Option<Halt>,
    pub longest_wait: Duration,
}

impl Rig {
    pub async fn play(&mut self, judge: &Judge, group: &[Rc<Step>], pace: Pace) -> Played {
        self.state = self.state.max(State::Used);
        let (scratch, mut sent, mut played) = (self.scratch(), Vec::new(), Played::default());
        for step in group {
            let call = step.call(&self.session, &scratch).within(pace.patience);
            if step.twist.is_none() || judge.forbidden_tool(&call.to_json()).is_none() {
                sent.push((step, step.send(call).await));
            }
        }
        let mut unanswered = None;
        for (step, pending) in sent.iter().filter(|(step, _)| step.is_owed_answer()) {
            let asked = Instant::now();
            if asked > pace.until && !played.answers.is_empty() {
                played.halt = Some(Halt::Slow);
                break;
            }
            let reply = pending.reply().await;
            if reply.is_silent() {
                unanswered = Some((*step, reply));
                break;
            }
            played.longest_wait = played.longest_wait.max(asked.elapsed());
            played.hear(judge, step, reply);
        }
        let is_disorderly = group.iter().any(|step| !step.is_owed_answer());
        let was_turned_away = played.answers.iter().any(|answer| answer.reply.exchange.is_refused());
        if played.halt.is_none() && (pace.fences || is_disorderly || was_turned_away || unanswered.is_some()) {
            self.examine(judge, group, unanswered, pace, &mut played).await;
        }
        for (step, pending) in sent.iter().filter(|(step, _)| !step.is_owed_answer()) {
            played.hear(judge, step, pending.reply_within(Duration::ZERO).await);
            pending.disconnect();
        }
        played.answers.sort_by_key(|answer| answer.reply.exchange.seq);
        self.has_loose_ends |= is_disorderly || played.halt.is_some();
        self.watch(judge, &mut played);
        played
    }

    /// Asks once more whether the server still serves after `script`.
    pub async fn aftermath(&mut self, judge: &Judge, script: &[Rc<Step>], pace: Pace) -> Played {
        let mut played = Played::default();
        self.examine(judge, script, None, pace, &mut played).await;
        self.watch(judge, &mut played);
        played
    }

    /// Finds out whether the server died, hung or went deaf.
    async fn examine(
        &mut self,
        judge: &Judge,
        group: &[Rc<Step>],
        unanswered: Option<(&Rc<Step>, Reply)>,
        pace: Pace,
        played: &mut Played,
    ) {
        let silence = unanswered.as_ref().map(|(_, reply)| reply);
        let timed_out = silence.is_some_and(|reply| reply.timed_out.is_some());
        let health = self.health(if timed_out { FENCE_AFTER_SILENCE } else { pace.patience }).await;
        let fence = if let Health::Deaf(fence) = &health { Some(&**fence) } else { None };
        let flood = silence.into_iter().chain(fence).find_map(Reply::over_limit).map(str::to_owned);
        if flood.is_some() || !matches!(health, Health::Serving) {
            self.state = State::Spoilt;
        }
        let twisted = group.iter().find(|step| step.twist.is_some());
        let Some(culprit) = twisted.or(unanswered.as_ref().map(|(step, _)| *step)).or(group.last()) else { return };
        let fatal = |check, expected: &str, found| Ok(Symptom::new(check, culprit, Stop::fail(expected, found)));
        let trouble = match (&health, &unanswered, flood) {
            (_, _, Some(limit)) => Err(Halt::Flooded(limit)),
            (Health::Dead(how), ..) => fatal(&SURVIVES_INPUT, "the server goes on running", how.clone()),
            (Health::Deaf(fence), ..) if twisted.is_some() && self.is_dismissal(fence) => Err(Halt::Dismissed),
            _ if group.iter().any(|step| judge.asks_for_time(step)) && (timed_out || waited(fence)) => Err(Halt::Slow),
            (Health::Deaf(fence), ..) if !timed_out || twisted.is_some() => {
                fatal(&SESSION_STAYS_USABLE, "the next request is answered", format!("the next request drew {fence}"))
            }
            (_, Some((_, reply)), _) => fatal(&ANSWERS_IN_TIME, "a result or an error", reply.to_string()),
            _ => return,
        };
        played.halt = Some(trouble.map_or_else(
            |halt| halt,
            |symptom| {
                played.symptoms.push(symptom);
                Halt::Fatal
            },
        ));
        let unread =
            |(step, reply): (&Rc<Step>, _)| Answer { step: Rc::clone(step), reply, reading: Reading::default() };
        played.answers.extend(unanswered.map(unread));
    }

    fn is_dismissal(&self, fence: &Reply) -> bool {
        fence.status() == Some(404) && self.session.transport() != Transport::Stdio
    }

    /// Shows the traffic to the passive checks, unless it was cut short.
    fn watch(&self, judge: &Judge, played: &mut Played) {
        let mut transcript = self.session.drain();
        if played.halt.is_some() {
            return;
        }
        if self.has_loose_ends {
            transcript.messages.retain(|message| !message.is_response() || message.request.is_some());
        }
        played.watched = judge.watch(&transcript);
        for (check, tally) in &played.watched {
            for (subject, verdict) in tally.verdicts() {
                if let Err(failure @ Stop::Fail(_)) = verdict {
                    let ailment = Ailment { check, subject: subject.map(str::to_owned), cause: String::new() };
                    played.symptoms.push(Symptom { ailment, failure: failure.clone(), culprit: None });
                }
            }
        }
    }
}

fn waited(fence: Option<&Reply>) -> bool {
    fence.is_some_and(|fence| fence.timed_out.is_some())
}

impl Played {
    fn hear(&mut self, judge: &Judge, step: &Rc<Step>, reply: Reply) {
        let reading = judge.read(step, &reply, &mut self.symptoms);
        self.answers.push(Answer { step: Rc::clone(step), reply, reading });
    }
}
