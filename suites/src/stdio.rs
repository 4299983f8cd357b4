//! The stdio transport: one message on each line, and nothing else.

use std::sync::Arc;

use mcpgrill_core::transcript::Frame;

use crate::jsonrpc::{answers_to, is_foreign};
use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[ONLY_MESSAGES_ON_STDOUT, ONE_MESSAGE_PER_LINE, READS_LINE_FRAMING, EXITS_ON_EOF];

const ALWAYS: &[Clause] = &[must(V2024_11_05, "basic/transports/stdio")];
const OVER_STDIO: Check = Check { transports: STDIO, ..CHECK };
/// How many lines of noise are looked at for the call that made them.
const MOST_TRACED: usize = 200;
/// How far a message is followed over line breaks.
const MOST_LINES_OF_A_MESSAGE: usize = 2000;

const ONLY_MESSAGES_ON_STDOUT: Check = Check {
    id: "stdio/only-messages-on-stdout",
    title: "stdout carries protocol messages and nothing else",
    clauses: ALWAYS,
    sends: "Nothing: it watches every line of stdout, from the launch on.",
    passes: "Each line is JSON-RPC. Anything may go to stderr.",
    fix: "Send banners, logs and the output of child processes to stderr.",
    watch: Some(only_messages_on_stdout),
    ..OVER_STDIO
};

fn only_messages_on_stdout(transcript: &Transcript, tally: &mut Tally) {
    const EXPECTED: &str = "only JSON-RPC messages";
    let (noise, messages): (Vec<_>, Vec<_>) =
        classify(&transcript.frames).into_iter().partition(|(_, kind)| *kind == Line::Other);
    if !messages.is_empty() {
        tally.record(Ok(()));
    }
    let Some((first, _)) = noise.first() else { return };
    let what =
        |line: &Frame| if line.bytes.trim_ascii().is_empty() { "an empty line" } else { "a line of other output" };
    let caused = noise.iter().take(MOST_TRACED).find_map(|(line, _)| Some((*line, lone_call(transcript, line)?)));
    tally.record(Err(match caused {
        Some((line, call)) => {
            let tool = call["params"]["name"].as_str().unwrap_or_default();
            Stop::fail(EXPECTED, format!("{} during a call to {tool}", what(line)))
                .showing(&call.exchange)
                .showing(line)
        }
        None => Stop::fail(EXPECTED, what(first)).showing(*first),
    }));
}

/// The call that `line` came during, if the server was working on nothing else.
fn lone_call<'a>(transcript: &'a Transcript, line: &Frame) -> Option<&'a Request> {
    let later = transcript.messages_after(line.seq).iter().filter_map(|answer| answer.request.as_ref());
    let is_work = |sent: &&Request| !matches!(sent.method(), Some("ping" | "server/discover" | "subscriptions/listen"));
    let mut open = later.filter(|sent| sent.exchange.seq < line.seq).filter(is_work);
    let call = open.next().filter(|sent| sent.method() == Some("tools/call") && !sent.exchange.broken)?;
    open.all(|other| other["params"]["name"] == call["params"]["name"]).then_some(call)
}

const ONE_MESSAGE_PER_LINE: Check = Check {
    id: "stdio/one-message-per-line",
    title: "Each message takes exactly one line",
    clauses: ALWAYS,
    sends: "Nothing: it watches every line of stdout.",
    passes: "One message, then a line feed. A carriage return may come before it.",
    fix: "Serialize without indentation, and write the message and its line feed in one call.",
    watch: Some(one_message_per_line),
    ..OVER_STDIO
};

fn one_message_per_line(transcript: &Transcript, tally: &mut Tally) {
    const EXPECTED: &str = "one message on each line";
    for (line, kind) in classify(&transcript.frames) {
        match kind {
            Line::Message => tally.record(Ok(())),
            Line::Misframed(how) => tally.record(Err(Stop::fail(EXPECTED, how).showing(line))),
            Line::Other => {}
        }
    }
    if !transcript.server_lost && leading_message(&transcript.unterminated).is_some() {
        tally.record(Err(Stop::fail(EXPECTED, "a last message with no line feed after it")));
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Line {
    Message,
    Misframed(&'static str),
    Other,
}

/// What each line is. A message that spans lines counts once, at its first.
fn classify(mut lines: &[Arc<Frame>]) -> Vec<(&Arc<Frame>, Line)> {
    let mut kinds = Vec::new();
    while let Some(line) = lines.first() {
        let (kind, length) = match &line.json {
            Some(Value::Array(batch)) if !batch.iter().any(is_foreign) => (Line::Message, 1),
            Some(json) if !is_foreign(json) => (Line::Message, 1),
            Some(_) => (Line::Other, 1),
            None if leading_message(&line.bytes).is_some() => (Line::Misframed("more after a message on its line"), 1),
            None => {
                span(lines).map_or((Line::Other, 1), |span| (Line::Misframed("a message over several lines"), span))
            }
        };
        kinds.push((line, kind));
        lines = &lines[length..];
    }
    kinds
}

/// How many of `lines` it takes to make the message that the first one opens.
fn span(lines: &[Arc<Frame>]) -> Option<usize> {
    lines.first().filter(|line| line.bytes.starts_with(b"{"))?;
    let pieces: Vec<_> = lines.iter().take(MOST_LINES_OF_A_MESSAGE).map(|line| &line.bytes[..]).collect();
    let text = pieces.join(&b'\n');
    Some(text[..leading_message(&text)?].split(|byte| *byte == b'\n').count())
}

/// The length of the message with which `bytes` begins, if it does.
fn leading_message(bytes: &[u8]) -> Option<usize> {
    let mut values = serde_json::Deserializer::from_slice(bytes).into_iter::<Value>();
    values.next()?.ok().filter(|value| !is_foreign(value)).map(|_| values.byte_offset())
}

const READS_LINE_FRAMING: Check = Check {
    id: "stdio/reads-line-framing",
    title: "Input is split at line feeds, not where a read happens to end",
    clauses: ALWAYS,
    needs: &[Need::Alone],
    sends: "Two requests in one write, and then one request in three writes.",
    passes: "All three are answered.",
    fix: "Buffer the input and take whole lines from the buffer.",
    run: run!(reads_line_framing),
    ..OVER_STDIO
};

async fn reads_line_framing(cx: &Cx) -> Verdict {
    let session = cx.session();
    let (first, second) = (session.noop().to_json(), session.noop().to_json());
    let together = session.message(json!([first, second])).body(format!("{first}\n{second}")).send();
    let answered = answers_to(session, &together).await.iter().filter(|answer| !answer["id"].is_null()).count();
    ensure(answered >= 2, "both requests of one write answered", format!("{answered} answered"))
        .showing(&together.exchange)?;
    let in_pieces = session.noop().cut_at([5, 20]).await;
    in_pieces.expect(in_pieces.message.is_some(), "a response to a request that was written in pieces")
}

const EXITS_ON_EOF: Check = Check {
    id: "stdio/exits-on-eof",
    title: "The server ends when its input does",
    clauses: &[should(V2026_07_28, "basic/transports/stdio#shutdown")],
    sends: "One request to a new process, and then the end of its stdin.",
    passes: "The process ends within the time-out, with any status.",
    fix: "When a read finds the end of input, stop timers and background work, and exit.",
    run: run!(exits_on_eof),
    ..OVER_STDIO
};

async fn exits_on_eof(cx: &Cx) -> Verdict {
    let session = cx.fresh_session().await?;
    let process = session.process().ok_or_else(|| Stop::Error("a stdio session has no process".to_owned()))?;
    session.close_input();
    let timeout = cx.target().limits.timeout;
    let has_ended = process.exit_within(timeout).await.is_some();
    ensure(has_ended, "the process ends", format!("it still ran {timeout:?} after its stdin closed"))
}
