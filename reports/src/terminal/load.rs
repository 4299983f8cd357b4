//! The figures of a `load` run.

use mcpgrill_core::report::Report;

pub(super) fn section(_report: &Report) -> String {
    String::new()
}
