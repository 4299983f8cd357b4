//! What a run is asked to do, how it shares out its time, and what it tells of its progress.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use mcpgrill_core::check::Check;
use mcpgrill_core::report::fuzz::LeftAlone;
use mcpgrill_protocol::{Globs, Revision};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::case::saved::Saved;

/// The most time that is kept back from the search: with nothing found so far, and with something.
const RESERVE: [Duration; 2] = [Duration::from_secs(10), Duration::from_secs(30)];

#[derive(Debug, Clone)]
pub struct Plan {
    pub seed: u64,
    /// The subjects to fuzz, or empty for all.
    pub only: Globs,
    /// The user asked for each of those, so the run is incomplete if one gets no case.
    pub needs_each: bool,
    /// The most cases for each tool, prompt, resource template and list.
    pub cases: u64,
    /// How long the run may take once the server is up, shrinking included.
    pub duration: Duration,
    /// Where findings are saved, and those that are tried first.
    pub folder: PathBuf,
    pub saved: Vec<Saved>,
    pub watchers: Watchers,
    /// Cancelling it ends the run with a partial report.
    pub interrupt: CancellationToken,
}

/// Names come from the server as they are.
#[derive(Debug, Clone, Copy)]
pub enum Progress<'a> {
    /// Comes before any tool is called.
    Planned {
        revision: Revision,
        tools: &'a [&'a str],
        left_alone: &'a [LeftAlone],
    },
    /// A saved finding was tried, or was not for this reason.
    Replayed {
        file: &'a std::path::Path,
        outcome: &'a str,
    },
    Searching {
        cases: u64,
        subject: &'a str,
    },
    Suspected {
        check: &'a str,
        subject: &'a str,
    },
    Shrinking {
        check: &'a str,
        subject: &'a str,
    },
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Schedule {
    pub end: Instant,
    pub duration: Duration,
}

impl Schedule {
    pub fn end_of_search(&self, has_suspects: bool) -> Instant {
        let share = if has_suspects { self.duration / 2 } else { self.duration / 3 };
        self.end - share.min(RESERVE[usize::from(has_suspects)])
    }
}

/// The suites' means of judging answers.
#[derive(Debug, Clone)]
pub struct Watchers {
    /// The passive checks.
    pub monitors: Vec<&'static Check>,
    /// The runtime whose stack trace a value holds, if it holds one.
    pub stack_trace: fn(&Value) -> Option<&'static str>,
}
