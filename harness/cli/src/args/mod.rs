//! Arguments that several commands share.

#[cfg(feature = "load")]
mod calls;
pub mod clients;
mod formats;
pub mod headings;
mod network;
mod output;
mod selection;
mod settings;
mod target;
mod tracing;
pub mod values;
#[cfg(feature = "load")]
pub mod watching;
pub mod words;

#[cfg(feature = "load")]
pub use calls::{CallArgs, json_object};
pub use formats::FormatArgs;
pub use output::OutputArgs;
pub use selection::SelectionArgs;
pub use settings::SettingArgs;
pub use target::{DEFAULT_FILE, TargetArgs, WAYS};
pub use tracing::TraceArgs;
