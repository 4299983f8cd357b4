//! Arguments that several commands share.

mod output;
mod selection;
mod target;

pub use output::OutputArgs;
pub use selection::SelectionArgs;
pub use target::TargetArgs;
