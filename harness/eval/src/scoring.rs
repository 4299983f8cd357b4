//! Holding a model's calls against a case, turn by turn.

use mcpgrill_core::config::eval::{Case, Step};
use mcpgrill_protocol::scenario::{Answer, Operation, Values};
use serde_json::Value;

/// A call in the server's names.
#[derive(Debug, Clone)]
pub(crate) struct Choice {
    pub tool: String,
    pub is_offered: bool,
    /// Null if they are no object.
    pub arguments: Value,
    pub objection: Option<String>,
}

/// The first turn that went astray.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Miss {
    pub expected: Vec<String>,
    pub chosen: Option<String>,
}

#[derive(Debug)]
pub(crate) struct Score<'a> {
    case: &'a Case,
    /// The steps that no call has matched yet.
    open: Vec<&'a Step>,
    values: Values,
    pub miss: Option<Miss>,
    /// The first thing that was wrong with the arguments of a right tool.
    pub wrong_arguments: Option<String>,
    pub needless_calls: u64,
}

impl<'a> Score<'a> {
    pub fn new(case: &'a Case) -> Self {
        let (open, values) = (case.steps.iter().collect(), Values::default());
        Self { case, open, values, miss: None, wrong_arguments: None, needless_calls: 0 }
    }

    /// Whether nothing that the model does next can change the verdict on its choice of tools.
    pub fn is_decided(&self) -> bool {
        self.miss.is_some() || (self.open.is_empty() && !self.case.steps.is_empty())
    }

    /// Scores the calls of one turn, among which order means nothing, and gives the step that each one is.
    pub fn turn(&mut self, choices: &[Choice]) -> Vec<Option<&'a Step>> {
        let mut steps = vec![None; choices.len()];
        while let Some((open, chosen)) = self.best_pair(choices, &steps) {
            let step = self.open.remove(open);
            self.wrong_arguments = self.wrong_arguments.take().or_else(|| self.fault(step, &choices[chosen]));
            steps[chosen] = Some(step);
        }
        let unmatched = choices.iter().zip(&steps).filter(|(_, step)| step.is_none()).map(|(choice, _)| choice);
        let unasked: Vec<_> = unmatched.filter(|choice| !self.case.may_call.contains(&choice.tool)).collect();
        self.needless_calls += unasked.iter().filter(|choice| choice.objection.is_none()).count() as u64;
        // Calling a right tool again, as after an error, is no choice of another.
        let stray = unasked.iter().find(|choice| !self.was_right(choice));
        if let Some(stray) = stray.filter(|_| steps.iter().all(Option::is_none)) {
            self.missed(Some(stray.tool.clone()));
        }
        steps
    }

    /// Takes what later steps need from the result of `step`.
    pub fn capture(&mut self, step: &Step, result: &Value) -> Result<(), String> {
        let document = Answer::Result(result).document(&Operation::Tool(String::new()));
        let taken = step.captures.iter().try_for_each(|capture| capture.take(&document, &mut self.values));
        match taken {
            // A wrong call may well give nothing to capture, and the verdict then stands without it.
            Err(it) if self.miss.is_none() && self.wrong_arguments.is_none() => {
                Err(format!("line {} expects {}, and found {}", it.line, it.expected, it.found))
            }
            _ => Ok(()),
        }
    }

    /// The model makes no more calls.
    pub fn finish(&mut self) {
        if !self.open.is_empty() {
            self.missed(None);
        }
    }

    fn missed(&mut self, chosen: Option<String>) {
        if !self.is_decided() {
            self.miss =
                Some(Miss { expected: self.open.first().map(|it| it.tools.clone()).unwrap_or_default(), chosen });
        }
    }

    /// A step that is due and a free call of its tool, with the right arguments if there is such a pair.
    fn best_pair(&self, choices: &[Choice], taken: &[Option<&Step>]) -> Option<(usize, usize)> {
        let due = if self.case.is_in_any_order { self.open.len() } else { self.open.len().min(1) };
        let pairs = (0..due).flat_map(|open| (0..choices.len()).map(move |chosen| (open, chosen)));
        let fitting =
            pairs.filter(|&(open, chosen)| taken[chosen].is_none() && is_for(self.open[open], &choices[chosen]));
        // A step that takes anything must not take the call that a stricter one needs.
        fitting.min_by_key(|&(open, chosen)| {
            let step = self.open[open];
            (self.fault(step, &choices[chosen]).is_some(), step.expectations.is_empty(), step.tools.len())
        })
    }

    fn was_right(&self, choice: &Choice) -> bool {
        let is_done = |step: &&Step| !self.open.iter().any(|open| std::ptr::eq(*open, *step));
        self.case.steps.iter().filter(is_done).any(|step| is_for(step, choice))
    }

    fn fault(&self, step: &Step, choice: &Choice) -> Option<String> {
        let unmet = || step.expectations.iter().find_map(|it| it.check(&choice.arguments, &self.values).err());
        let fault = choice
            .objection
            .clone()
            .or_else(|| unmet().map(|it| format!("expected {}; found {}", it.expected, it.found)));
        fault.map(|fault| format!("{}: {fault}", choice.tool))
    }
}

fn is_for(step: &Step, choice: &Choice) -> bool {
    choice.is_offered && step.tools.contains(&choice.tool)
}
