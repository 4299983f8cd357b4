//! What the steps of one script capture from one another while it runs.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use mcpgrill_protocol::generate::seen;
use mcpgrill_protocol::generate::seen::Capture;
use serde_json::Value;

use crate::case::step::{Script, Step};

pub(crate) struct Bindings<'a> {
    script: &'a [Rc<Step>],
    origins: HashSet<u64>,
    /// The data of each origin's result.
    results: HashMap<u64, Value>,
    /// Where the last step's arguments first turned up.
    traced: Vec<Capture>,
}

impl<'a> Bindings<'a> {
    pub fn new(script: &'a [Rc<Step>]) -> Self {
        let origins = script.iter().flat_map(|step| &step.captures).map(|capture| capture.from.step).collect();
        Self { script, origins, results: HashMap::new(), traced: Vec::new() }
    }

    pub fn with_captures(&self, group: &[Rc<Step>]) -> Script {
        group.iter().map(|step| Rc::new(step.with_captures(&self.results))).collect()
    }

    pub fn note(&mut self, step: u64, result: &Value) {
        let Some(last) = self.script.last().filter(|last| last.number != step) else { return };
        let data = seen::data(result);
        for capture in last.captures_from(step, &data) {
            if !self.traced.iter().any(|known| is_alike(known, &capture)) {
                self.traced.push(capture);
            }
        }
        if self.origins.contains(&step) {
            self.results.insert(step, data);
        }
    }

    /// The first `sent` steps, with the last one capturing from where its values first turned up.
    ///
    /// An id that was guessed, or taken from a list, then follows the write that made it as other steps are dropped.
    pub fn settled(&self, sent: usize) -> Script {
        let is_whole = sent == self.script.len();
        let mut script = self.script[..sent].to_vec();
        if let Some(last) = script.last_mut().filter(|last| is_whole && last.with_captures(&self.results) == ***last) {
            let others =
                last.captures.iter().filter(|capture| !self.traced.iter().any(|traced| is_alike(traced, capture)));
            *last =
                Rc::new(Step { captures: self.traced.iter().chain(others).cloned().collect(), ..Step::clone(last) });
        }
        script
    }
}

fn is_alike(a: &Capture, b: &Capture) -> bool {
    (&a.argument, &a.value) == (&b.argument, &b.value)
}
