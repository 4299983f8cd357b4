//! Judging answers as JSON text, with no tree built, for when every answer of a load run is judged.

mod message;
mod results;

pub use message::Message;
pub use results::{judge_array_result, judge_error, judge_tool_result};

/// Why an answer is no success.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Unsuccessful {
    Malformed(String),
    OffSchema(String),
    RateLimited,
    Error(i64),
    ToolError,
    InputRequired,
}

fn malformed(problem: impl ToString) -> Unsuccessful {
    Unsuccessful::Malformed(problem.to_string())
}
