//! How a command ends.

use std::collections::BTreeSet;

use mcpgrill_core::report::{Level, Report, Status};
use mcpgrill_core::target::Target;
use mcpgrill_core::{BadInput, CannotTest};

pub type Outcome = Result<Exit, Error>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Clean = 0,
    Failed = 1,
    BadInput = 2,
    CannotTest = 3,
    Interrupted = 130,
}

/// Why a command ended without a report.
#[derive(Debug)]
pub struct Error {
    pub exit: Exit,
    pub message: String,
}

impl Error {
    /// The cause may quote the server, which may have echoed one of the target's secrets.
    pub fn cannot_test(target: &Target, cause: &CannotTest) -> Self {
        Self { exit: Exit::CannotTest, message: target.scrubber.text(&cause.0) }
    }
}

impl From<BadInput> for Error {
    fn from(cause: BadInput) -> Self {
        Self { exit: Exit::BadInput, message: cause.0 }
    }
}

impl Exit {
    pub fn of(report: &Report, gating: &[Level]) -> Self {
        let results = || report.results.iter();
        let tested: BTreeSet<_> = results().filter(|result| result.is_tested()).map(|result| &result.id).collect();
        let has_open_promise = results()
            .any(|result| result.promised && result.status == Status::Untested && !tested.contains(&result.id));
        let has_error = results().any(|result| result.status == Status::Error);
        if report.partial {
            Self::Interrupted
        } else if report.failures().any(|result| gating.contains(&result.level) && result.accepted.is_none()) {
            Self::Failed
        } else if tested.is_empty() || has_open_promise || has_error || !report.obstacles.is_empty() {
            Self::CannotTest
        } else {
            Self::Clean
        }
    }
}
