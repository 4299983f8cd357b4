//! What an answer shows.

pub(crate) mod checks;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use mcpgrill_core::check::{Check, Monitors, Setting, Stop, Tally};
use mcpgrill_core::report::Level;
use mcpgrill_core::session::Reply;
use mcpgrill_core::supervisor::Supervisor;
use mcpgrill_core::target::Target;
use mcpgrill_core::transcript::Transcript;
use mcpgrill_protocol::generate::{Label, Schema};
use mcpgrill_protocol::harmless::{Role, ascii_regex};
use mcpgrill_protocol::jsonrpc::INTERNAL_ERROR;
use mcpgrill_protocol::surface::Surface;
use mcpgrill_protocol::text::clip;
use mcpgrill_protocol::tool_policy::ToolPolicy;
use regex::bytes::Regex;
use serde_json::Value;

use crate::case::step::{CALL_TOOL, Step};
use crate::oracle::checks::{
    ANSWERS_IN_TIME, INVALID_INPUT_REFUSED, NO_INTERNAL_ERROR, NO_STACK_TRACE, SESSION_STAYS_USABLE, SURVIVES_INPUT,
};
use crate::plan::Watchers;

/// An error says what it is at its start; further on may be an echo of the input.
const TELLING_BYTES: usize = 300;
const WORDS_IN_A_CAUSE: usize = 6;

/// What runtimes say of a programming error, and what SDKs say in its place. Most SDKs report both as `isError`.
static UNCAUGHT: LazyLock<Regex> = LazyLock::new(|| {
    ascii_regex(concat!(
        r"cannot (read|set) propert|is not a function|is not iterable|maximum call stack|invalid (array|string) length",
        r"|'NoneType' object|object has no attribute|index out of range|unsupported operand|maximum recursion depth",
        r"|codec can't|\b(Key|Index|Attribute|ZeroDivision|Overflow|UnboundLocal)Error\b",
        r"|Null(Pointer|Reference)Exception|nil pointer dereference|panicked at",
        r"|^internal (server )?error\b|^error (executing|calling) tool \S+[^\s:]$",
    ))
});

/// The words of a deliberate refusal. Some SDKs give -32603 to whatever a handler throws.
static REFUSING: LazyLock<Regex> = LazyLock::new(|| {
    ascii_regex(concat!(
        r"not found|no such|unknown|invalid|must (be|not|have)|required|does not exist|already exists",
        r"|denied|not allowed|not supported|unsupported|unauthori[sz]ed|forbidden",
    ))
});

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
        let names = tool["inputSchema"]["properties"].as_object().into_iter().flat_map(|members| members.keys());
        let is_long = |name: &String| match Role::of(name) {
            Role::Wait(short) => {
                Some(step.arguments[name].as_f64().is_none_or(|time| time < short.into() || time > 1.0))
            }
            _ => None,
        };
        names.filter_map(is_long).reduce(|a, b| a || b).unwrap_or_else(|| tool.seems_slow())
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
                let symptom = internal_error(step, reply);
                let is_internal_error = symptom.as_ref().is_some_and(|symptom| !symptom.is_lowered());
                symptoms.extend(symptom);
                Reading { is_valid: true, is_internal_error, ..Reading::default() }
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

/// Only a tool has a schema that makes its input valid. For the rest, -32603 alone proves nothing.
fn internal_error(step: &Rc<Step>, reply: &Reply) -> Option<Symptom> {
    if !reply.is_refusal() {
        return None;
    }
    let words = clip(reply.refusal().words(), TELLING_BYTES);
    let has_code = reply.error_code() == Some(INTERNAL_ERROR) && step.tool().is_some();
    let is_masked = || step.tool().is_none() && words.to_ascii_lowercase().starts_with("internal");
    let is_fault =
        reply.status().is_some_and(|status| status >= 500) || (UNCAUGHT.is_match(words.as_bytes()) && !is_masked());
    let found = if reply.is_tool_error() { format!("{reply}: {}", reply.refusal().words()) } else { reply.to_string() };
    let (failure, cause) = if has_code && !is_fault && REFUSING.is_match(words.as_bytes()) {
        (Stop::fail("isError or -32602 for a refusal", found).lowered_to(Level::Should), "a refusal".to_owned())
    } else if has_code || is_fault {
        (Stop::fail("a result, or a refusal that gives its reason", found), cause(&words, step))
    } else {
        return None;
    };
    let mut symptom = Symptom::new(&NO_INTERNAL_ERROR, step, failure);
    symptom.signature.cause = cause;
    Some(symptom)
}

/// The first words of an error, without figures and without echoes of the input.
fn cause(words: &str, step: &Step) -> String {
    let texts: Vec<_> =
        crate::case::step::leaves(&step.arguments, "").iter().filter_map(|(_, leaf)| leaf.as_str()).collect();
    let is_word = |word: &&str| word.len() >= 4 && word.bytes().all(|byte| byte.is_ascii_alphabetic());
    let is_own = |word: &&str| !word.contains("aaa") && texts.iter().all(|text| !text.contains(word));
    let own = words.split(|c: char| !c.is_ascii_alphanumeric()).filter(is_word).filter(is_own);
    own.take(WORDS_IN_A_CAUSE).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_programming_error_reads_as_uncaught() {
        let uncaught = [
            "Cannot read properties of undefined (reading 'id')",
            "Error executing tool find: list index out of range",
            "Error executing tool find",
            "Error calling tool 'find'",
        ];
        for words in uncaught {
            assert!(UNCAUGHT.is_match(words.as_bytes()), "{words}");
        }
        for words in ["Error executing tool find: no such order", "division by zero", "No internal errors to list"] {
            assert!(!UNCAUGHT.is_match(words.as_bytes()), "{words}");
        }
        assert!(REFUSING.is_match(b"Order 7 Not Found"));
    }

    #[test]
    fn a_cause_does_not_vary_with_the_input() {
        let cause_for = |item: &str, quantity: u32| {
            let step = Step::new(CALL_TOOL, Some("order"), json!({"item": item}));
            cause(&format!("Stock table lacks {quantity} of '{item}'"), &step)
        };
        assert_eq!(cause_for("kettle", 7), "Stock table lacks");
        assert_eq!(cause_for("aqvq", 1000), "Stock table lacks");
    }
}
