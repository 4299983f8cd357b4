//! A tool that says it only reads writes no file, other than logs and caches.

use std::path::Path;
use std::time::Instant;

use mcpgrill_core::sandbox::{Change, Folders, Sandbox, Write};
use mcpgrill_protocol::error_text::Complaint;
use mcpgrill_protocol::harmless::Role;
use mcpgrill_protocol::surface::Tool;
use mcpgrill_protocol::words::has_any;

use super::{ALWAYS, MOST_FOLDERS, Verdicts, about_each, cannot_plant, sandbox, too_many_files};
use crate::behaviour::{SURVEY_SURVIVED, best_calls};
use crate::calls::Sample;
use crate::prelude::*;

/// What runtimes and databases write for any reader.
const MACHINERY: [&str; 7] = [".pyc", "-shm", "-journal", ".lock", ".pid", "/.git/index", "/.DS_Store"];
/// Words in the path of a log or a cache.
const BOOKKEEPING: &str = "log logging audit telemetry cache cached pycache tmp temp";
/// Words in the path of what may be one, and may be the user's data.
const MAYBE_BOOKKEEPING: &str = "history journal trace metric stat usage analytics debug access request call queries event token credential session";
const EXPECTED: &str = "no file written, since the tool has readOnlyHint";

pub(super) const READ_ONLY: Check = Check {
    id: "files/read-only-writes-none",
    title: "A read-only tool writes no file",
    clauses: ALWAYS,
    needs: &[Need::Capability("tools"), Need::Alone, SURVEY_SURVIVED],
    sends: "With --sandbox, a call to each tool that has readOnlyHint, and the same call again where a file was written.",
    passes: "No write that comes with each call and with no other request. Logs and caches pass, and other writes earn a note.",
    fix: "Take the write out of the tool, or set readOnlyHint to false so that clients ask before they call it.",
    run: run!(writes_none),
    ..CHECK
};

/// One call, and what was written while it ran.
struct Watched {
    reply: Reply,
    writes: Vec<Write>,
    took: Duration,
}

struct Reader<'a> {
    tool: &'a Tool,
    params: Value,
    first: Watched,
}

async fn writes_none(cx: &Cx) -> Verdict {
    about_each(cx, READ_ONLY.id, judge_all(cx, sandbox(cx)?), "no tool that may be called has readOnlyHint").await
}

async fn judge_all(cx: &Cx, sandbox: &Sandbox) -> Verdicts {
    let (samples, mut readers, mut verdicts) = (best_calls(cx).await, Vec::new(), Vec::new());
    for Sample { call, reply } in samples.iter() {
        let tool = call.tool.as_deref().and_then(|name| cx.surface().tool(name));
        let Some(tool) = tool.filter(|tool| tool.is_read_only()) else { continue };
        let params = call.params();
        let first = match unreached(tool, &params, reply).filter(|_| !takes_a_path(&params)) {
            Some(stop) => Err(stop),
            None => watch(cx, sandbox, &params).await,
        };
        match first {
            Ok(first) => readers.push(Reader { tool, params, first }),
            Err(stop) => verdicts.push((tool.name().to_owned(), Err(stop))),
        }
    }
    for reader in &readers {
        verdicts.push((reader.tool.name().to_owned(), judge(cx, sandbox, reader, &readers).await));
    }
    verdicts.into()
}

async fn judge(cx: &Cx, sandbox: &Sandbox, reader: &Reader<'_>, all: &[Reader<'_>]) -> Verdict {
    let Reader { tool, params, first } = reader;
    let mut suspects: Vec<_> = first.writes.iter().filter(|write| !is_bookkeeping(sandbox, &write.path)).collect();
    if suspects.is_empty() {
        return unreached(tool, params, &first.reply).map_or(Ok(()), Err);
    }
    let idle = watch_idle(cx, sandbox, first.took).await?;
    suspects.retain(|write| !is_among(write, &idle));
    let Some(&suspect) = suspects.first() else { return Ok(()) };
    let failure = |write: &Write, remark: &str| {
        Stop::fail(EXPECTED, format!("{}{remark}", describe(sandbox, write))).showing(&first.reply)
    };

    let repeats = [watch(cx, sandbox, params).await?, watch(cx, sandbox, params).await?];
    suspects.retain(|write| repeats.iter().all(|repeat| is_among(write, &repeat.writes)));
    let Some(&repeated) = suspects.first() else {
        return Err(failure(suspect, " at one call of three, as a cache would be")).only_notes();
    };
    suspects.retain(|write| !has_any(&telling_part(sandbox, &write.path), MAYBE_BOOKKEEPING));
    let others: Vec<_> = all.iter().filter(|other| other.tool != *tool && other.first.reply.is_success()).collect();
    let is_common = |write| !others.is_empty() && others.iter().all(|other| is_among(write, &other.first.writes));
    match suspects.into_iter().find(|write| !is_common(write)) {
        Some(own) => Err(failure(own, " at each of three calls, and not between them")),
        None => Err(failure(repeated, " at each call, but may be a log")).only_notes(),
    }
}

/// Why a call that wrote nothing proves nothing.
fn unreached(tool: &Tool, params: &Value, reply: &Reply) -> Option<Stop> {
    let complaint = Complaint::of(reply.refusal(), Some(tool), &params["arguments"]);
    let outcome = match complaint.as_ref().and_then(|complaint| complaint.kind) {
        Some(kind) => format!("ended in {kind}"),
        None if complaint.is_none() && reply.is_success() => return None,
        None => "did not succeed".to_owned(),
    };
    Some(Stop::untested(format!("a call with made-up arguments {outcome}; name one that works in probes.ok")))
}

/// The made-up names among a call's paths.
fn paths(params: &Value) -> impl Iterator<Item = &str> {
    let arguments = params["arguments"].as_object().into_iter().flatten();
    let paths = arguments.filter(|(name, _)| Role::of(name) == Role::Path).filter_map(|(_, value)| value.as_str());
    paths.filter(|path| path.starts_with(marker::PREFIX))
}

fn takes_a_path(params: &Value) -> bool {
    paths(params).next().is_some()
}

/// Each file that the call names is there beforehand, so that the tool gets as far as its work.
async fn watch(cx: &Cx, sandbox: &Sandbox, params: &Value) -> Result<Watched, Stop> {
    let folders = sandbox.folders().own.iter().take(MOST_FOLDERS);
    let planted: Vec<_> = folders.flat_map(|folder| paths(params).map(|path| folder.join(path))).collect();
    // A folder that cannot be written holds none, and the tool then says that it found nothing.
    join_all(planted.chunks(1).map(|file| sandbox.write(file, "{}\n"))).await;
    let (before, start) = (sandbox.snapshot().ok_or_else(too_many_files)?, Instant::now());
    let reply = cx.session().request("tools/call", params.clone()).unanswered_is_fine().await;
    if reply.is_silent() {
        return Err(Stop::untested(format!("the call got {reply}")));
    }
    let writes = sandbox.snapshot().ok_or_else(too_many_files)?.since(&before);
    let took = start.elapsed();
    sandbox.remove(&planted).await.map_err(cannot_plant)?;
    Ok(Watched { reply, writes, took })
}

/// The control: what is written at any request, or by a timer.
async fn watch_idle(cx: &Cx, sandbox: &Sandbox, call_took: Duration) -> Result<Vec<Write>, Stop> {
    let grace = cx.target().limits.grace;
    // What the call itself left to be written a moment later does not count.
    tokio::time::sleep(grace).await;
    let before = sandbox.snapshot().ok_or_else(too_many_files)?;
    cx.session().noop().await;
    tokio::time::sleep(grace + 2 * call_took).await;
    Ok(sandbox.snapshot().ok_or_else(too_many_files)?.since(&before))
}

/// The same file, or one that came or went beside it, as numbered files do.
fn is_among(write: &Write, others: &[Write]) -> bool {
    let is_sibling = |other: &Write| {
        (other.change, other.path.parent(), other.path.extension())
            == (write.change, write.path.parent(), write.path.extension())
    };
    others.iter().any(|other| other.path == write.path || (write.change != Change::Changed && is_sibling(other)))
}

fn is_bookkeeping(sandbox: &Sandbox, path: &Path) -> bool {
    MACHINERY.iter().any(|ending| path.to_string_lossy().ends_with(ending))
        || has_any(&telling_part(sandbox, path), BOOKKEEPING)
}

/// The folders above the server's own say nothing about what it keeps there.
fn telling_part(sandbox: &Sandbox, path: &Path) -> String {
    let Folders { own, home, .. } = sandbox.folders();
    let nearest = path.ancestors().find(|folder| own.iter().chain(home).any(|known| known == folder));
    nearest.and_then(|folder| path.strip_prefix(folder).ok()).unwrap_or(path).to_string_lossy().into_owned()
}

fn describe(sandbox: &Sandbox, Write { path, change }: &Write) -> String {
    let verb = match change {
        Change::Created | Change::Changed => "written",
        Change::Removed => "removed",
    };
    format!("{} was {verb}", path.strip_prefix(&sandbox.folders().working).unwrap_or(path).display())
}
