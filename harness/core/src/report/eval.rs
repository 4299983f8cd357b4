//! How well a model chose among the server's tools.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct EvalReport {
    pub model: String,
    pub api: String,
    /// Where the requests went.
    pub endpoint: String,
    /// The client whose view of the tools the model had.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub client: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub temperature: Option<f64>,
    pub repeat: usize,
    /// Of the cases that are not held out.
    #[serde(flatten)]
    pub figures: Figures,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held_out: Option<Figures>,
    /// Of all answers, cached or not. What this run spent is under `run`.
    pub tokens: Tokens,
    /// How many cases have a label that no person has checked.
    pub model_labelled: usize,
    /// The tools that the model called and mcpgrill did not.
    pub stood_in: BTreeSet<String>,
    /// The commonest first.
    pub confusions: Vec<Confusion>,
    /// Of each tool in `confusions`, as the model got it.
    pub descriptions: BTreeMap<String, String>,
    pub cases: Vec<CaseReport>,
}

/// A figure is `None` where there was nothing to measure it on.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Figures {
    pub selection_accuracy: Option<f64>,
    pub argument_accuracy: Option<f64>,
    pub invalid_call_rate: Option<f64>,
    pub needless_calls_per_task: Option<f64>,
    pub mean_turns: Option<f64>,
    pub calls_per_task: Option<f64>,
    pub result_tokens_per_task: Option<f64>,
    /// The 95% interval of each share, by its member's name.
    pub intervals: BTreeMap<String, [f64; 2]>,
    pub counts: Counts,
}

/// Sums over attempts. An untested attempt counts under `untested` alone.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counts {
    pub attempts: u64,
    pub untested: u64,
    pub right_tool: u64,
    /// The attempts with the right tool, in a case that says which arguments are right.
    pub arguments_judged: u64,
    pub right_arguments: u64,
    pub turns: u64,
    pub calls: u64,
    pub invalid_calls: u64,
    pub needless_calls: u64,
    pub result_tokens: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Confusion {
    /// Any of them was right. With none, no call was.
    pub expected: Vec<String>,
    /// `None` if the model called no tool.
    pub chosen: Option<String>,
    pub count: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CaseReport {
    /// A digest of its name, by which `diff` pairs it.
    pub id: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub held_out: bool,
    pub counts: Counts,
    /// A held-out case has none, unless they were asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub details: Option<Details>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Details {
    pub name: String,
    pub line: usize,
    /// The right tools in words, such as `list_orders, then get_order`.
    pub expected: String,
    pub attempts: Vec<AttemptReport>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AttemptReport {
    pub outcome: Outcome,
    /// What was wrong, or why it was not tested.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub calls: Vec<CallReport>,
    /// The start of the model's last words.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub answer: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Right,
    WrongTool,
    WrongArguments,
    Untested,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CallReport {
    /// Counted from 1.
    pub turn: usize,
    pub tool: String,
    /// The start of them, as text, since they may be no JSON.
    pub arguments: String,
    /// Why no server could take it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub invalid: Option<String>,
    /// The server was asked.
    pub ran: bool,
    /// The start of what the model got back.
    pub result: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    Selection,
    Arguments,
    InvalidCalls,
    NeedlessCalls,
    Turns,
    Calls,
    ResultTokens,
}

impl Measure {
    pub const ALL: [Self; 7] = [
        Self::Selection,
        Self::Arguments,
        Self::InvalidCalls,
        Self::NeedlessCalls,
        Self::Turns,
        Self::Calls,
        Self::ResultTokens,
    ];

    fn names(self) -> [&'static str; 3] {
        match self {
            Self::Selection => ["selection_accuracy", "selection", "selection accuracy"],
            Self::Arguments => ["argument_accuracy", "arguments", "argument accuracy"],
            Self::InvalidCalls => ["invalid_call_rate", "invalid_calls", "invalid calls"],
            Self::NeedlessCalls => ["needless_calls_per_task", "needless_calls", "needless calls a task"],
            Self::Turns => ["mean_turns", "turns", "turns a task"],
            Self::Calls => ["calls_per_task", "calls", "calls a task"],
            Self::ResultTokens => ["result_tokens_per_task", "result_tokens", "result tokens a task"],
        }
    }

    /// Its member of [`Figures`].
    pub fn member(self) -> &'static str {
        self.names()[0]
    }

    /// What a threshold may also call it.
    pub fn short_name(self) -> &'static str {
        self.names()[1]
    }

    pub fn title(self) -> &'static str {
        self.names()[2]
    }

    pub fn is_share(self) -> bool {
        matches!(self, Self::Selection | Self::Arguments | Self::InvalidCalls)
    }

    pub fn more_is_better(self) -> bool {
        matches!(self, Self::Selection | Self::Arguments)
    }

    /// Its numerator and denominator.
    pub fn fraction(self, counts: &Counts) -> (u64, u64) {
        match self {
            Self::Selection => (counts.right_tool, counts.attempts),
            Self::Arguments => (counts.right_arguments, counts.arguments_judged),
            Self::InvalidCalls => (counts.invalid_calls, counts.calls),
            Self::NeedlessCalls => (counts.needless_calls, counts.attempts),
            Self::Turns => (counts.turns, counts.attempts),
            Self::Calls => (counts.calls, counts.attempts),
            Self::ResultTokens => (counts.result_tokens, counts.attempts),
        }
    }

    pub fn of(self, counts: &Counts) -> Option<f64> {
        match self.fraction(counts) {
            // A model that made no call made no invalid one.
            (_, 0) => (self == Self::InvalidCalls && counts.attempts > 0).then_some(0.0),
            (part, whole) => Some(part as f64 / whole as f64),
        }
    }

    pub fn spell(self, figure: f64) -> String {
        match self {
            _ if self.is_share() => format!("{:.1}%", 100.0 * figure),
            Self::ResultTokens => format!("{figure:.0}"),
            _ => format!("{figure:.2}"),
        }
    }
}

impl std::iter::Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |a, b| Self {
            attempts: a.attempts.saturating_add(b.attempts),
            untested: a.untested.saturating_add(b.untested),
            right_tool: a.right_tool.saturating_add(b.right_tool),
            arguments_judged: a.arguments_judged.saturating_add(b.arguments_judged),
            right_arguments: a.right_arguments.saturating_add(b.right_arguments),
            turns: a.turns.saturating_add(b.turns),
            calls: a.calls.saturating_add(b.calls),
            invalid_calls: a.invalid_calls.saturating_add(b.invalid_calls),
            needless_calls: a.needless_calls.saturating_add(b.needless_calls),
            result_tokens: a.result_tokens.saturating_add(b.result_tokens),
        })
    }
}

impl Tokens {
    pub fn total(self) -> u64 {
        self.input.saturating_add(self.output)
    }

    pub fn add(&mut self, more: Self) {
        *self = Self { input: self.input.saturating_add(more.input), output: self.output.saturating_add(more.output) };
    }
}
