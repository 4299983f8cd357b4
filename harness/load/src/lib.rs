//! The load generator of mcpgrill.
