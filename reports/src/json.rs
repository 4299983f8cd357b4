//! JSON, which is the one format that mcpgrill reads back.

use std::path::Path;

use mcpgrill_core::report::{FORMAT, Report};
use mcpgrill_core::{BadInput, input};
use mcpgrill_protocol::text;
use serde::{Deserialize, Serialize};

use crate::Document;

/// One value a line. What JSON allows in a string but a terminal would act on is escaped too.
pub fn render(document: &impl Serialize) -> String {
    let mut json = String::new();
    for c in serde_json::to_string_pretty(document).unwrap_or_default().chars() {
        if matches!(c, '\u{7f}'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            json += &format!("\\u{:04x}", u32::from(c));
        } else {
            json.push(c);
        }
    }
    json + "\n"
}

/// `body` under the head that every document has.
pub(crate) fn render_as(kind: &str, body: &impl Serialize) -> String {
    #[derive(Serialize)]
    struct Headed<'a, T> {
        format: u32,
        kind: &'a str,
        #[serde(flatten)]
        body: T,
    }
    render(&Headed { format: FORMAT, kind, body })
}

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

/// Refuses a file that a later release wrote in a format of its own.
pub(crate) fn ensure_known(format: u32, newest: u32, origin: &str) -> Result<(), BadInput> {
    if format <= newest {
        return Ok(());
    }
    Err(BadInput(format!("{origin} is in format {format}, and this mcpgrill reads up to format {newest}: upgrade it")))
}
