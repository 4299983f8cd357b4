//! Faults for the `stdio/` checks.

use super::prelude::*;
use crate::transport::stdio::line_length;

pub(super) const FAULTS: &[Fault] = &[
    Fault::new("stdio/only-messages-on-stdout", &[Set(|_| println!("orders is ready"))]),
    Fault::new(
        "stdio/only-messages-on-stdout:json-log",
        &[Before("tools/list", |call| call.outbox.send(json!({"level": "info", "msg": "listing tools"})))],
    ),
    Fault::new("stdio/one-message-per-line", &[OnOutput(indent_progress)]),
    Fault::new("stdio/reads-line-framing", &[Set(|settings| settings.frame_length = one_read_of_a_line)]),
    Fault::new("stdio/exits-on-eof", &[Before("server/discover", |call| std::mem::forget(call.outbox.clone()))]),
];

fn indent_progress(bytes: &mut Vec<u8>) {
    let message: Value = serde_json::from_slice(bytes).unwrap_or_default();
    if message["method"] == "notifications/progress" {
        *bytes = format!("{message:#}").into_bytes();
    }
}

/// Takes a short read for a whole message, even though its line has not ended.
fn one_read_of_a_line(read: &[u8]) -> Option<usize> {
    const SHORT: usize = 30;
    line_length(read).or((read.starts_with(b"{") && read.len() < SHORT).then_some(read.len()))
}
