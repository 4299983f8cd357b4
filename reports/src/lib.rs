//! The report writers, diff and baselines of mcpgrill.
//!
//! A [`Document`] is laid out once as a page, which the terminal, Markdown and HTML draw, and once as a list of
//! cases, which JUnit and SARIF write.

mod baseline;
mod case;
mod clients;
mod conclusion;
mod corrections;
mod diff;
mod document;
mod eval;
mod finding;
mod grade;
mod html;
mod json;
mod junit;
mod load;
mod markdown;
mod matrix;
mod page;
mod sarif;
pub mod saved;
mod scope;
mod table;
mod terminal;
#[cfg(test)]
mod tests;
mod totals;
mod words;

pub use baseline::Baseline;
pub use case::{Case, Outcome};
pub use conclusion::{Conclusion, Ending};
pub use diff::Diff;
pub use document::{Document, Format};
pub use matrix::Matrix;
pub use mcpgrill_core::file;
pub use terminal::clients::model_view;
pub use terminal::offer;
