//! The shape of all that a server sends: one description, turned into a JSON Schema for each revision.
//!
//! `TOOL.violation(revision, value)` says where a value breaks a definition. Members that are marked `apart` have a
//! check of their own and are left to it, so that one cause makes one finding.

mod asking;
mod content;
mod features;
mod protocol;
mod shape;
#[cfg(test)]
mod shared_data;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use asking::*;
pub use content::*;
pub use features::*;
use jsonschema::Validator;
use mcpgrill_protocol::schema;
use parking_lot::Mutex;
pub use protocol::*;
use shape::{Scope, Shape};

use crate::prelude::*;

/// A shape with the name that the specification's schema gives it.
#[derive(Debug, Clone, Copy)]
pub struct Definition {
    name: &'static str,
    shape: Shape,
}

const fn define(name: &'static str, shape: Shape) -> Definition {
    Definition { name, shape }
}

impl Definition {
    /// Where and why `value` first breaks this definition in `revision`.
    pub fn violation(&self, revision: Revision, value: &Value) -> Option<String> {
        let validator = self.validator(revision);
        (!validator.is_valid(value)).then(|| validator.validate(value).err().map(|error| schema::explain(&error)))?
    }

    /// Passes if `value` fits this definition in `revision`.
    pub fn judge(&self, revision: Revision, value: &Value) -> Verdict {
        self.violation(revision, value).map_or(Ok(()), |found| Err(Stop::fail(format!("a valid {}", self.name), found)))
    }

    /// Compiled at first use, since a run meets few of the definitions.
    fn validator(&self, revision: Revision) -> Arc<Validator> {
        static COMPILED: Mutex<BTreeMap<(&str, Revision), Arc<Validator>>> = Mutex::new(BTreeMap::new());
        let mut compiled = COMPILED.lock();
        let compile = || Arc::new(self.compile(Scope { revision, with_apart: false }));
        Arc::clone(compiled.entry((self.name, revision)).or_insert_with(compile))
    }

    fn compile(&self, scope: Scope) -> Validator {
        jsonschema::draft7::new(&self.shape.to_schema(scope)).expect("every shape makes a valid schema")
    }
}
