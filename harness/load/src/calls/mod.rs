//! What is sent, and what counts as a good answer to it.

mod choice;
mod markers;
mod mix;
mod pending;
mod scenarios;
mod template;

pub(crate) use choice::{Choice, choose};
pub(crate) use mix::{Mix, Ticket, Tracer};
pub(crate) use pending::{Frames, Pending};
pub(crate) use template::{Draft, Template};

/// The id of the request that opens a session or a stream. Every call's id is higher.
pub(crate) const OPENING_ID: u64 = 1;
