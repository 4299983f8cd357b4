//! Tools that ask the client for something.

use super::Tool;

pub fn tools() -> Vec<Tool> {
    Vec::new()
}
