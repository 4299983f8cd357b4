//! JSON-RPC: the envelope of every message, and the errors for bad ones.

use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[VERSION_MEMBER];

const VERSION_MEMBER: Check = Check {
    id: "jsonrpc/version-member",
    title: "Every message says `\"jsonrpc\": \"2.0\"`",
    clauses: &[must(V2024_11_05, "basic/index#messages")],
    sends: "Nothing: it watches every message.",
    passes: "The member is exactly the string \"2.0\".",
    fix: "Build every message, errors included, through one function that sets it.",
    watch: Some(version_member),
    ..CHECK
};

fn version_member(transcript: &Transcript, tally: &mut Tally) {
    for message in &transcript.messages {
        tally.expect(message, message["jsonrpc"] == "2.0", "\"jsonrpc\": \"2.0\"", || message["jsonrpc"].to_string());
    }
}
