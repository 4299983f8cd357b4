//! The load generator of mcpgrill.
//!
//! An engine runs sessions at whatever level it is steered to, and hands over [`Counts`] when asked. [`run`] steers
//! one through a target's workload, [`work`] as a Locust master says, and [`merge`] joins the reports of several.

mod calls;
mod checks;
mod drive;
mod engine;
mod failure;
mod figures;
mod level;
mod link;
mod merge;
mod samples;
mod usage;
mod watch;
mod wire;
mod worker;

pub use checks::CHECKS;
pub use drive::{Goal, Progress, run};
use engine::Engine;
pub use engine::Options;
use failure::{Failure, Kind};
pub use figures::{Counts, Outcome};
use figures::{Measurement, Micros, OperationCounts, Peak};
use level::Level;
use mcpgrill_core::{BadInput, CannotTest};
pub use merge::merge;
pub use watch::Watchers;
pub use worker::{Host, MasterAddress, Merged, work};

/// Why a run did not start.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    BadInput(#[from] BadInput),
    #[error(transparent)]
    CannotTest(#[from] CannotTest),
}
