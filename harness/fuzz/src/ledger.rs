//! What the steps of one script lend each other while it is played.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde_json::Value;

use crate::seen::{self, Loan};
use crate::step::{Script, Step};

pub(crate) struct Ledger<'a> {
    script: &'a [Rc<Step>],
    lenders: HashSet<u64>,
    /// The data of each lender's result.
    results: HashMap<u64, Value>,
    /// Where the last step's arguments first turned up.
    traced: Vec<Loan>,
}

impl<'a> Ledger<'a> {
    pub fn new(script: &'a [Rc<Step>]) -> Self {
        let lenders = script.iter().flat_map(|step| &step.loans).map(|loan| loan.from.step).collect();
        Self { script, lenders, results: HashMap::new(), traced: Vec::new() }
    }

    pub fn repaid(&self, group: &[Rc<Step>]) -> Script {
        group.iter().map(|step| Rc::new(step.repaid(&self.results))).collect()
    }

    pub fn note(&mut self, step: u64, result: &Value) {
        let Some(last) = self.script.last().filter(|last| last.number != step) else { return };
        let data = seen::data(result);
        for loan in last.loans_from(step, &data) {
            if !self.traced.iter().any(|known| is_alike(known, &loan)) {
                self.traced.push(loan);
            }
        }
        if self.lenders.contains(&step) {
            self.results.insert(step, data);
        }
    }

    /// The first `sent` steps, with the last one borrowing from where its values first turned up.
    ///
    /// An id that was guessed, or taken from a list, then follows the write that made it as other steps are dropped.
    pub fn settled(&self, sent: usize) -> Script {
        let is_whole = sent == self.script.len();
        let mut script = self.script[..sent].to_vec();
        if let Some(last) = script.last_mut().filter(|last| is_whole && last.repaid(&self.results) == ***last) {
            let others = last.loans.iter().filter(|loan| !self.traced.iter().any(|traced| is_alike(traced, loan)));
            *last = Rc::new(Step { loans: self.traced.iter().chain(others).cloned().collect(), ..Step::clone(last) });
        }
        script
    }
}

fn is_alike(a: &Loan, b: &Loan) -> bool {
    (&a.argument, &a.value) == (&b.argument, &b.value)
}
