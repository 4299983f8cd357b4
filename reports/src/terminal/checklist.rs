//! The go-live checklist that ends a `check` summary.

use mcpgrill_core::report::Report;

pub(super) fn section(_report: &Report) -> String {
    String::new()
}
