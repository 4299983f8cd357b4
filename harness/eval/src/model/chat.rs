//! A conversation with a model, in the words of neither API.

use mcpgrill_core::report::eval::Tokens;
use serde_json::Value;

/// A tool as the model gets it.
#[derive(Debug, Clone)]
pub(crate) struct Function {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

#[derive(Debug, Clone)]
pub(crate) struct Chat<'a> {
    pub system: &'a str,
    pub functions: &'a [Function],
    pub messages: Vec<Message>,
}

#[derive(Debug, Clone)]
pub(crate) enum Message {
    User(String),
    /// The model's turn that a case's history gives.
    Said(String),
    Called(Call),
    /// The model's turn in its API's own form. It goes back as it came, since it may hold signed reasoning.
    Answered(Value),
    /// One for each call of the turn before.
    Results(Vec<CallResult>),
}

#[derive(Debug, Clone)]
pub(crate) struct Call {
    pub id: String,
    pub name: String,
    /// An object, or else the text that the model wrote.
    pub arguments: Result<Value, String>,
}

#[derive(Debug, Clone)]
pub(crate) struct CallResult {
    pub id: String,
    pub text: String,
    pub is_error: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct Answer {
    pub text: String,
    pub calls: Vec<Call>,
    pub end: End,
    /// `None` if the API does not say.
    pub tokens: Option<Tokens>,
    /// For [`Message::Answered`].
    pub turn: Value,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum End {
    Finished,
    OutOfTokens,
    Filtered,
}

impl Call {
    pub fn arguments_text(&self) -> String {
        self.arguments.as_ref().map_or_else(String::clone, Value::to_string)
    }
}

/// The text of a message's content, which both APIs give as a string or as a list of blocks.
pub(super) fn text_of(content: &Value) -> String {
    let blocks = content.as_array().into_iter().flatten().map(|block| &block["text"]);
    blocks.chain([content]).filter_map(Value::as_str).collect()
}
