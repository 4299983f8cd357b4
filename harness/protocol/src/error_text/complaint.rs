//! The failure that an answer reports, with or without saying so in its envelope.

use std::fmt;

use serde_json::Value;

use super::patterns::ANNOUNCEMENT;
use super::purpose::runs_code;
use super::{ErrorKind, Language, Runtime, TELLING_BYTES, language_of, quotes_errors};
use crate::json::any_within;
use crate::rate_limit::Refusal;
use crate::surface::Tool;
use crate::text::clip;

/// A longer text is a document, even if it begins like an error.
const LONGEST_ANNOUNCED: usize = 4000;
const SHOWN_BYTES: usize = 200;
const LONGEST_BARE: usize = 160;
/// An object with more members is a record that has an error among its data.
const MOST_MEMBERS: usize = 5;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Complaint {
    /// The start of its text.
    pub words: String,
    pub kind: Option<ErrorKind>,
    pub form: Form,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// A JSON-RPC error, or a result with `isError`.
    Flagged,
    /// A success that begins "Error: …", or is an object such as `{"error": …}`.
    Announced,
    /// A success that is nothing but an exception's message. It might be data.
    Bare,
}

impl Complaint {
    /// What `answer` complains of, if anything. `tool` is the one that was called with `arguments`, if one was.
    pub fn of(answer: Refusal, tool: Option<&Tool>, arguments: &Value) -> Option<Self> {
        let text = answer.words().trim();
        let (words, form) = if !answer.error.is_null() || answer.result["isError"] == true {
            (error_member(text).unwrap_or_else(|| text.to_owned()), Form::Flagged)
        } else if tool.is_none() || text.len() > LONGEST_ANNOUNCED {
            return None;
        } else if let Some(words) = error_member(text).or_else(|| is_announced(text).then(|| text.to_owned())) {
            (words, Form::Announced)
        } else if text.len() <= LONGEST_BARE && !text.contains('\n') && !text.starts_with(['{', '[', '\'']) {
            (text.to_owned(), Form::Bare)
        } else {
            return None;
        };
        let detail = || ErrorKind::of(answer.error["data"].as_str()?, arguments);
        let kind = match ErrorKind::of(&words, arguments) {
            Some(ErrorKind::Masked) => detail().or(Some(ErrorKind::Masked)),
            None if words.is_empty() => Some(ErrorKind::Masked),
            Some(kind) if tool.is_some_and(|tool| is_the_callers(kind, tool, arguments)) => Some(ErrorKind::Refusal),
            kind => kind,
        };
        let complaint = Self { words: clip(&words, TELLING_BYTES), kind, form };
        let is_own = match form {
            Form::Flagged => true,
            Form::Announced => !tool.is_some_and(quotes_errors),
            Form::Bare => complaint.is_unintended() && !tool.is_some_and(quotes_errors),
        };
        is_own.then_some(complaint)
    }

    pub fn is_unintended(&self) -> bool {
        self.kind.is_some_and(ErrorKind::is_unintended)
    }

    /// Whether the call never got to the tool's work.
    pub fn leaves_untested(&self) -> bool {
        matches!(self.kind, Some(ErrorKind::Lacks(_)))
    }
}

/// Whether any text within `arguments` has a quote that would end a string in SQL or in a shell.
pub fn has_quote(arguments: &Value) -> bool {
    any_within(arguments, &|value| value.as_str().is_some_and(|text| text.contains(['\'', '"'])))
}

/// The start of an error, on one line.
pub fn first_words(text: &str) -> String {
    clip(&text.split_whitespace().collect::<Vec<_>>().join(" "), SHOWN_BYTES)
}

/// A few words for a failure's "found".
impl fmt::Display for Complaint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = self.kind.map_or("a failure".to_owned(), |kind| kind.to_string());
        let form = if self.form == Form::Flagged { "" } else { ", returned as a success" };
        write!(f, "{kind}{form}: {}", first_words(&self.words))
    }
}

/// Whether the error may be that of a query or program which the call itself gave.
fn is_the_callers(kind: ErrorKind, tool: &Tool, arguments: &Value) -> bool {
    let names = arguments.as_object().into_iter().flatten().filter(|(_, value)| value.is_string() || value.is_array());
    let mut languages = names.filter_map(|(name, _)| language_of(tool, name));
    match kind {
        ErrorKind::SqlSyntax | ErrorKind::SearchSyntax | ErrorKind::Exception(Runtime::Sql) => {
            languages.next().is_some()
        }
        ErrorKind::Exception(Runtime::Serialiser | Runtime::Sdk) => false,
        ErrorKind::Exception(_) | ErrorKind::ShellSyntax => {
            runs_code(tool) || languages.any(|language| language == Language::Program)
        }
        _ => false,
    }
}

fn is_announced(text: &str) -> bool {
    ANNOUNCEMENT.is_match(text.as_bytes())
}

/// The words of JSON such as `{"error": "…"}` or `{"success": false, "message": "…"}`.
fn error_member(text: &str) -> Option<String> {
    let json: Value = text.starts_with(['{', '[']).then(|| serde_json::from_str(text).ok())??;
    // A list of one error stands for the error.
    let json = json.as_array().filter(|items| items.len() == 1).map_or(&json, |items| &items[0]);
    json.as_object().filter(|members| members.len() <= MOST_MEMBERS && !members.contains_key("id"))?;
    let has_failed =
        json["success"] == false || json["ok"] == false || json["status"] == "error" || json["error"] == true;
    let is_about_a_job = json.get("status").is_some_and(Value::is_string) && json["status"] != "error";
    let own = json["error"].as_str().or(json["error"]["message"].as_str()).filter(|_| has_failed || !is_about_a_job);
    let words = own.or(json["message"].as_str().filter(|_| has_failed));
    let words = words.or(json["text"].as_str().filter(|text| is_announced(text)));
    words.filter(|words| !words.is_empty()).map(str::to_owned)
}
