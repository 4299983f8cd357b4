//! JSON, which is the one format that mcpgrill reads back.

use mcpgrill_core::BadInput;
use mcpgrill_core::report::FORMAT;
use mcpgrill_protocol::text::CI_COMMANDS;
use serde::Serialize;

/// One value a line. What JSON allows in a string but a terminal or a CI runner would act on is escaped too.
pub fn render(document: &impl Serialize) -> String {
    let mut json = String::new();
    for c in serde_json::to_string_pretty(document).unwrap_or_default().chars() {
        if matches!(c, '\u{7f}'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            json += &format!("\\u{:04x}", u32::from(c));
        } else {
            json.push(c);
        }
    }
    CI_COMMANDS.iter().fold(json, |json, start| json.replace(start, &start.replacen('#', "\\u0023", 1))) + "\n"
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

/// Refuses a file that a later release wrote in a format of its own.
pub(crate) fn ensure_known(format: u32, newest: u32, origin: &str) -> Result<(), BadInput> {
    if format <= newest {
        return Ok(());
    }
    Err(BadInput(format!("{origin} is in format {format}, and this mcpgrill reads up to format {newest}: upgrade it")))
}
