//! Whether the server works in the clients that its users have.
//!
//! These checks span clients and servers, so they are outside the catalogue. [`OBSERVER`] notes what matters during the
//! run, and [`add_results`] judges it afterwards.

mod findings;
mod observer;
mod restated;
mod summary;

use std::sync::LazyLock;

pub use findings::{Choice, Standing, add_results};
use mcpgrill_clients::causes::{self, Cause};
pub use observer::{OBSERVER, first_look};
pub use summary::model_view;

use crate::prelude::*;

/// One for each of [`causes::ALL`], in the same order.
pub static CHECKS: LazyLock<Vec<Check>> = LazyLock::new(|| causes::ALL.iter().copied().map(check).collect());

const CLIENT: Check = Check {
    clauses: &[advice(V2024_11_05)],
    sends: "Nothing of its own; it applies each client's profile to what the run saw. For a client that --client \
            names, a lost tool counts as policy.",
    ..CHECK
};

fn check(cause: &Cause) -> Check {
    Check { id: cause.id, title: cause.title, passes: cause.expected, fix: cause.fix, ..CLIENT }
}
