//! One message of a case, in the form in which it is generated, shrunk and saved.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use mcpgrill_core::session::{Call, Pending, Session};
use mcpgrill_protocol::generate::seen::{Capture, Origin};
use mcpgrill_protocol::harmless::{Role, in_folder};
use mcpgrill_protocol::uri_template;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(crate) const CALL_TOOL: &str = "tools/call";
pub(crate) const GET_PROMPT: &str = "prompts/get";
pub(crate) const READ_RESOURCE: &str = "resources/read";

/// Shorter strings turn up in results by chance.
const SHORTEST_ID: usize = 4;

/// Steps in the order in which they are sent.
pub(crate) type Script = Vec<Rc<Step>>;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Step {
    pub number: u64,
    pub method: String,
    /// The tool, prompt or resource template. Without one, `arguments` are the whole params.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(default)]
    pub arguments: Value,
    #[serde(default, rename = "twist", skip_serializing_if = "Option::is_none")]
    pub mutation: Option<Mutation>,
    /// The next step is sent without waiting for this one's answer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub overlaps: bool,
    #[serde(default, rename = "loans", skip_serializing_if = "Vec::is_empty")]
    pub captures: Vec<Capture>,
}

/// How a message departs from an orderly request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Mutation {
    /// Sent out of turn, as a notification if its method is one.
    Stray,
    /// Sent twice with one id.
    Repeated,
    Cancelled {
        after_ms: u8,
    },
    /// Written in two pieces. This offset and the next wrap round at the message's length.
    Split {
        at: usize,
    },
    Cut {
        at: usize,
    },
    /// The member at this JSON pointer is taken out, or replaced.
    Removed {
        at: String,
    },
    Replaced {
        at: String,
        with: Value,
    },
}

impl Mutation {
    /// The subject of its findings.
    pub fn family(&self) -> &'static str {
        match self {
            Self::Stray | Self::Repeated => "reordered messages",
            Self::Cancelled { .. } => "cancelled requests",
            Self::Split { .. } | Self::Cut { .. } => "cut messages",
            Self::Removed { .. } | Self::Replaced { .. } => "mutated messages",
        }
    }

    fn apply(&self, call: Call) -> Call {
        let within = |at: usize, bytes: &str| 1 + at % (bytes.len() - 1);
        match self {
            Self::Cancelled { .. } => call,
            Self::Stray | Self::Repeated => call.broken().unanswered_is_fine(),
            Self::Split { at } => {
                let offset = within(*at, &call.to_json().to_string());
                call.cut_at([offset])
            }
            Self::Cut { at } => {
                let whole = call.to_json().to_string();
                call.body(whole.as_bytes()[..within(*at, &whole)].to_vec()).broken().unanswered_is_fine()
            }
            Self::Removed { at } => call.broken().unanswered_is_fine().edit(|message| {
                let (parent, member) = at.rsplit_once('/').unwrap_or_default();
                message.pointer_mut(parent).and_then(Value::as_object_mut).map(|parent| parent.remove(member));
            }),
            Self::Replaced { at, with } => call.broken().unanswered_is_fine().edit(|message| {
                message.pointer_mut(at).into_iter().for_each(|member| *member = with.clone());
            }),
        }
    }
}

impl Step {
    pub fn new(method: &str, name: Option<&str>, arguments: Value) -> Self {
        Self { method: method.to_owned(), name: name.map(str::to_owned), arguments, ..Self::default() }
    }

    pub fn tool(&self) -> Option<&str> {
        self.name.as_deref().filter(|_| self.method == CALL_TOOL)
    }

    /// What a result about this step is about.
    pub fn subject(&self) -> String {
        self.mutation.as_ref().map_or_else(|| self.addressee(), |mutation| mutation.family().to_owned())
    }

    /// What a result about its answer is about. A message that arrives whole is answered like any other.
    pub fn subject_of_answer(&self) -> String {
        match self.mutation {
            Some(Mutation::Repeated | Mutation::Cancelled { .. } | Mutation::Split { .. }) => self.addressee(),
            _ => self.subject(),
        }
    }

    fn addressee(&self) -> String {
        match &self.name {
            Some(name) if self.method == GET_PROMPT => format!("prompt {name}"),
            name => name.as_ref().unwrap_or(&self.method).clone(),
        }
    }

    pub fn is_owed_answer(&self) -> bool {
        matches!(self.mutation, None | Some(Mutation::Split { .. }))
    }

    /// The message, with `scratch` as the scratch folder.
    pub fn call(&self, session: &Session, scratch: &str) -> Call {
        let arguments = in_folder(&self.arguments, scratch).into_owned();
        let params = match &self.name {
            Some(name) if self.method == READ_RESOURCE => json!({"uri": uri_template::expand(name, &arguments)}),
            Some(name) => Value::from_iter([("name", name.as_str().into()), ("arguments", arguments)]),
            None => arguments,
        };
        let is_notification = self.method.starts_with("notifications/");
        let call = if is_notification { Session::notify } else { Session::request }(session, &self.method, params);
        self.mutation.iter().fold(call, |call, mutation| mutation.apply(call))
    }

    /// Sends `call`, and whatever its mutation adds.
    pub async fn send(&self, call: Call) -> Pending {
        if self.mutation == Some(Mutation::Repeated) {
            call.clone().send();
        }
        let pending = call.send();
        if let Some(Mutation::Cancelled { after_ms }) = self.mutation {
            tokio::time::sleep(Duration::from_millis(after_ms.into())).await;
            pending.cancel().await;
        } else if !self.is_owed_answer() {
            // Over HTTP, only this keeps the messages in order.
            pending.head().await;
        }
        pending
    }

    /// The captures that it could take from `data`, the result of the step numbered `origin`.
    pub fn captures_from(&self, origin: u64, data: &Value) -> impl Iterator<Item = Capture> {
        let is_telling = |(_, value): &(&str, &Value)| value.as_str().is_some_and(|text| text.len() >= SHORTEST_ID);
        leaves(&self.arguments, "").into_iter().filter(is_telling).filter_map(move |(argument, value)| {
            let from = Origin { step: origin, at: mcpgrill_protocol::generate::seen::pointer_to(value, data)? };
            Some(Capture { argument: argument.to_owned(), value: value.clone(), from })
        })
    }

    /// The step with what it captured taken anew from `results`, the data of earlier steps by their number.
    pub fn with_captures(&self, results: &HashMap<u64, Value>) -> Self {
        let mut step = self.clone();
        for Capture { argument, value, from } in &self.captures {
            let is_fit = |fresh: &&Value| fresh.as_str().map_or(fresh.is_i64(), |text| Role::of(argument).admits(text));
            if let Some(fresh) = results.get(&from.step).and_then(|data| data.pointer(&from.at)).filter(is_fit) {
                replace(&mut step.arguments, "", &|name, old| name == argument && old == value, fresh);
            }
        }
        step
    }
}

/// The runs of steps that are in flight together.
pub(crate) fn groups(steps: &[Rc<Step>]) -> impl Iterator<Item = &[Rc<Step>]> {
    steps.chunk_by(|step, _| step.overlaps)
}

pub(crate) fn one_by_one(steps: &[Rc<Step>]) -> Script {
    let alone = |step: &Rc<Step>| Rc::new(Step { overlaps: false, ..Step::clone(step) });
    steps.iter().map(|step| if step.overlaps { alone(step) } else { Rc::clone(step) }).collect()
}

/// Puts `new` in place of each value that `is_old`, given the name of the member that it lies in.
pub(crate) fn replace(value: &mut Value, name: &str, is_old: &dyn Fn(&str, &Value) -> bool, new: &Value) {
    match value {
        _ if is_old(name, value) => *value = new.clone(),
        Value::Array(items) => items.iter_mut().for_each(|item| replace(item, name, is_old, new)),
        Value::Object(members) => members.iter_mut().for_each(|(name, member)| replace(member, name, is_old, new)),
        _ => {}
    }
}

/// Each value within `value` that holds no other, with the name of the member that it lies in.
pub(crate) fn leaves<'a>(value: &'a Value, name: &'a str) -> Vec<(&'a str, &'a Value)> {
    match value {
        Value::Array(items) => items.iter().flat_map(|item| leaves(item, name)).collect(),
        Value::Object(members) => members.iter().flat_map(|(name, member)| leaves(member, name)).collect(),
        _ => vec![(name, value)],
    }
}
