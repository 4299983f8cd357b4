//! Making the call, and showing on stderr what comes while it runs.

use std::time::Duration;

use mcpgrill_core::check::Evidence;
use mcpgrill_core::report::Direction;
use mcpgrill_core::session::{Reply, Session};
use mcpgrill_core::transcript::{Seq, Transcript};
use mcpgrill_protocol::{marker, meta};
use serde_json::{Value, json};

use super::request::Request;
use crate::console;

const LOG_LEVEL: &str = "debug";
const LONGEST_NOTICE: usize = 2000;

pub async fn call(session: &Session, request: &Request, verbose: bool) -> Reply {
    let params = marker::fill(&request.params, marker::PLACEHOLDER, &marker::new());
    let mut call = session.request(request.operation.method(), params).with_progress();
    if session.revision().is_stateless() {
        call = call.meta(meta::LOG_LEVEL, json!(LOG_LEVEL));
    } else {
        if session.capabilities().get("logging").is_some() {
            session.request("logging/setLevel", json!({"level": LOG_LEVEL})).await;
        }
        session.listen().await;
    }
    let (mut shown, mut call) = (session.mark(), call.into_future());
    loop {
        let has_news = |transcript: &Transcript| transcript.frames.last().filter(|last| last.seq > shown).map(drop);
        let reply = tokio::select! {
            biased;
            reply = &mut call => Some(reply),
            _ = session.wait(Duration::from_secs(60), has_news) => None,
        };
        let lines = session.read(|transcript| news(session, transcript, &mut shown, verbose));
        lines.iter().for_each(|line| console::tell(line));
        if let Some(reply) = reply {
            return reply;
        }
    }
}

/// A line for each thing that passed after `shown`, which moves on.
fn news(session: &Session, transcript: &Transcript, shown: &mut Seq, verbose: bool) -> Vec<String> {
    let (scrubber, since) = (&session.target().scrubber, *shown);
    let frames = &transcript.frames[transcript.frames.partition_point(|frame| frame.seq <= since)..];
    let sent = &transcript.exchanges[transcript.exchanges.partition_point(|sent| sent.seq <= since)..];
    *shown = frames.iter().map(|it| it.seq).chain(sent.iter().map(|it| it.seq)).max().unwrap_or(since);
    if !verbose {
        let notices = transcript.messages_after(since).iter().filter_map(|message| notice(message));
        return notices
            .map(|notice| scrubber.excerpt(notice.as_bytes(), LONGEST_NOTICE).replace('\n', "\n  "))
            .collect();
    }
    let marked = |mark: &str, text: &str| format!("{mark} {}", text.replace('\n', &format!("\n{mark} ")));
    let steps =
        sent.iter().flat_map(|sent| Evidence::from(sent).steps(scrubber).into_iter().map(|step| (sent.seq, step)));
    let steps = steps.map(|(seq, it)| (seq, marked(if it.direction == Direction::Sent { ">" } else { "<" }, &it.text)));
    let bytes = frames.iter().map(|it| (it.seq, marked("<", &scrubber.text(&String::from_utf8_lossy(&it.bytes)))));
    let mut lines: Vec<_> = steps.chain(bytes).collect();
    lines.sort_by_key(|(seq, _)| *seq);
    lines.into_iter().map(|(_, line)| line).collect()
}

fn notice(message: &Value) -> Option<String> {
    let params = &message["params"];
    let said = |key: &str| params.get(key).map(|it| it.as_str().map_or_else(|| it.to_string(), str::to_owned));
    let words = match message["method"].as_str()? {
        "notifications/progress" => {
            let done = said("progress")? + &said("total").map(|total| format!("/{total}")).unwrap_or_default();
            [Some(format!("progress {done}")), said("message")]
        }
        "notifications/message" => [Some(format!("log {}:", said("level").unwrap_or_default())), said("data")],
        _ => return None,
    };
    Some(Vec::from_iter(words.into_iter().flatten()).join(" "))
}
