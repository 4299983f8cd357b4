//! One conversation about one case.

use std::collections::BTreeSet;

use mcpgrill_core::config::eval::{Case, Step, Turn};
use mcpgrill_core::report::eval::{AttemptReport, CallReport, Counts, Outcome};
use mcpgrill_core::scrub::Scrubber;

use crate::calling::{Caller, Got, Source};
use crate::model::Model;
use crate::model::chat::{Answer, Call, CallResult, Chat, End, Message};
use crate::offer::Offer;
use crate::scoring::{Choice, Miss, Score};

/// Further calls of one turn are scored, and get the stand-in.
const MOST_CALLS_RUN: usize = 32;
const SHOWN_BYTES: usize = 400;

/// What all attempts of a run share.
pub(crate) struct Stage<'a> {
    pub model: &'a Model,
    pub offer: &'a Offer,
    pub caller: &'a Caller,
    pub system: &'a str,
    pub max_turns: usize,
    pub scrubber: &'a Scrubber,
}

pub(crate) struct Attempt {
    pub counts: Counts,
    pub miss: Option<Miss>,
    pub stood_in: BTreeSet<String>,
    pub report: AttemptReport,
}

struct Conversation<'a> {
    stage: &'a Stage<'a>,
    case: &'a Case,
    chat: Chat<'a>,
    score: Score<'a>,
    counts: Counts,
    stood_in: BTreeSet<String>,
    calls: Vec<CallReport>,
    last_words: String,
}

/// `sample` tells apart the repeats of a case.
pub(crate) async fn attempt(stage: &Stage<'_>, case: &Case, sample: usize) -> Attempt {
    let chat = Chat { system: stage.system, functions: &stage.offer.functions, messages: opening(case, stage.offer) };
    let (counts, stood_in, calls, last_words) = Default::default();
    let mut conversation =
        Conversation { stage, case, chat, score: Score::new(case), counts, stood_in, calls, last_words };
    let held = conversation.hold(sample).await;
    conversation.conclude(held)
}

fn opening(case: &Case, offer: &Offer) -> Vec<Message> {
    let messages = |(index, turn): (usize, &Turn)| match turn {
        Turn::User(text) => vec![Message::User(text.clone())],
        Turn::Assistant(text) => vec![Message::Said(text.clone())],
        Turn::Call { tool, arguments, result } => {
            let (id, name) = (format!("earlier{index:02}"), offer.function(tool).map_or(tool, |it| &it.name).clone());
            let result = CallResult { id: id.clone(), text: Got::given(result).text(), is_error: false };
            vec![Message::Called(Call { id, name, arguments: Ok(arguments.clone()) }), Message::Results(vec![result])]
        }
    };
    case.history.iter().enumerate().flat_map(messages).chain([Message::User(case.ask.clone())]).collect()
}

impl Conversation<'_> {
    /// The error says why the attempt proves nothing.
    async fn hold(&mut self, sample: usize) -> Result<(), String> {
        for turn in 1..=self.stage.max_turns {
            let answer = self.stage.model.ask(&self.chat, sample).await?;
            self.counts.turns += 1;
            self.last_words = self.shown(&answer.text);
            if answer.end != End::Finished {
                return self.broken_off(&answer);
            }
            if answer.calls.is_empty() {
                return Ok(());
            }
            let results = self.answer_calls(&answer.calls, turn).await?;
            self.chat.messages.extend([Message::Answered(answer.turn), Message::Results(results)]);
        }
        if !self.score.is_decided() && self.case.steps.len() > self.stage.max_turns {
            return Err("a case has more steps than --max-turns allows".to_owned());
        }
        Ok(())
    }

    /// What the model had yet to say is held against nobody, and half a call is no call.
    fn broken_off(&self, answer: &Answer) -> Result<(), String> {
        match answer.end {
            _ if self.score.is_decided() => Ok(()),
            End::Filtered => Err("the API's content filter stopped the model's answer".to_owned()),
            _ => Err("the model ran out of tokens before it had chosen; raise --max-tokens".to_owned()),
        }
    }

    async fn answer_calls(&mut self, calls: &[Call], turn: usize) -> Result<Vec<CallResult>, String> {
        let choices: Vec<_> = calls.iter().map(|call| self.choice(call)).collect();
        let (steps, mut results) = (self.score.turn(&choices), Vec::new());
        for ((call, choice), step) in calls.iter().zip(choices).zip(steps) {
            let got = self.result(&choice, step, results.len() < MOST_CALLS_RUN).await?;
            step.map_or(Ok(()), |step| self.score.capture(step, &got.result))?;
            self.counts.calls += 1;
            self.counts.invalid_calls += u64::from(choice.objection.is_some());
            self.counts.result_tokens += got.tokens();
            let (tool, text) = (self.shown(&choice.tool), got.text());
            self.stood_in.extend((got.source == Source::StandIn).then(|| tool.clone()));
            self.calls.push(CallReport {
                turn,
                tool,
                arguments: self.shown(&call.arguments_text()),
                invalid: choice.objection.map(|why| self.shown(&why)),
                ran: got.source == Source::Server,
                result: self.shown(&text),
            });
            results.push(CallResult { id: call.id.clone(), text, is_error: got.is_error() });
        }
        Ok(results)
    }

    fn choice(&self, call: &Call) -> Choice {
        let listed = self.stage.offer.listed_name(&call.name);
        Choice {
            tool: listed.unwrap_or(&call.name).to_owned(),
            is_offered: listed.is_some(),
            arguments: call.arguments.clone().unwrap_or_default(),
            objection: self.stage.offer.objection(call),
        }
    }

    async fn result(&self, choice: &Choice, step: Option<&Step>, has_room: bool) -> Result<Got, String> {
        // A second try at a step gets what the first would have.
        let step = step.or_else(|| self.case.steps.iter().find(|step| step.tools.contains(&choice.tool)));
        match (&choice.objection, step.and_then(|step| step.result.as_ref())) {
            (Some(why), _) => Ok(Got::objection(why)),
            (None, Some(result)) => Ok(Got::given(result)),
            (None, None) if has_room => self.stage.caller.call(&choice.tool, &choice.arguments, &self.vouched()).await,
            (None, None) => Ok(Got::stand_in()),
        }
    }

    /// All that the case itself tells the model.
    fn vouched(&self) -> String {
        let earlier = self.case.history.iter().map(|turn| match turn {
            Turn::User(text) | Turn::Assistant(text) => text.clone(),
            Turn::Call { arguments, result, .. } => format!("{arguments} {}", Got::given(result).text()),
        });
        let given = self.case.steps.iter().flat_map(|step| &step.result).map(|result| Got::given(result).text());
        Vec::from_iter(earlier.chain(given).chain([self.case.ask.clone()])).join("\n")
    }

    fn shown(&self, text: &str) -> String {
        self.stage.scrubber.excerpt(text.as_bytes(), SHOWN_BYTES)
    }

    fn conclude(mut self, held: Result<(), String>) -> Attempt {
        self.score.finish();
        let miss = self.score.miss.take().filter(|_| held.is_ok());
        let (outcome, reason) = match (held, &miss, self.score.wrong_arguments.take()) {
            (Err(reason), ..) => (Outcome::Untested, Some(reason)),
            (_, Some(miss), _) => (Outcome::WrongTool, Some(self.describe(miss))),
            (.., Some(fault)) => (Outcome::WrongArguments, Some(fault)),
            _ => (Outcome::Right, None),
        };
        let states_arguments = self.case.steps.iter().any(|step| !step.expectations.is_empty());
        let counts = match outcome {
            Outcome::Untested => Counts { untested: 1, ..Counts::default() },
            _ => Counts {
                attempts: 1,
                right_tool: miss.is_none().into(),
                arguments_judged: (miss.is_none() && states_arguments).into(),
                right_arguments: (outcome == Outcome::Right && states_arguments).into(),
                needless_calls: self.score.needless_calls,
                ..self.counts
            },
        };
        let reason = reason.map(|reason| self.stage.scrubber.excerpt(reason.as_bytes(), 3 * SHOWN_BYTES));
        let report = AttemptReport { outcome, reason, calls: self.calls, answer: self.last_words };
        Attempt { counts, miss, stood_in: self.stood_in, report }
    }

    fn describe(&self, Miss { expected, chosen }: &Miss) -> String {
        let remark = match chosen {
            Some(tool) if self.stage.offer.function(tool).is_none() => ", which it was not offered",
            _ => "",
        };
        match chosen {
            Some(tool) if expected.is_empty() => format!("it called {tool}{remark}, and no call was right"),
            Some(tool) => format!("it called {tool}{remark}, and not {}", expected.join(" or ")),
            None => format!("it did not call {}", expected.join(" or ")),
        }
    }
}
