//! A user's own scenario: ordered steps, with what each sends, captures and expects.
//!
//! A [`Scenario`] never changes while it runs, so any number of sessions and threads may share one. All that belongs
//! to one pass through it is in its [`Values`]:
//!
//! 1. Once, [`Scenario::fit_to`] the server's tools, and ask [`Scenario::forbidden_tool`].
//! 2. [`Scenario::begin`] a pass.
//! 3. For each step: [`Values::set_marker`] if it [`Step::is_marked`], send its [`Step::params`], and
//!    [`Step::judge`] the answer. After a failure, go on to the clean-up steps that are [`Template::is_ready`].

mod judge;
mod matcher;
mod path;
mod template;
#[cfg(test)]
mod tests;
mod values;

use std::num::NonZeroU32;
use std::time::Duration;

pub use judge::{Answer, Mismatch};
pub use matcher::Matcher;
pub use path::Path;
use regex::Regex;
pub use template::{Template, escape};
pub use values::{Scope, Slot, Values};

use crate::listing::Listing;
use crate::surface::Surface;
use crate::tool_policy::ToolPolicy;

#[derive(Debug, Clone)]
pub struct Scenario {
    pub name: String,
    /// The file that holds it, and its line there.
    pub file: String,
    pub line: usize,
    pub weight: NonZeroU32,
    /// mcpgrill wrote it from a client's traffic, so nobody has vouched for its calls.
    pub is_recorded: bool,
    pub steps: Vec<Step>,
    /// They run after `steps`, also when one of those failed.
    pub cleanup: Vec<Step>,
    pub data: Option<Data>,
    /// What the server's requests get between steps, and in steps that give no answers of their own.
    pub answers: Option<Template>,
}

/// The rows of a CSV file. Each makes one pass through the scenario.
#[derive(Debug, Clone)]
pub struct Data {
    pub file: String,
    /// Never empty. Each has its line in the file, and the values that a pass begins with.
    pub rows: Vec<(usize, Values)>,
}

#[derive(Debug, Clone)]
pub struct Step {
    /// What reports call it. No two steps of a scenario share one.
    pub name: String,
    pub line: usize,
    pub operation: Operation,
    /// Always an object.
    pub params: Template,
    pub outcome: Outcome,
    pub texts: Vec<TextExpectation>,
    pub expectations: Vec<Expectation>,
    pub captures: Vec<Capture>,
    pub within: Option<Duration>,
    /// How many such calls are made at once. Each is judged, on a copy of the values.
    pub parallel: usize,
    /// The key in `auth.tokens` of the caller.
    pub caller: Option<String>,
    /// The pause after it, under load.
    pub think: Option<Duration>,
    /// For how long it is made again while it fails.
    pub retry: Option<Duration>,
    /// If the answer is held against a snapshot, the paths that may differ.
    pub snapshot: Option<Vec<Path>>,
    /// An object for [`crate::client::Answers`].
    pub answers: Option<Template>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Operation {
    Tool(String),
    Resource,
    Prompt,
    List(Listing),
}

/// How a call is expected to end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Success,
    /// `isError`, a JSON-RPC error or an HTTP 4xx, since SDKs differ in which they use.
    Refusal,
    ToolError,
    Code(i64),
}

/// Text that an answer must hold, or must not.
#[derive(Debug, Clone)]
pub struct TextExpectation {
    pub line: usize,
    pub text: Template,
    pub is_wanted: bool,
}

#[derive(Debug, Clone)]
pub struct Expectation {
    pub line: usize,
    pub path: Path,
    pub matcher: Matcher,
}

#[derive(Debug, Clone)]
pub struct Capture {
    pub line: usize,
    pub name: String,
    pub slot: Slot,
    pub path: Path,
    /// Its first group, or else its whole match, is taken from the text at `path`.
    pub pattern: Option<Regex>,
}

impl Scenario {
    /// Gives each cell of the data the type that its argument's schema asks for. The error names a cell that has none.
    pub fn fit_to(&mut self, surface: &Surface) -> Result<(), String> {
        for step in self.steps.iter_mut().chain(&mut self.cleanup) {
            let Some(tool) = step.operation.tool().and_then(|name| surface.tool(name)) else { continue };
            if let Some(arguments) = step.params.member_mut("arguments") {
                arguments.fit_to(&tool["inputSchema"], &tool["inputSchema"]);
            }
            // A step that expects a refusal may well send what does not fit.
            let Some(data) = self.data.as_ref().filter(|_| step.outcome == Outcome::Success) else { continue };
            if let Some((line, problem)) = data.rows.iter().find_map(|(at, row)| Some((at, step.params.misfit(row)?))) {
                return Err(format!("{}:{line}: {problem} (an argument of {})", data.file, tool.name()));
            }
        }
        Ok(())
    }

    /// Why it may not run, if it calls a tool that it may not.
    pub fn forbidden_tool(&self, policy: &ToolPolicy) -> Option<String> {
        let tools = || self.all_steps().filter_map(|step| step.operation.tool());
        if let Some(tool) = tools().find(|tool| !policy.may_call_as_given(tool)) {
            return Some(format!("it calls {tool}, which tools.deny forbids"));
        }
        let unvouched = std::collections::BTreeSet::from_iter(tools().filter(|tool| !policy.may_pick(tool)));
        let flags: Vec<_> = unvouched.iter().map(|tool| format!("--allow-tool {tool}")).collect();
        (self.is_recorded && !flags.is_empty())
            .then(|| format!("it was recorded, and calls tools that may write; pass {}", flags.join(" ")))
    }

    pub fn all_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().chain(&self.cleanup)
    }

    /// How many passes it takes to use each row once.
    pub fn passes(&self) -> usize {
        self.data.as_ref().map_or(1, |data| data.rows.len())
    }

    /// The values that the pass of this number begins with. After the last row comes the first again.
    pub fn begin(&self, pass: usize) -> Values {
        self.data.as_ref().map(|data| data.rows[pass % data.rows.len()].1.clone()).unwrap_or_default()
    }
}

impl Step {
    /// Whether it sends `{unique}`, and so needs a new marker for each call.
    pub fn is_marked(&self) -> bool {
        self.params.uses(Slot::MARKER)
    }
}

impl Operation {
    pub fn method(&self) -> &'static str {
        match self {
            Self::Tool(_) => "tools/call",
            Self::Resource => "resources/read",
            Self::Prompt => "prompts/get",
            Self::List(listing) => listing.method,
        }
    }

    /// The array that holds the substance of its result.
    pub fn member(&self) -> &'static str {
        match self {
            Self::Tool(_) => "content",
            Self::Resource => "contents",
            Self::Prompt => "messages",
            Self::List(listing) => listing.member,
        }
    }

    pub fn tool(&self) -> Option<&str> {
        if let Self::Tool(name) = self { Some(name) } else { None }
    }
}
