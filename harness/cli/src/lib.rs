//! Conformance, fuzzing and load harness for MCP servers.
