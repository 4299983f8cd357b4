//! The reference MCP server of mcpgrill, and its faults.
