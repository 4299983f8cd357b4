//! Reads server-sent events as the HTML standard describes, keeping the fields that clients usually hide.

use bytes::Bytes;
use url::Url;

use super::TooLarge;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// The fields of one event, other than its data. Each is set only if this very event carried it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct EventFields {
    pub name: Option<String>,
    pub id: Option<String>,
    pub retry_ms: Option<u64>,
}

impl EventFields {
    pub fn is_endpoint(&self) -> bool {
        self.name.as_deref() == Some("endpoint")
    }

    /// Whether a client would hand this event's data to JSON-RPC.
    pub fn is_message(&self) -> bool {
        matches!(self.name.as_deref(), None | Some("" | "message"))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Event {
    pub fields: EventFields,
    pub data: Bytes,
}

#[derive(Debug, Default)]
pub struct EventReader {
    /// The most bytes from one event to the next, so that endless comments end too.
    limit: usize,
    since_event: usize,
    line: Vec<u8>,
    fields: EventFields,
    data: Option<Vec<u8>>,
    past_first_line: bool,
    after_carriage_return: bool,
}

impl EventReader {
    pub fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    /// Calls `on_event` with each event that `chunk` completes. Comments alone make no event.
    pub fn push(&mut self, mut chunk: &[u8], mut on_event: impl FnMut(Event)) -> Result<(), TooLarge> {
        while let [first, rest @ ..] = chunk {
            if std::mem::take(&mut self.after_carriage_return) && *first == b'\n' {
                chunk = rest;
                continue;
            }
            let end = memchr::memchr2(b'\n', b'\r', chunk);
            let piece = &chunk[..end.unwrap_or(chunk.len())];
            self.since_event += piece.len() + usize::from(end.is_some());
            if self.since_event > self.limit {
                return Err(TooLarge(self.limit));
            }
            self.line.extend_from_slice(piece);
            let Some(end) = end else { break };
            self.after_carriage_return = chunk[end] == b'\r';
            chunk = &chunk[end + 1..];
            if let Some(event) = self.end_line() {
                self.since_event = 0;
                on_event(event);
            }
        }
        Ok(())
    }

    fn end_line(&mut self) -> Option<Event> {
        let mut line = std::mem::take(&mut self.line);
        if !std::mem::replace(&mut self.past_first_line, true) && line.starts_with(BYTE_ORDER_MARK) {
            line.drain(..BYTE_ORDER_MARK.len());
        }
        if line.is_empty() {
            let (fields, data) = (std::mem::take(&mut self.fields), self.data.take());
            let has_fields = data.is_some() || fields != EventFields::default();
            return has_fields.then(|| Event { fields, data: data.unwrap_or_default().into() });
        }
        let colon = memchr::memchr(b':', &line).unwrap_or(line.len());
        let value = line.get(colon + 1..).unwrap_or_default();
        let value = value.strip_prefix(b" ").unwrap_or(value);
        let text = || String::from_utf8_lossy(value).into_owned();
        match (&line[..colon], &mut self.data) {
            (b"data", Some(data)) => {
                data.push(b'\n');
                data.extend_from_slice(value);
            }
            (b"data", None) => {
                line.drain(..line.len() - value.len());
                self.data = Some(line);
            }
            (b"event", _) => self.fields.name = Some(text()),
            (b"id", _) if !value.contains(&0) => self.fields.id = Some(text()),
            (b"retry", _) if value.iter().all(u8::is_ascii_digit) => {
                self.fields.retry_ms = text().parse().ok().or(self.fields.retry_ms);
            }
            _ => {}
        }
        None
    }
}

/// Where the `endpoint` event of HTTP+SSE says to POST. Credentials go to the target alone, so another origin is none.
pub fn endpoint(stream: &Url, data: &[u8]) -> Option<Url> {
    const LONGEST: usize = 8 * 1024;
    let named = str::from_utf8(data).ok().filter(|named| named.len() <= LONGEST)?;
    stream.join(named.trim()).ok().filter(|url| url.origin() == stream.origin())
}
