//! What a `fuzz` run sent to each tool.

use mcpgrill_core::report::Report;

pub(super) fn section(_report: &Report) -> String {
    String::new()
}
