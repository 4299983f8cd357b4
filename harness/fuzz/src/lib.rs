//! The schema-driven fuzzer of mcpgrill.
