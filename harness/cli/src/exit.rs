//! How a command ends.

use std::process::ExitCode;

use mcpgrill_core::target::Target;
use mcpgrill_core::{BadInput, CannotTest};
use mcpgrill_reports::Ending;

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

/// The process's exit code. It tells the user of an error.
pub fn code(outcome: Outcome) -> ExitCode {
    let exit = outcome.unwrap_or_else(|error| {
        crate::console::tell(&format!("error: {}", error.message));
        error.exit
    });
    ExitCode::from(exit as u8)
}

impl Error {
    pub fn interrupted() -> Self {
        Self { exit: Exit::Interrupted, message: "interrupted".to_owned() }
    }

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

impl From<Ending> for Exit {
    fn from(ending: Ending) -> Self {
        match ending {
            Ending::Passed | Ending::NoToolTested | Ending::FellShort => Self::Clean,
            Ending::Failed => Self::Failed,
            Ending::CannotTest => Self::CannotTest,
            Ending::Interrupted => Self::Interrupted,
        }
    }
}
