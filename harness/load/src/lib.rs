//! The load generator of mcpgrill.
//!
//! An [`Engine`] runs sessions at whatever [`Level`] it is steered to, and hands over [`Counts`] when asked.
//! [`run`] steers one through a target's workload, [`work`] as a Locust master says, and [`merge`] joins the reports of several.

mod calls;
mod checks;
mod drive;
mod engine;
mod failure;
mod figures;
mod link;
mod wire;
mod worker;

use std::sync::{Mutex, MutexGuard, PoisonError};

use mcpgrill_core::{BadInput, CannotTest};

pub use calls::{Generate, Message, judge_tool_result};
pub use checks::CHECKS;
pub use drive::{Goal, Progress, run};
pub use engine::{Engine, Level, Options};
pub use failure::{Failure, Kind};
pub use figures::{Counts, Measurement, Micros, OperationCounts, Outcome, merge};
pub use worker::{Host, MasterAddress, Merged, work};

/// Why a run did not start.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    BadInput(#[from] BadInput),
    #[error(transparent)]
    CannotTest(#[from] CannotTest),
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
