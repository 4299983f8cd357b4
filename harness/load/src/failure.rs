//! The ways in which a call or a handshake fails.

use std::time::Duration;
use std::{fmt, io};

use mcpgrill_protocol::framing::TooLarge;
use mcpgrill_protocol::raw::Unsuccessful;

/// Far more than a report shows, so that a secret which straddles the report's cut is still found whole.
const QUOTED_BYTES: usize = 16 * 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    Connection,
    OutOfFiles,
    OutOfPorts,
    Timeout,
    /// It was due, and no session became free to send it.
    NotSent,
    #[strum(to_string = "http-{0}")]
    Http(u16),
    #[strum(to_string = "jsonrpc{0:+}")]
    JsonRpc(i64),
    RateLimited,
    #[strum(to_string = "is-error")]
    ToolError,
    InputRequired,
    /// The answer is not the one that a scenario's step expects.
    Expectation,
    /// The HTTP response ended with no JSON-RPC response in it.
    NoAnswer,
    TooLarge,
    Malformed,
    OffSchema,
    WrongId,
    WrongMarker,
    WrongRevision,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Failure {
    pub kind: Kind,
    /// It may quote the server, and has not been scrubbed.
    pub detail: String,
}

impl Kind {
    /// The answer came, and cannot be right.
    pub(crate) fn is_invalid(self) -> bool {
        matches!(self, Self::Malformed | Self::OffSchema) || self.is_mix_up()
    }

    pub(crate) fn is_mix_up(self) -> bool {
        matches!(self, Self::WrongId | Self::WrongMarker)
    }

    pub(crate) fn is_of_the_connection(self) -> bool {
        matches!(self, Self::Connection | Self::OutOfFiles | Self::OutOfPorts)
    }

    /// The server, or what stands in front of it, says that it is not there.
    pub(crate) fn is_of_an_outage(self) -> bool {
        matches!(self, Self::Connection | Self::Http(502..=504))
    }

    pub(crate) fn because(self, detail: impl fmt::Display) -> Failure {
        Failure { kind: self, detail: detail.to_string() }
    }

    pub(crate) fn quoting(self, problem: impl fmt::Display, bytes: impl AsRef<[u8]>) -> Failure {
        match bytes.as_ref() {
            [] => self.because(problem),
            bytes => {
                let start = String::from_utf8_lossy(&bytes[..bytes.len().min(QUOTED_BYTES)]);
                self.because(format_args!("{problem}: {start}"))
            }
        }
    }
}

impl Failure {
    /// `text` is the message, result or error that was judged.
    pub(crate) fn of(verdict: Unsuccessful, text: impl AsRef<[u8]>) -> Self {
        match verdict {
            Unsuccessful::Malformed(problem) => Kind::Malformed.quoting(problem, text),
            Unsuccessful::OffSchema(problem) => Kind::OffSchema.because(problem),
            Unsuccessful::RateLimited => Kind::RateLimited.quoting("a rate limit", text),
            Unsuccessful::Error(code) => Kind::JsonRpc(code).quoting("an error", text),
            Unsuccessful::ToolError => Kind::ToolError.quoting("the tool failed", text),
            Unsuccessful::InputRequired => Kind::InputRequired.quoting("the server asks for input", text),
        }
    }

    /// What [`Kind::quoting`] quoted, after a problem that has no colon of its own.
    pub(crate) fn quotation(&self) -> &str {
        self.detail.split_once(": ").map_or("", |(_, quoted)| quoted)
    }

    pub(crate) fn timeout(waited: Duration) -> Self {
        Kind::Timeout.because(format_args!("no answer within {waited:?}"))
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        use rustix::io::Errno;

        match error.kind() {
            _ if Errno::from_io_error(&error) == Some(Errno::MFILE) => Kind::OutOfFiles,
            io::ErrorKind::AddrNotAvailable | io::ErrorKind::AddrInUse => Kind::OutOfPorts,
            _ => Kind::Connection,
        }
        .because(error)
    }
}

impl From<TooLarge> for Failure {
    fn from(error: TooLarge) -> Self {
        Kind::TooLarge.because(error)
    }
}
