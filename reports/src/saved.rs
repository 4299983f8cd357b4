//! Reading back what `--json` wrote.

use std::path::Path;

use mcpgrill_core::report::{FORMAT, Report};
use mcpgrill_core::{BadInput, input};
use mcpgrill_protocol::text;
use serde::Deserialize;

use crate::Document;
use crate::json::ensure_known;

/// Reads the saved report of one run.
pub fn read(path: &Path) -> Result<Report, BadInput> {
    match read_any(path)? {
        Document::Report(report) => Ok(*report),
        _ => Err(BadInput(format!("{} is a diff or a matrix, not the report of one run", path.display()))),
    }
}

/// Reads a saved report, diff or matrix.
pub fn read_any(path: &Path) -> Result<Document, BadInput> {
    parse(&input::read_file(path)?, &path.display().to_string())
}

pub(crate) fn parse(source: &str, origin: &str) -> Result<Document, BadInput> {
    #[derive(Deserialize)]
    #[serde(expecting = "a JSON object")]
    struct Head {
        format: u32,
        #[serde(default)]
        kind: String,
    }
    let located = |error: serde_json::Error| {
        let cause = error.to_string();
        let cause = cause.rsplit_once(" at line ").map_or(cause.as_str(), |(cause, _)| cause);
        BadInput(format!("{origin}:{}: not a report of mcpgrill: {}", error.line().max(1), text::clip(cause, 300)))
    };
    let head: Head = serde_json::from_str(source).map_err(located)?;
    ensure_known(head.format, FORMAT, origin)?;
    let document = match head.kind.as_str() {
        "diff" => serde_json::from_str(source).map(Document::Diff),
        "matrix" => serde_json::from_str(source).map(Document::Matrix),
        _ => serde_json::from_str(source).map(Document::Report),
    };
    document.map_err(located)
}
