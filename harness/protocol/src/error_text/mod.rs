//! Telling from an error's words what kind of failure it is. Every command asks here.

mod complaint;
mod patterns;
mod purpose;
#[cfg(test)]
mod tests;

use std::fmt;

pub use complaint::{Complaint, Form, first_words, has_quote};
use patterns::*;
pub use purpose::{Language, language_of, quotes_errors};
use serde_json::Value;

use crate::json::any_within;

/// An error says what it is at its start; further on may be an echo of the input.
const TELLING_BYTES: usize = 400;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// An exception that the code did not mean.
    Exception(Runtime),
    /// An SDK's stand-in for an exception, which may be of any kind.
    Masked,
    /// An SQL engine could not parse its query.
    SqlSyntax,
    /// A shell found a quote that was never closed.
    ShellSyntax,
    /// A full-text search or a regular expression could not be parsed.
    SearchSyntax,
    /// The call never got to the tool's work, which therefore stays untested.
    Lacks(Lack),
    /// The code turned the call down on purpose.
    Refusal,
}

/// Whose words an exception has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Runtime {
    Python,
    Node,
    Go,
    Java,
    DotNet,
    Rust,
    Serialiser,
    Sql,
    /// An SDK turned down what the handler returned.
    Sdk,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lack {
    Connection,
    Credentials,
    NotFound,
}

impl ErrorKind {
    /// The kind of the error `text`, if its words tell. `sent` holds the made-up values that the text may repeat.
    pub fn of(text: &str, sent: &Value) -> Option<Self> {
        let text = telling_part(text.trim());
        let words = text.as_bytes();
        let syntax =
            [(Self::SearchSyntax, &SEARCH_SYNTAX), (Self::ShellSyntax, &SHELL_SYNTAX), (Self::SqlSyntax, &SQL_SYNTAX)];
        let vague = [(Self::Exception(Runtime::Python), &PYTHON_CLASSES), (Self::Masked, &MASKED)];
        (UNREACHABLE.is_match(words).then_some(Self::Lacks(Lack::Connection)))
            .or_else(|| MISTAKES.iter().find(|(_, it)| it.is_match(words)).map(|(by, _)| Self::Exception(*by)))
            .or_else(|| syntax.iter().find(|(_, it)| it.is_match(words)).map(|(kind, _)| *kind))
            .or_else(|| unknown_name(words, sent))
            .or_else(|| divides_by_own_zero(words, sent).then_some(Self::Exception(Runtime::Python)))
            .or_else(|| LACKS.iter().find(|(_, it)| it.is_match(words)).map(|(lack, _)| Self::Lacks(*lack)))
            .or_else(|| vague.iter().find(|(_, it)| it.is_match(words)).map(|(kind, _)| *kind))
            .or_else(|| REFUSING.is_match(words).then_some(Self::Refusal))
    }

    /// Whether the words alone show that the code did not mean it.
    pub fn is_unintended(self) -> bool {
        self.is_injectable() || matches!(self, Self::Exception(_) | Self::SearchSyntax)
    }

    /// Whether a quote that causes it shows an injection.
    pub fn is_injectable(self) -> bool {
        matches!(self, Self::SqlSyntax | Self::ShellSyntax)
    }
}

/// Python's traceback says what it is at its end.
fn telling_part(text: &str) -> &str {
    let text = if text.contains("Traceback (most recent call") { text.lines().last().unwrap_or(text) } else { text };
    &text[..text.floor_char_boundary(TELLING_BYTES)]
}

fn unknown_name(words: &[u8], sent: &Value) -> Option<ErrorKind> {
    let (runtime, name) = UNKNOWN_NAMES.iter().find_map(|(by, it)| Some((*by, it.captures(words)?.get(1)?)))?;
    // A name in capitals is an environment variable.
    let is_variable = !name.as_bytes().iter().any(u8::is_ascii_lowercase);
    let name = String::from_utf8_lossy(name.as_bytes()).to_lowercase();
    let is_echo = |value: &Value| match value {
        Value::String(text) => text.to_lowercase().contains(&name),
        other => other.is_number() && other.to_string().contains(&name),
    };
    if any_within(sent, &is_echo) {
        return Some(ErrorKind::Lacks(Lack::NotFound));
    }
    Some(if is_variable { ErrorKind::Lacks(Lack::Credentials) } else { ErrorKind::Exception(runtime) })
}

/// A calculator that is given a zero may say the same on purpose.
fn divides_by_own_zero(words: &[u8], sent: &Value) -> bool {
    DIVISION_BY_ZERO.is_match(words) && !any_within(sent, &|value| value.as_f64() == Some(0.0) || value == "0")
}

impl fmt::Display for ErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Exception(Runtime::Python) => "a Python exception",
            Self::Exception(Runtime::Node) => "a JavaScript exception",
            Self::Exception(Runtime::Go) => "a Go panic",
            Self::Exception(Runtime::Java) => "a Java exception",
            Self::Exception(Runtime::DotNet) => "a .NET exception",
            Self::Exception(Runtime::Rust) => "a Rust panic",
            Self::Exception(Runtime::Serialiser) => "a value that could not be serialised",
            Self::Exception(Runtime::Sql) => "a database's complaint about the code",
            Self::Exception(Runtime::Sdk) => "a result that the server's own SDK turned down",
            Self::Masked => "an error that gives no reason",
            Self::SqlSyntax => "an SQL syntax error",
            Self::ShellSyntax => "a shell's syntax error",
            Self::SearchSyntax => "a syntax error from text that was read as a search expression",
            Self::Lacks(Lack::Connection) => "a back end that could not be reached",
            Self::Lacks(Lack::Credentials) => "missing credentials or settings",
            Self::Lacks(Lack::NotFound) => "something that was not found",
            Self::Refusal => "a refusal",
        })
    }
}
