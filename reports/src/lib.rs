//! The report writers, diff and baselines of mcpgrill.

pub mod json;
pub mod terminal;
