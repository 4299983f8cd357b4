//! Tools whose results hold images, sound and resources.

use super::Tool;

pub fn tools() -> Vec<Tool> {
    Vec::new()
}
