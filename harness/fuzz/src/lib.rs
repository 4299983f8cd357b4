//! The fuzzer of mcpgrill: inputs from schemas, and the smallest one that breaks a server.

mod campaign;
mod checks;
mod dice;
mod findings;
mod harmless;
mod investigation;
mod judge;
mod ledger;
mod play;
mod replay;
mod rig;
mod saved;
mod schema;
mod search;
mod seen;
mod shrink;
mod simpler_scripts;
mod sources;
mod step;
mod template;

use mcpgrill_core::check::Check;
use proptest::strategy::{Strategy, ValueTree};
use serde_json::Value;

use campaign::Schedule;
pub use campaign::{Plan, Progress, fuzz};
pub use checks::CHECKS;
pub use dice::runner;
pub use replay::replay;
pub use saved::Saved;
pub use schema::{Label, Schema, Style};

/// What the suites lend the fuzzer to judge answers with.
#[derive(Debug, Clone)]
pub struct Watchers {
    /// The passive checks.
    pub monitors: Vec<&'static Check>,
    /// The runtime whose stack trace a value holds, if it holds one.
    pub stack_trace: fn(&Value) -> Option<&'static str>,
}

/// `count` plain, harmless arguments that a tool's `schema` accepts. The error names the keyword that stopped it.
pub fn sample_arguments(schema: &Value, seed: u64, count: usize) -> Result<Vec<Value>, String> {
    let (schema, mut runner) = (Schema::of_arguments(schema)?, runner(seed, ""));
    let absent_folder = std::env::temp_dir().join("mcpgrill-scratch").display().to_string();
    let mut sample = || {
        let tree = schema.valid(Style::Plain).new_tree(&mut runner).map_err(|reason| reason.to_string())?;
        Ok(harmless::in_folder(&tree.current().value, &absent_folder).into_owned())
    };
    (0..count).map(|_| sample()).collect()
}
