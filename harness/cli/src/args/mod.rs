//! Arguments that several commands share.

mod output;
mod target;

pub use output::OutputArgs;
pub use target::TargetArgs;
