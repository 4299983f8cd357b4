//! The bytes behind a failure, and how a report shows them.

use std::ops::RangeInclusive;
use std::sync::Arc;

use http::HeaderMap;
use mcpgrill_protocol::headers::SESSION_ID;
use url::Position;

use crate::report::{Direction, Step};
use crate::scrub::{REDACTED, Scrubber};
use crate::session::Reply;
use crate::transcript::{Exchange, Frame, Message};

const SHOWN_BYTES: usize = 1500;
/// The length of an id that a session counted out. Any other was chosen for its value.
const COUNTED_ID_DIGITS: RangeInclusive<usize> = 4..=7;
/// Headers other than `mcp-*` that can bear on a rule. The rest are noise, and many vary between runs.
const SENT_HEADERS: &[&str] = &["authorization", "host", "last-event-id", "origin"];
const RECEIVED_HEADERS: &[&str] =
    &["allow", "content-encoding", "content-type", "location", "retry-after", "www-authenticate"];

/// Something sent and what it got. Either may be missing.
#[derive(Debug, Clone)]
pub struct Evidence {
    sent: Option<Arc<Exchange>>,
    received: Option<Arc<Frame>>,
}

impl From<&Reply> for Evidence {
    fn from(reply: &Reply) -> Self {
        let received = reply.message.as_ref().map(|message| &message.frame).or(reply.body.as_ref());
        Self { sent: Some(Arc::clone(&reply.exchange)), received: received.cloned() }
    }
}

impl From<&Message> for Evidence {
    fn from(message: &Message) -> Self {
        let request = message.request.as_ref().map(|request| &request.exchange);
        Self { sent: request.or(message.frame.stream.as_ref()).cloned(), received: Some(Arc::clone(&message.frame)) }
    }
}

impl From<&Arc<Frame>> for Evidence {
    fn from(frame: &Arc<Frame>) -> Self {
        Self { sent: frame.stream.clone(), received: Some(Arc::clone(frame)) }
    }
}

impl From<&Arc<Exchange>> for Evidence {
    fn from(exchange: &Arc<Exchange>) -> Self {
        Self { sent: Some(Arc::clone(exchange)), received: None }
    }
}

impl Evidence {
    pub fn shows_a_send(&self) -> bool {
        self.sent.is_some()
    }

    /// The check that sent it, if one did.
    pub fn author(&self) -> Option<&'static str> {
        self.sent.as_ref().map(|sent| sent.author).filter(|author| !author.is_empty())
    }

    /// The conversation, with stand-ins for request ids there and in the `statements` about it.
    pub(crate) fn tell<'a>(
        all: &[Self],
        statements: impl Iterator<Item = &'a mut String>,
        scrubber: &Scrubber,
    ) -> Vec<Step> {
        let mut all = all.to_vec();
        // The evidence of several checks has no order to rely on.
        if all.iter().all(|evidence| evidence.author().is_some() && evidence.author() == all[0].author()) {
            all.sort_by_key(|evidence| evidence.sent.as_ref().map(|sent| sent.at));
        }
        let mut steps: Vec<_> = all.iter().flat_map(|evidence| evidence.steps(scrubber)).collect();
        let ids = RequestIds::of(&all);
        statements.for_each(|statement| ids.hide(statement));
        steps.iter_mut().for_each(|step| ids.hide(&mut step.text));
        steps
    }

    pub fn steps(&self, scrubber: &Scrubber) -> Vec<Step> {
        let step = |direction, head: Option<String>, body: Option<&[u8]>| {
            let body = body.filter(|body| !body.is_empty()).map(|body| scrubber.excerpt(body, SHOWN_BYTES));
            let head = head.map(|head| scrubber.excerpt(head.as_bytes(), SHOWN_BYTES));
            let lines: Vec<_> = head.into_iter().chain(body).collect();
            Step { direction, text: lines.join("\n") }
        };
        let sent = self.sent.as_ref().map(|sent| {
            let head = sent.http.as_ref().map(|http| {
                let path = &http.url[Position::BeforePath..Position::AfterQuery];
                format!("{} {path}{}", http.method, header_lines(&http.headers, SENT_HEADERS))
            });
            step(Direction::Sent, head, Some(&sent.bytes))
        });
        let head = self.sent.as_ref().and_then(|sent| sent.head());
        // Some servers hand out a session id with every refusal too.
        if let Some(id) = head.as_ref().and_then(|head| head.headers.get(SESSION_ID)) {
            scrubber.stand_in(&String::from_utf8_lossy(id.as_bytes()), "{session}");
        }
        let head = head.map(|head| format!("HTTP {}{}", head.status, header_lines(&head.headers, RECEIVED_HEADERS)));
        let body = self.received.as_ref().map(|frame| &frame.bytes[..]);
        let received =
            if self.came_on_another_stream() { vec![(head, None), (None, body)] } else { vec![(head, body)] };
        let received = received.into_iter().filter(|(head, body)| head.is_some() || body.is_some());
        sent.into_iter().chain(received.map(|(head, body)| step(Direction::Received, head, body))).collect()
    }

    /// As on HTTP+SSE, where an answer is no part of the response to its POST.
    fn came_on_another_stream(&self) -> bool {
        let stream = self.received.as_ref().and_then(|frame| frame.stream.as_ref());
        stream.zip(self.sent.as_ref()).is_some_and(|(stream, sent)| !Arc::ptr_eq(stream, sent))
    }
}

/// The request ids in a failure's evidence. They vary with retries, and with which check came first to shared work.
struct RequestIds(Vec<String>);

impl RequestIds {
    fn of(evidence: &[Evidence]) -> Self {
        let sent = evidence.iter().filter_map(|evidence| Some(&evidence.sent.as_ref()?.json));
        let messages = sent.flat_map(|json| json.as_array().map_or(std::slice::from_ref(json), Vec::as_slice));
        let mut ids = Vec::new();
        for id in messages.flat_map(|message| [&message["id"], &message["params"]["requestId"]]) {
            let digits = id.to_string().trim_matches(|c: char| !c.is_ascii_digit()).to_owned();
            if COUNTED_ID_DIGITS.contains(&digits.len()) && !ids.contains(&digits) {
                ids.push(digits);
            }
        }
        Self(ids)
    }

    /// Shows them as `{id}`, `{id2}` and so on.
    fn hide(&self, text: &mut String) {
        let mut hidden = Vec::new();
        for run in text.as_bytes().chunk_by(|a, b| a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric()) {
            match self.0.iter().position(|id| id.as_bytes() == run) {
                Some(0) => hidden.extend(b"{id}"),
                Some(index) => hidden.extend(format!("{{id{}}}", index + 1).bytes()),
                None => hidden.extend(run),
            }
        }
        *text = String::from_utf8_lossy(&hidden).into_owned();
    }
}

fn header_lines(headers: &HeaderMap, shown: &[&str]) -> String {
    let telling =
        headers.iter().filter(|(name, _)| name.as_str().starts_with("mcp-") || shown.contains(&name.as_str()));
    let mut lines: Vec<_> = telling
        .map(|(name, value)| match name.as_str() {
            "authorization" => format!("\n{name}: {REDACTED}"),
            _ => format!("\n{name}: {}", String::from_utf8_lossy(value.as_bytes())),
        })
        .collect();
    lines.sort();
    lines.concat()
}
