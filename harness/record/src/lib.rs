//! Stands between a real client and a server. It passes their bytes on, and reads along to write a scenario and a report.

mod conversation;
mod figures;
pub mod http;
mod offers;
mod recorder;
mod script;
pub mod stdio;

pub use recorder::Recorder;
pub use script::{Script, Seen};
