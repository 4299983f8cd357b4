//! HTTP/1.1 on one socket. An ordinary call costs one write, one read and no allocation.

use std::mem::MaybeUninit;
use std::pin::Pin;
use std::task::{Context, Waker};

use httparse::Status::{Complete, Partial};
use mcpgrill_core::wire::Socket;
use mcpgrill_protocol::headers::is_event_stream;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt, ReadBuf};

use super::text::MOST_HEADERS;
use super::{Head, Unanswered};
use crate::{Failure, Kind};

const FIRST_BUFFER: usize = 2 * 1024;
/// It also bounds a head, and a line of chunked framing.
const LARGEST_BUFFER: usize = 32 * 1024;

pub(super) struct Connection {
    socket: Box<dyn Socket>,
    buffer: Vec<u8>,
    /// The unread bytes are `buffer[start..end]`.
    start: usize,
    end: usize,
    awaited: Awaited,
    keeps_alive: bool,
    /// What the latest head said. A busy server sends the same one again and again, and it is parsed once.
    latest: Option<(Head, Awaited)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Awaited {
    Nothing,
    Head,
    Body(u64),
    BodyUntilClose,
    ChunkSize,
    Chunk(u64),
    ChunkEnd,
    Trailer,
}

pub(super) fn closed() -> Failure {
    Kind::Connection.because("the server closed the connection before the end of its answer")
}

fn not_http(problem: impl std::fmt::Display) -> Failure {
    Kind::Connection.because(format_args!("the answer is not valid HTTP: {problem}"))
}

impl Connection {
    pub fn new(socket: Box<dyn Socket>) -> Self {
        let buffer = vec![0; FIRST_BUFFER];
        Self { socket, buffer, start: 0, end: 0, awaited: Awaited::Nothing, keeps_alive: true, latest: None }
    }

    pub fn is_ready(&self) -> bool {
        self.awaited == Awaited::Nothing && self.keeps_alive && self.start == self.end
    }

    /// Whether the server has closed it, or said something, since its last response. It costs no system call if not.
    pub fn has_ended(&mut self) -> bool {
        let mut cx = Context::from_waker(Waker::noop());
        Pin::new(&mut self.socket).poll_read(&mut cx, &mut ReadBuf::new(&mut [0])).is_ready()
    }

    /// `head_text` holds the head of the response before, and gets that of this one.
    pub async fn send(&mut self, request: &[u8], head_text: &mut Vec<u8>) -> Result<Head, Unanswered> {
        self.awaited = Awaited::Head;
        let written = async {
            self.socket.write_all(request).await?;
            self.socket.flush().await
        };
        written.await.map_err(|error| Unanswered::Silent(error.into()))?;
        self.read_more().await.map_err(Unanswered::Silent)?;
        loop {
            match self.take_head(head_text).map_err(Unanswered::Broken)? {
                Some(head) if head.status >= 200 => return Ok(head),
                Some(_informational) => self.awaited = Awaited::Head,
                None => self.read_more().await.map_err(Unanswered::Broken)?,
            }
        }
    }

    /// What is left of the body, if all of it has arrived and it has at most `largest` bytes.
    pub fn arrived_body(&mut self, largest: usize) -> Option<&[u8]> {
        let Awaited::Body(length) = self.awaited else { return None };
        let length = usize::try_from(length).ok().filter(|length| *length <= largest)?;
        let body = self.buffer[self.start..self.end].get(..length)?;
        (self.start, self.awaited) = (self.start + length, Awaited::Nothing);
        Some(body)
    }

    pub async fn chunk(&mut self) -> Result<Option<&[u8]>, Failure> {
        loop {
            self.pass_framing()?;
            let unread = (self.end - self.start) as u64;
            let (length, next) = match self.awaited {
                Awaited::Nothing => return Ok(None),
                Awaited::Body(left) if unread >= left => (left, Awaited::Nothing),
                Awaited::Body(left) => (unread, Awaited::Body(left - unread)),
                Awaited::Chunk(left) if unread >= left => (left, Awaited::ChunkEnd),
                Awaited::Chunk(left) => (unread, Awaited::Chunk(left - unread)),
                Awaited::BodyUntilClose => (unread, Awaited::BodyUntilClose),
                framing => (0, framing),
            };
            self.awaited = next;
            if length > 0 {
                let piece = self.start..self.start + length as usize;
                self.start = piece.end;
                // The end of the body has usually come too, and then nobody needs to wait for it.
                self.pass_framing()?;
                return Ok(Some(&self.buffer[piece]));
            }
            match self.read_more().await {
                Err(_) if next == Awaited::BodyUntilClose => self.awaited = Awaited::Nothing,
                read => read?,
            }
        }
    }

    fn take_head(&mut self, head_text: &mut Vec<u8>) -> Result<Option<Head>, Failure> {
        if self.latest.is_none() || !self.buffer[self.start..self.end].starts_with(head_text) {
            self.latest = self.parse_head(head_text)?;
        }
        let Some((head, body)) = self.latest else { return Ok(None) };
        (self.start, self.awaited) = (self.start + head_text.len(), body);
        Ok(Some(head))
    }

    #[inline(never)]
    fn parse_head(&mut self, head_text: &mut Vec<u8>) -> Result<Option<(Head, Awaited)>, Failure> {
        let unread = &self.buffer[self.start..self.end];
        let mut headers = [const { MaybeUninit::uninit() }; MOST_HEADERS];
        let mut response = httparse::Response::new(&mut []);
        let parsed =
            httparse::ParserConfig::default().parse_response_with_uninit_headers(&mut response, unread, &mut headers);
        let Complete(length) = parsed.map_err(not_http)? else { return Ok(None) };

        let mut head = Head { status: response.code.unwrap_or_default(), is_event_stream: false, sets_cookie: false };
        let (mut body, mut keeps_alive) = (Awaited::BodyUntilClose, response.version == Some(1));
        for header in response.headers.iter() {
            let is = |name: &str| header.name.eq_ignore_ascii_case(name);
            let lists = |word: &[u8]| {
                header.value.split(|byte| *byte == b',').any(|item| item.trim_ascii().eq_ignore_ascii_case(word))
            };
            if is("content-type") {
                head.is_event_stream = is_event_stream(header.value);
            } else if is("content-length") && body != Awaited::ChunkSize {
                let length = str::from_utf8(header.value).ok().and_then(|digits| digits.parse().ok());
                body = Awaited::Body(length.ok_or_else(|| not_http("invalid Content-Length"))?);
            } else if is("transfer-encoding") && lists(b"chunked") {
                body = Awaited::ChunkSize;
            } else if is("set-cookie") {
                head.sets_cookie = true;
            } else if is("connection") {
                keeps_alive = (keeps_alive || lists(b"keep-alive")) && !lists(b"close");
            }
        }
        let is_empty = matches!(head.status, 204 | 304) || body == Awaited::Body(0);
        let body = if is_empty { Awaited::Nothing } else { body };
        self.keeps_alive = keeps_alive && body != Awaited::BodyUntilClose;
        head_text.clear();
        head_text.extend_from_slice(&unread[..length]);
        Ok(Some((head, body)))
    }

    /// Moves past as much chunked framing as has arrived.
    fn pass_framing(&mut self) -> Result<(), Failure> {
        loop {
            let unread = &self.buffer[self.start..self.end];
            let (length, next) = match (self.awaited, unread) {
                (Awaited::ChunkSize, _) => match httparse::parse_chunk_size(unread).map_err(not_http)? {
                    Complete((length, 0)) => (length, Awaited::Trailer),
                    Complete((length, size)) => (length, Awaited::Chunk(size)),
                    Partial => return Ok(()),
                },
                (Awaited::ChunkEnd, [b'\r', b'\n', ..]) => (2, Awaited::ChunkSize),
                (Awaited::ChunkEnd, [_, _, ..]) => return Err(not_http("a chunk is longer than its size")),
                (Awaited::Trailer, [b'\r', b'\n', ..]) => (2, Awaited::Nothing),
                (Awaited::Trailer, _) => match memchr::memchr(b'\n', unread) {
                    Some(line_end) => (line_end + 1, Awaited::Trailer),
                    None => return Ok(()),
                },
                _ => return Ok(()),
            };
            self.start += length;
            self.awaited = next;
        }
    }

    async fn read_more(&mut self) -> Result<(), Failure> {
        let was_full = self.end == self.buffer.len();
        if self.start < self.end {
            self.buffer.copy_within(self.start..self.end, 0);
        }
        (self.start, self.end) = (0, self.end - self.start);
        if self.end == LARGEST_BUFFER {
            return Err(Kind::TooLarge.because("the head of the response outgrew 32 KiB"));
        }
        if was_full {
            self.buffer.resize((2 * self.buffer.len()).min(LARGEST_BUFFER), 0);
        }
        match self.socket.read(&mut self.buffer[self.end..]).await? {
            0 => return Err(closed()),
            length => self.end += length,
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The body of `response` when it arrives `step` bytes at a time, and whether the connection is then ready.
    async fn read(response: &[u8], step: usize) -> Result<(String, bool), Failure> {
        let (ours, mut theirs) = tokio::io::duplex(step);
        let response = response.to_vec();
        tokio::spawn(async move { theirs.read_u8().await.and(theirs.write_all(&response).await) });
        let (mut connection, mut body) = (Connection::new(Box::new(ours)), Vec::new());
        if let Err(Unanswered::Broken(failure)) = connection.send(b"?", &mut Vec::new()).await {
            return Err(failure);
        }
        while let Some(chunk) = connection.chunk().await? {
            body.extend_from_slice(chunk);
        }
        Ok((String::from_utf8(body).unwrap(), connection.is_ready()))
    }

    #[tokio::test]
    async fn each_framing_gives_its_body_however_it_is_cut() {
        let responses = [
            ("HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello", true),
            ("HTTP/1.1 103 Early\r\n\r\nHTTP/1.1 200 OK\r\ncontent-length: 5\r\n\r\nhello", true),
            ("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2;x\r\nhe\r\n3\r\nllo\r\n0\r\nA: b\r\n\r\n", true),
            ("HTTP/1.1 200 OK\r\nConnection: Close\r\nContent-Length: 5\r\n\r\nhello", false),
            ("HTTP/1.0 200 OK\r\n\r\nhello", false),
        ];
        for (response, is_reusable) in responses {
            for step in 1..=response.len() {
                assert_eq!(read(response.as_bytes(), step).await, Ok(("hello".to_owned(), is_reusable)), "{response}");
            }
        }
    }

    #[tokio::test]
    async fn a_head_is_read_rightly_whether_or_not_it_repeats_the_one_before() {
        let answers = [(200, "one"), (200, "two"), (404, "two"), (404, "three"), (200, "three"), (200, "seven")];
        for step in [1, 7, 1024] {
            let (ours, mut theirs) = tokio::io::duplex(step);
            tokio::spawn(async move {
                for (status, body) in answers {
                    let response = format!("HTTP/1.1 {status} X\r\ncontent-length: {}\r\n\r\n{body}", body.len());
                    theirs.read_u8().await.and(theirs.write_all(response.as_bytes()).await).unwrap();
                }
            });
            let (mut connection, mut head_text) = (Connection::new(Box::new(ours)), Vec::new());
            for (status, body) in answers {
                assert_eq!(connection.send(b"?", &mut head_text).await.unwrap().status, status);
                assert_eq!(connection.arrived_body(body.len() - 1), None);
                let mut read = connection.arrived_body(body.len()).unwrap_or_default().to_vec();
                while let Some(chunk) = connection.chunk().await.unwrap() {
                    read.extend_from_slice(chunk);
                }
                assert_eq!((read.as_slice(), connection.is_ready()), (body.as_bytes(), true));
            }
        }
    }

    #[tokio::test]
    async fn broken_framing_is_a_failure() {
        let long_head = format!("HTTP/1.1 200 OK\r\nA: {}", "a".repeat(LARGEST_BUFFER));
        let responses = [
            ("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhello", Kind::Connection),
            ("HTTP/1.1 200 OK\r\nContent-Length: -1\r\n\r\n", Kind::Connection),
            ("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nhello\r\n0\r\n\r\n", Kind::Connection),
            ("SSH-2.0\r\n", Kind::Connection),
            (&long_head, Kind::TooLarge),
        ];
        for (response, kind) in responses {
            assert_eq!(read(response.as_bytes(), 4096).await.unwrap_err().kind, kind);
        }
    }
}
