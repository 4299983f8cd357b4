//! The report as JSON, which is the one format that mcpgrill reads back.

use std::path::Path;

use mcpgrill_core::report::{FORMAT, Report};
use mcpgrill_core::{BadInput, text};
use serde::{Deserialize, Serialize};

pub fn render(document: &impl Serialize) -> String {
    serde_json::to_string_pretty(document).unwrap_or_default() + "\n"
}

/// Reads a saved report.
pub fn read(path: &Path) -> Result<Report, BadInput> {
    parse(&text::read_file(path)?, &path.display().to_string())
}

pub(crate) fn parse(source: &str, origin: &str) -> Result<Report, BadInput> {
    #[derive(Deserialize)]
    #[serde(expecting = "a JSON object")]
    struct Head {
        format: u32,
    }
    let located = |error: serde_json::Error| {
        let cause = error.to_string();
        let cause = cause.rsplit_once(" at line ").map_or(cause.as_str(), |(cause, _)| cause);
        BadInput(format!("{origin}:{}: not a report of mcpgrill: {}", error.line().max(1), text::clip(cause, 300)))
    };
    ensure_known(serde_json::from_str::<Head>(source).map_err(located)?.format, FORMAT, origin)?;
    serde_json::from_str(source).map_err(located)
}

/// Refuses a file that a later release wrote in a format of its own.
pub(crate) fn ensure_known(format: u32, newest: u32, origin: &str) -> Result<(), BadInput> {
    if format <= newest {
        return Ok(());
    }
    Err(BadInput(format!("{origin} is in format {format}, and this mcpgrill reads up to format {newest}: upgrade it")))
}
