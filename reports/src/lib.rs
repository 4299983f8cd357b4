//! The report writers, diff and baselines of mcpgrill.
