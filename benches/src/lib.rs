//! Benchmarks of mcpgrill.
