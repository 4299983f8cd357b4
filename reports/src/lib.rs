//! The report writers, diff and baselines of mcpgrill.

mod baseline;
mod conclusion;
pub mod file;
mod finding;
mod grade;
pub mod json;
mod table;
pub mod terminal;
mod words;

pub use baseline::Baseline;
pub use conclusion::{Conclusion, Ending};
