//! Getting tokens from a server's real authorization server, as an MCP client does.

mod browser;
mod challenge;
mod discovery;
mod grants;
mod login;
mod registration;
mod store;

pub use challenge::Challenge;
pub use discovery::{AUTHORIZATION_SERVER_PATH, resource_metadata_urls};
pub(crate) use grants::{Grant, by_client_credentials};
pub use login::{Event, log_in};
pub(crate) use store::stored_grant;
pub use store::{forget, is_signed_in};

use crate::CannotTest;

/// The steps of signing in, in their order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Step {
    Challenge,
    #[strum(serialize = "resource metadata")]
    ResourceMetadata,
    #[strum(serialize = "issuer metadata")]
    IssuerMetadata,
    Registration,
    Authorization,
    Token,
    Access,
    Refresh,
    Storage,
}

/// Why a step could not be made.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Problem {
    /// A server's answer is wrong, so a client would stop here too.
    #[error("{0}")]
    Wrong(String),
    #[error(transparent)]
    Untested(#[from] CannotTest),
}

#[derive(Debug, Clone, thiserror::Error)]
#[error("signing in stopped at the step `{step}`: {problem}")]
pub struct Stopped {
    pub step: Step,
    pub problem: Problem,
}

impl Step {
    fn stopped(self) -> impl Fn(Problem) -> Stopped {
        move |problem| Stopped { step: self, problem }
    }
}

fn wrong<T>(words: impl Into<String>) -> Result<T, Problem> {
    Err(Problem::Wrong(words.into()))
}

fn untested(words: impl ToString) -> Problem {
    CannotTest(words.to_string()).into()
}

/// An OAuth error in a few words. `member` looks in a document, a query or a challenge.
fn describe_error<'a>(member: impl Fn(&str) -> Option<&'a str>) -> Option<String> {
    let words: Vec<_> = ["error", "error_description"].into_iter().filter_map(member).collect();
    (!words.is_empty()).then(|| mcpgrill_protocol::text::clip(&words.join(": "), 300))
}
