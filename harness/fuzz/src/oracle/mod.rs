//! What an answer shows.

pub(crate) mod checks;
mod errors;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use mcpgrill_core::check::{Check, Monitors, Setting, Stop, Tally};
use mcpgrill_core::report::Level;
use mcpgrill_core::session::Reply;
use mcpgrill_core::supervisor::Supervisor;
use mcpgrill_core::target::Target;
use mcpgrill_core::transcript::Transcript;
use mcpgrill_protocol::error_text::has_quote;
use mcpgrill_protocol::generate::{Label, Schema};
use mcpgrill_protocol::harmless::Role;
use mcpgrill_protocol::surface::Surface;
use mcpgrill_protocol::tool_policy::ToolPolicy;
use serde_json::Value;

use crate::case::step::{CALL_TOOL, Step};
use crate::oracle::checks::{
    ANSWERS_IN_TIME, INVALID_INPUT_REFUSED, NO_STACK_TRACE, SESSION_STAYS_USABLE, SURVIVES_INPUT,
};
use crate::plan::Watchers;

/// What makes two failures the same.
#[derive(Debug, Clone)]
pub(crate) struct Signature {
    pub check: &'static Check,
    pub subject: Option<String>,
    /// The telling words of an internal error.
    pub cause: String,
}

impl Signature {
    pub fn key(&self) -> (&'static str, Option<String>, String) {
        (self.check.id, self.subject.clone(), self.cause.clone())
    }

    /// It shows as an answer that does not come, so each reproduction costs a wait.
    pub fn is_silence(&self) -> bool {
        [ANSWERS_IN_TIME, SESSION_STAYS_USABLE].contains(self.check)
    }

    pub fn is_fatal(&self) -> bool {
        self.is_silence() || self.check == &SURVIVES_INPUT
    }

    /// A server that stops serving may do so a message later, so the subject of that tells nothing.
    pub fn is_like(&self, other: &Self) -> bool {
        self.check.id == other.check.id
            && (self.is_fatal() || (self.subject == other.subject && self.cause == other.cause))
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Symptom {
    pub signature: Signature,
    pub failure: Stop,
    /// The step that got it, where that is known.
    pub culprit: Option<Rc<Step>>,
}

impl Symptom {
    /// The level at which it fails in `setting`.
    pub fn level(&self, setting: &Setting) -> Level {
        let rule = self.signature.check.rule(setting.revision, setting.transport);
        let lowered_to = if let Stop::Fail(failure) = &self.failure { failure.lowered_to } else { None };
        rule.map_or(Level::Advice, |rule| rule.level).max(lowered_to.unwrap_or(Level::Must))
    }

    fn is_lowered(&self) -> bool {
        matches!(&self.failure, Stop::Fail(failure) if failure.lowered_to.is_some())
    }

    pub fn new(check: &'static Check, step: &Rc<Step>, failure: Stop) -> Self {
        let mut signature = Signature { check, subject: None, cause: String::new() };
        signature.subject = Some(if signature.is_fatal() { step.subject() } else { step.subject_of_answer() });
        Self { signature, failure, culprit: Some(Rc::clone(step)) }
    }
}

/// What kind of input a step was, and how it fared.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Reading {
    pub is_valid: bool,
    pub had_to_be_refused: bool,
    pub is_internal_error: bool,
    /// It succeeded with a quote among its arguments.
    pub took_a_quote: bool,
}

pub(crate) struct Oracle {
    pub target: Arc<Target>,
    pub surface: Arc<Surface>,
    pub policy: Arc<ToolPolicy>,
    /// The inputSchema of each tool that may be called, or why it cannot be used.
    pub schemas: BTreeMap<String, Result<Rc<Schema>, String>>,
    watchers: Watchers,
}

impl Oracle {
    pub fn new(Supervisor { server, surface, policy, .. }: &Supervisor, watchers: &Watchers) -> Self {
        let mut schemas = BTreeMap::new();
        for tool in surface.tools.iter().filter(|tool| policy.may_fuzz(tool.name())) {
            schemas
                .entry(tool.name().to_owned())
                .or_insert_with(|| Schema::of_arguments(&tool["inputSchema"]).map(Rc::new));
        }
        let (target, surface, policy) = (Arc::clone(server.target()), Arc::clone(surface), Arc::clone(policy));
        Self { target, surface, policy, schemas, watchers: watchers.clone() }
    }

    /// The tool that `message` calls although it may not be called. A mutated or saved message could name any.
    pub fn forbidden_tool<'a>(&self, message: &'a Value) -> Option<&'a str> {
        match message.as_array() {
            Some(batch) => batch.iter().find_map(|member| self.forbidden_tool(member)),
            None if message["method"] != CALL_TOOL => None,
            None => message["params"]["name"].as_str().filter(|name| !self.schemas.contains_key(*name)),
        }
    }

    pub fn schema_of(&self, step: &Step) -> Option<&Schema> {
        self.schemas.get(step.tool()?)?.as_deref().ok()
    }

    /// Whether the step's tool or arguments ask the server to take its time.
    pub fn asks_for_time(&self, step: &Step) -> bool {
        let Some(tool) = step.tool().and_then(|name| self.surface.tool(name)) else { return false };
        let properties = tool["inputSchema"]["properties"].as_object().into_iter().flatten();
        let is_long = |(name, schema): (&String, &Value)| match Role::of(name) {
            // A choice such as an `interval` of "daily" is no wait.
            Role::Wait(short) if !schema["enum"][0].is_string() => {
                let time = step.arguments.get(name).unwrap_or(&schema["default"]);
                Some(time.as_f64().is_none_or(|time| time < short.into() || time > 1.0))
            }
            _ => None,
        };
        properties.filter_map(is_long).reduce(|a, b| a || b).unwrap_or_else(|| tool.seems_slow())
    }

    pub fn read(&self, step: &Rc<Step>, reply: &Reply, symptoms: &mut Vec<Symptom>) -> Reading {
        if let Some(runtime) = self.stack_trace(reply) {
            let failure = Stop::fail("an error without a stack trace", format!("a {runtime} stack trace"));
            symptoms.push(Symptom::new(&NO_STACK_TRACE, step, failure));
        }
        if !step.is_owed_answer() || reply.is_throttled() {
            return Reading::default();
        }
        let sent = &reply.exchange.json["params"]["arguments"];
        match self.schema_of(step).map_or(Label::Valid, |schema| schema.label_as_sent(sent)) {
            Label::Valid => {
                let symptom = errors::unintended(step, step.tool().and_then(|name| self.surface.tool(name)), reply);
                let is_internal_error = symptom.as_ref().is_some_and(|symptom| !symptom.is_lowered());
                symptoms.extend(symptom);
                let took_a_quote = reply.is_success() && has_quote(sent);
                Reading { is_valid: true, is_internal_error, took_a_quote, ..Reading::default() }
            }
            Label::Breaks { detail, must_be_refused: true, .. } => {
                let failure = || Stop::fail(format!("a refusal, since {detail}"), "the call succeeded");
                symptoms.extend(reply.is_success().then(|| Symptom::new(&INVALID_INPUT_REFUSED, step, failure())));
                Reading { had_to_be_refused: true, ..Reading::default() }
            }
            _ => Reading::default(),
        }
    }

    fn stack_trace(&self, reply: &Reply) -> Option<&'static str> {
        let find = self.watchers.stack_trace;
        match (&reply.message, &reply.body) {
            _ if !reply.is_refusal() => None,
            (Some(message), _) => find(message),
            (None, body) => body.as_ref().and_then(|body| find(&String::from_utf8_lossy(&body.bytes).into())),
        }
    }

    /// What each passive check that saw anything makes of `transcript`.
    pub fn watch(&self, transcript: &Transcript) -> Vec<(&'static Check, Tally)> {
        let mut monitors = Monitors::new(self.watchers.monitors.iter().copied());
        monitors.observe(transcript);
        monitors.into_tallies().filter(|(_, tally)| !tally.is_empty()).collect()
    }

    pub fn check_called(&self, id: &str) -> Option<&'static Check> {
        crate::oracle::checks::CHECKS.iter().chain(self.watchers.monitors.iter().copied()).find(|check| check.id == id)
    }
}
