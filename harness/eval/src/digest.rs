//! Names that follow from a text and do not give it away.

use aws_lc_rs::digest::{SHA256, digest};

/// The first `bytes` of the text's SHA-256, in hexadecimal.
pub(crate) fn of(text: &str, bytes: usize) -> String {
    digest(&SHA256, text.as_bytes()).as_ref().iter().take(bytes).map(|byte| format!("{byte:02x}")).collect()
}
