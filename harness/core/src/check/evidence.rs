//! The bytes behind a failure, and how a report shows them.

use std::sync::Arc;

use http::HeaderMap;
use url::Position;

use crate::report::{Direction, Step};
use crate::scrub::{REDACTED, Scrubber};
use crate::session::Reply;
use crate::session::headers::SESSION_ID;
use crate::transcript::{Exchange, Frame, Message};

const SHOWN_BYTES: usize = 1500;
/// Headers other than `mcp-*` that can bear on a rule. The rest are noise, and many vary between runs.
const SENT_HEADERS: &[&str] = &["authorization", "host", "last-event-id", "origin"];
const RECEIVED_HEADERS: &[&str] =
    &["allow", "content-encoding", "content-type", "location", "retry-after", "www-authenticate"];

/// Something sent and what it drew. Either may be missing.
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
    /// The check that sent it, if one did.
    pub fn author(&self) -> Option<&'static str> {
        self.sent.as_ref().map(|sent| sent.author).filter(|author| !author.is_empty())
    }

    /// One check's evidence is told in the order in which it was sent. That of several has no order to rely on.
    pub(crate) fn conversation(all: &[Self], scrubber: &Scrubber) -> Vec<Step> {
        let mut all: Vec<_> = all.iter().collect();
        if all.iter().all(|evidence| evidence.author().is_some() && evidence.author() == all[0].author()) {
            all.sort_by_key(|evidence| evidence.sent.as_ref().map(|sent| sent.at));
        }
        all.into_iter().flat_map(|evidence| evidence.steps(scrubber)).collect()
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
        let received = (head.is_some() || body.is_some()).then(|| step(Direction::Received, head, body));
        sent.into_iter().chain(received).collect()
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
