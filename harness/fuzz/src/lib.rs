//! The fuzzer of mcpgrill: inputs from schemas, and the smallest one that breaks a server.

mod checks;

pub use checks::CHECKS;
