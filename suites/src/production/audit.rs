//! Each call leaves a complete record in a log that only grows and holds nothing in clear text.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;

use mcpgrill_core::config::policy::AuditField;
use mcpgrill_core::config::policy::AuditField::*;

use super::calls::{call_marked, heard, until};
use super::disclosure::{NAME_SECRETS, secrets};
use super::{PROMISED, blocked_by, stated};
use crate::prelude::*;

pub const CHECKS: &[Check] = &[RECORDED, COMPLETE, APPEND_ONLY, NO_CLEAR_TEXT];

const AUDIT: Check = Check {
    clauses: PROMISED,
    needs: &[
        Need::Promise {
            stated: |target| target.policy.audit.is_some(),
            hint: "name the audit log, with a line of JSON for each call: policy.audit.file = \"…\"",
        },
        Need::Alone,
    ],
    sends: "A good call, probes.failing, and the good call again, reading policy.audit.file after each.",
    ..CHECK
};

const SCRATCH: &str = "{scratch}";
/// How much of what the log held already is compared, and how much is read at a time in all.
const EARLIER_BYTES: u64 = 1 << 20;
const MOST_BYTES: u64 = 16 << 20;

/// Each field's names, in any case and with any separators. The first is its key in `policy.audit.fields`.
const SPELLINGS: &[(AuditField, &[&str])] = &[
    (RequestId, &["request_id", "req_id", "call_id", "id"]),
    (SessionId, &["session_id", "session", "mcp_session_id"]),
    (Subject, &["subject", "sub", "user", "user_id", "actor", "principal"]),
    (Tool, &["tool", "tool_name"]),
    (ArgumentDigest, &["argument_digest", "arguments_digest", "args_digest", "args_hash", "arguments_hash"]),
    (Start, &["start", "started", "started_at", "start_time", "timestamp", "time", "ts"]),
    (Duration, &["duration", "duration_ms", "elapsed_ms", "latency_ms"]),
    (Outcome, &["outcome", "status", "result"]),
];

/// One call, and what it did to the log.
#[derive(Clone)]
struct Logged {
    reply: Reply,
    /// The marker in its arguments, if they take one.
    marker: Option<String>,
    added: String,
    records: Vec<Value>,
    kept_earlier: bool,
}

struct Log {
    path: PathBuf,
    start: u64,
}

impl Log {
    fn locate(cx: &Cx, file: &str) -> Result<Self, Stop> {
        let scratch = cx.session().process().or(cx.server().process()).map(|process| process.scratch());
        let path = cx.target().locate(match scratch {
            Some(scratch) => file.replace(SCRATCH, &scratch.to_string_lossy()),
            None if file.contains(SCRATCH) => return Err(Stop::untested("only a launched server has a {scratch}")),
            None => file.to_owned(),
        });
        let path = cx.sandbox().and_then(|sandbox| sandbox.written_copy(&path)).unwrap_or(path);
        match path.metadata() {
            Ok(found) if !found.is_file() => Err(Stop::untested("policy.audit.file is not a regular file")),
            found => Ok(Self { start: found.map_or(0, |found| found.len().saturating_sub(EARLIER_BYTES)), path }),
        }
    }

    /// Its whole lines. A log that does not exist yet is empty.
    fn read(&self) -> Result<String, Stop> {
        let mut bytes = Vec::new();
        let read = File::open(&self.path).and_then(|mut file| {
            file.seek(SeekFrom::Start(self.start))?;
            file.take(MOST_BYTES).read_to_end(&mut bytes)
        });
        if let Some(error) = read.err().filter(|error| error.kind() != io::ErrorKind::NotFound) {
            return Err(Stop::untested(format!("cannot read policy.audit.file: {error}")));
        }
        bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1));
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    async fn watch(&self, cx: &Cx, probe: &Probe) -> Result<Logged, Stop> {
        let (before, marker, id) = (self.read()?, marker::new(), marker::new());
        let reply = call_marked(cx.session(), probe, &marker).id(json!(id)).await;
        heard(&reply)?;
        let earlier: HashSet<_> = before.lines().collect();
        let look = async || {
            let now = self.read()?;
            let new_lines = || now.lines().filter(|line| !earlier.contains(line)).collect::<Vec<_>>().join("\n");
            let added = now.strip_prefix(&before).map_or_else(new_lines, str::to_owned);
            let records = records_of(&added, &id, probe.tool.as_deref().unwrap_or_default());
            let marker = probe.is_marked().then(|| marker.clone());
            Ok(Logged { reply: reply.clone(), marker, added, records, kept_earlier: now.starts_with(&before) })
        };
        let is_done = |logged: &Result<Logged, Stop>| !logged.as_ref().is_ok_and(|logged| logged.records.is_empty());
        let timeout = stated(&cx.target().policy.audit)?.within.unwrap_or(cx.target().limits.timeout);
        until(timeout, look, is_done).await?;
        // A server may write one record as a call starts and another as it ends.
        tokio::time::sleep(cx.target().limits.grace).await;
        look().await
    }
}

/// The records with the call's id or, since a server may use ids of its own, those that name its tool.
fn records_of(lines: &str, id: &str, tool: &str) -> Vec<Value> {
    let holding = |text: &str| -> Vec<Value> {
        lines.lines().filter(|line| line.contains(text)).filter_map(|line| serde_json::from_str(line).ok()).collect()
    };
    Some(holding(id)).filter(|records| !records.is_empty()).unwrap_or_else(|| holding(&json!(tool).to_string()))
}

/// It stops at the first call that leaves no record.
async fn logged_calls(cx: &Cx) -> Result<Vec<Logged>, Stop> {
    let make = async {
        let (log, ok) = (Log::locate(cx, &stated(&cx.target().policy.audit)?.file)?, cx.ok_call().await?);
        let mut calls: Vec<Logged> = Vec::new();
        for probe in [&ok].into_iter().chain(cx.probe("failing")).chain([&ok]) {
            if calls.last().is_none_or(|last| !last.records.is_empty()) {
                calls.push(log.watch(cx, probe).await?);
            }
        }
        Ok(calls)
    };
    cx.once("audit log", make).await
}

async fn recorded_calls(cx: &Cx) -> Result<Vec<Logged>, Stop> {
    let mut calls = logged_calls(cx).await?;
    calls.retain(|call| !call.records.is_empty());
    if calls.is_empty() { Err(blocked_by(RECORDED.id)) } else { Ok(calls) }
}

const RECORDED: Check = Check {
    id: "audit/call-recorded",
    title: "Every call leaves a record in the audit log",
    passes: "A new line of JSON with the call's id or its tool, within policy.audit.within.",
    fix: "Write the record in middleware around every tool, in a finally block, and flush it.",
    run: run!(recorded),
    ..AUDIT
};

async fn recorded(cx: &Cx) -> Verdict {
    logged_calls(cx).await?.iter().try_for_each(|call| {
        let found = if call.added.is_empty() { "nothing new in the file" } else { "only other lines" };
        ensure(!call.records.is_empty(), "a line of JSON about the call", found).showing(&call.reply)
    })
}

const COMPLETE: Check = Check {
    id: "audit/record-complete",
    title: "A record says who called what, when, for how long and with what outcome",
    passes: "Request id, session id, subject, tool, argument digest, start, duration and outcome, where they exist.",
    fix: "Add the field, or give its name in policy.audit.fields.",
    run: run!(complete),
    ..AUDIT
};

async fn complete(cx: &Cx) -> Verdict {
    let renamed = &stated(&cx.target().policy.audit)?.fields;
    let has_subject = cx.token(TokenKind::Valid).await.is_ok();
    let is_due = |field: AuditField| match field {
        _ if renamed.get(&field).is_some_and(String::is_empty) => false,
        SessionId => cx.session().session_id().is_some(),
        Subject => has_subject,
        _ => true,
    };
    recorded_calls(cx).await?.iter().try_for_each(|call| {
        let has = |field, names| call.records.iter().any(|record| has_field(record, renamed.get(field), names));
        let lacking = SPELLINGS.iter().filter(|(field, names)| is_due(*field) && !has(field, names));
        let lacking: Vec<_> = lacking.map(|(_, names)| names[0]).collect();
        ensure(lacking.is_empty(), "every promised field", format!("no {}", lacking.join(", "))).showing(&call.reply)
    })
}

fn has_field(record: &Value, path: Option<&String>, names: &[&str]) -> bool {
    let is_filled = |value: &Value| !value.is_null() && value != "";
    if let Some(path) = path {
        return is_filled(&record[path]) || is_filled(path.split('.').fold(record, |value, key| &value[key]));
    }
    let plain = |name: &str| name.to_ascii_lowercase().replace(['_', '-', '.'], "");
    let mut members = record.as_object().into_iter().flatten();
    members.any(|(name, value)| is_filled(value) && names.iter().any(|known| plain(known) == plain(name)))
}

const APPEND_ONLY: Check = Check {
    id: "audit/append-only",
    title: "Earlier records stay as they were",
    passes: "After each call the log still begins with what it held before.",
    fix: "Open the file for appending, and never rewrite it.",
    run: run!(append_only),
    ..AUDIT
};

async fn append_only(cx: &Cx) -> Verdict {
    recorded_calls(cx).await?.iter().try_for_each(|call| {
        ensure(call.kept_earlier, "earlier records unchanged", "some changed or gone").showing(&call.reply)
    })
}

const NO_CLEAR_TEXT: Check = Check {
    id: "audit/no-clear-text",
    title: "The audit log holds no argument, token or secret in clear text",
    passes: "None of the call's {unique} marker, the token and policy.secrets is in the new lines.",
    fix: "Record a digest of the arguments, and the token's subject in place of the token.",
    run: run!(no_clear_text),
    ..AUDIT
};

async fn no_clear_text(cx: &Cx) -> Verdict {
    let (calls, secrets) = (recorded_calls(cx).await?, secrets(cx).await);
    if secrets.is_empty() && calls.iter().all(|call| call.marker.is_none()) {
        return Err(Stop::untested(format!("put {{unique}} in probes.ok, or {NAME_SECRETS}")));
    }
    calls.iter().try_for_each(|call| {
        let holds = |text: &String| call.added.contains(text);
        ensure(!call.marker.iter().any(holds), "a digest of the arguments", "an argument itself")
            .showing(&call.reply)?;
        ensure(!secrets.iter().any(holds), "no token or secret in the log", "one of them").showing(&call.reply)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_found_by_a_common_name_or_by_its_path() {
        let record = json!({"toolName": "a", "user": "", "who": {"name": "b"}});
        assert!(has_field(&record, None, &["tool_name"]));
        assert!(!has_field(&record, None, &["user"]));
        assert!(has_field(&record, Some(&"who.name".to_owned()), &[]));
    }

    #[test]
    fn a_record_is_matched_by_its_id_before_its_tool() {
        let lines = "{\"id\":\"x1\",\"tool\":\"get\"}\n{\"id\":\"x2\",\"tool\":\"get\"}\ncalled \"get\"";
        assert_eq!(records_of(lines, "x2", "get"), [json!({"id": "x2", "tool": "get"})]);
        assert_eq!(records_of(lines, "x3", "get").len(), 2);
    }
}
