//! The audit log: one line of JSON for each tool call.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::Path;

use aws_lc_rs::digest::{SHA256, digest};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::Timestamp;
use serde_json::{Map, Value, json};

use crate::call::Call;
use crate::rpc::Answer;

pub const FIELDS: [&str; 8] =
    ["request_id", "session_id", "subject", "tool", "argument_digest", "start", "duration_ms", "outcome"];

/// A call's record. It is written when dropped, so that a cancelled call leaves one too.
pub struct Entry<'a> {
    call: &'a Call,
    file: &'a Path,
    start: Timestamp,
    outcome: &'static str,
}

impl<'a> Entry<'a> {
    pub fn begin(call: &'a Call) -> Option<Self> {
        let file = call.server.production.audit_file.as_deref().filter(|_| call.method() == "tools/call")?;
        Some(Self { call, file, start: Timestamp::now(), outcome: "cancelled" })
    }

    pub fn end(mut self, answer: &Answer) {
        self.outcome = match answer {
            Ok(result) if result["isError"] == true => "failed",
            Ok(_) => "served",
            Err(_) => "refused",
        };
    }
}

impl Drop for Entry<'_> {
    fn drop(&mut self) {
        let call = self.call;
        let whole = json!({
            "request_id": call.id(),
            "session_id": call.peer.state().session_id,
            "subject": call.caller.subject,
            "tool": call.params()["name"],
            "argument_digest": BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, call.arguments().to_string().as_bytes())),
            "start": self.start.to_string(),
            "duration_ms": Timestamp::now().duration_since(self.start).as_secs_f64() * 1000.0,
            "outcome": self.outcome,
        });
        let fields = call.server.settings.production.audit_fields.iter();
        let record: Map<_, _> = fields.map(|field| (field.to_string(), whole[field].clone())).collect();
        append(self.file, &record.into());
    }
}

/// One write for each line keeps the lines of simultaneous calls apart.
pub fn append(file: &Path, record: &Value) {
    let opened = OpenOptions::new().create(true).append(true).open(file);
    if let Err(error) = opened.and_then(|mut file| file.write_all(format!("{record}\n").as_bytes())) {
        eprintln!("orders: cannot write to {}: {error}", file.display());
    }
}
