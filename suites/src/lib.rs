//! The checks of mcpgrill, and its message schemas.
