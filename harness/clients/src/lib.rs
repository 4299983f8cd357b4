//! What MCP clients, and the model APIs behind them, do to a server's tools. Nothing here does I/O.
//!
//! A [`Profile`] is a list of rules in the order in which the client acts. [`judge`] applies it to what was
//! [`Observed`] of some servers, and gives each tool as the model gets it.

pub mod causes;
mod condition;
mod judge;
pub mod observed;
mod offered;
mod pattern;
mod profile;
mod references;
mod rewrite;
#[cfg(test)]
mod tests;
mod walk;

pub use judge::{Hit, Judgement, judge};
pub use observed::Observed;
pub use offered::{Offered, Status};
pub use profile::{Effect, Evidence, Profile, ProfileError, Rule};
