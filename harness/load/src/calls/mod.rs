//! What is sent, and what counts as a good answer to it.

mod choice;
mod markers;
mod message;
mod mix;
mod pending;
mod results;
mod template;

pub use choice::Generate;
pub(crate) use choice::{Choice, choose};
pub use message::Message;
pub(crate) use mix::{Mix, Tracer};
pub(crate) use pending::{Frames, Pending};
pub use results::judge_tool_result;
pub(crate) use template::{Draft, Template};

/// The id of the request that opens a session or a stream. Every call's id is higher.
pub(crate) const OPENING_ID: u64 = 1;
