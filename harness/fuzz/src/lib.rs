//! The fuzzer of mcpgrill: inputs from schemas, and the smallest one that breaks a server.

mod campaign;
mod case;
mod execute;
mod obstacles;
mod oracle;
mod plan;
mod replay;
mod search;
mod sources;
mod triage;

pub use campaign::fuzz;
pub use case::saved::Saved;
pub use oracle::checks::CHECKS;
pub use plan::{Plan, Progress, Watchers};
pub use replay::replay;
