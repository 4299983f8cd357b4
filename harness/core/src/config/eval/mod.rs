//! Evaluation files: requests for a model, each with the calls that are right for it.

mod compile;
pub mod draft;
mod form;
mod threshold;

use std::collections::HashMap;
use std::path::Path;

pub use form::File as EvalFile;
use mcpgrill_protocol::scenario::{Capture, Expectation};
use mcpgrill_protocol::surface::Surface;
use mcpgrill_protocol::text;
use serde_json::Value;
pub use threshold::Threshold;

use super::file::Variables;
use super::scenario::compile::Reader;
use super::scenario::read_form;
use crate::BadInput;
use crate::scrub::Scrubber;

#[derive(Debug, Clone)]
pub struct Cases {
    pub file: String,
    pub system: Option<String>,
    pub thresholds: Vec<Threshold>,
    pub all: Vec<Case>,
}

#[derive(Debug, Clone)]
pub struct Case {
    /// No two cases of a file share one.
    pub name: String,
    pub line: usize,
    pub history: Vec<Turn>,
    pub ask: String,
    /// With none, the right answer calls no tool.
    pub steps: Vec<Step>,
    pub is_in_any_order: bool,
    /// Tools that are neither right nor wrong.
    pub may_call: Vec<String>,
    pub is_held_out: bool,
    pub is_model_labelled: bool,
}

#[derive(Debug, Clone)]
pub enum Turn {
    User(String),
    Assistant(String),
    Call { tool: String, arguments: Value, result: Value },
}

/// One call that the model should make.
#[derive(Debug, Clone)]
pub struct Step {
    pub line: usize,
    /// Any of them is right. Never empty.
    pub tools: Vec<String>,
    /// Their paths lead into the arguments.
    pub expectations: Vec<Expectation>,
    pub captures: Vec<Capture>,
    /// What the model gets in place of the server's answer.
    pub result: Option<Value>,
}

impl Cases {
    /// The cases in the text of the file at `path`. `scrubber` learns the secrets that they use.
    pub fn parse(source: &str, path: &Path, scrubber: &Scrubber) -> Result<Self, BadInput> {
        let (file, written): (_, EvalFile) = (path.display().to_string(), read_form(source, path)?);
        let variables = Variables::new(source, &file);
        let reader = Reader::new(source, path, &variables);
        let all: Result<Vec<_>, _> =
            written.case.into_iter().map(|case| compile::case(case, &reader, &variables)).collect();
        variables.secrets.borrow().iter().for_each(|secret| scrubber.secret(secret));
        let mut all = all.map_err(|BadInput(mistake)| BadInput(variables.hide_secrets(&mistake)))?;
        if all.is_empty() {
            return Err(BadInput(format!("{file} has no [[case]]; --draft has the model write a first file")));
        }
        let mut uses = HashMap::new();
        for case in &mut all {
            let count = *uses.entry(case.name.clone()).and_modify(|count| *count += 1).or_insert(1);
            case.name.extend((count > 1).then(|| format!(" #{count}")));
        }
        let thresholds = written.thresholds.into_iter().map(toml::Spanned::into_inner).collect();
        Ok(Self { file, system: written.system, thresholds, all })
    }

    /// No model can pick a tool that the server does not list, so such a label is the file's mistake.
    pub fn ensure_listed(&self, surface: &Surface) -> Result<(), BadInput> {
        for case in &self.all {
            let right = case.steps.iter().flat_map(|step| step.tools.iter().map(|tool| (step.line, tool)));
            let mut named = right.chain(case.may_call.iter().map(|tool| (case.line, tool)));
            if let Some((line, tool)) = named.find(|(_, tool)| surface.tool(tool).is_none()) {
                let near = text::nearest(tool, surface.tools.iter().map(|tool| tool.name()));
                let advice = near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
                return Err(BadInput(format!("{}:{line}: the server lists no tool `{tool}`{advice}", self.file)));
            }
        }
        Ok(())
    }
}
