//! Reading the files that people edit, and naming their mistakes.

use std::path::Path;

use mcpgrill_protocol::text;

use crate::BadInput;

/// Reads a text file as editors save it: UTF-8, or whatever its byte order mark says.
pub fn read_file(path: &Path) -> Result<String, BadInput> {
    let bytes = std::fs::read(path).map_err(|error| BadInput(format!("cannot read {}: {error}", path.display())))?;
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed {
        let line = line_of(&text, text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0));
        return Err(BadInput(format!("{}:{line}: not valid {}; save it as UTF-8", path.display(), encoding.name())));
    }
    Ok(text.into_owned())
}

/// The line, counted from 1, that holds the byte at `offset`.
pub(crate) fn line_of(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

impl BadInput {
    /// A mistake in a TOML file that people edit: its line, its cause and the likely fix.
    pub fn in_toml(error: &toml::de::Error, source: &str, origin: &str) -> Self {
        let line = line_of(source, error.span().map_or(0, |span| span.start));
        Self(format!("{origin}:{line}: {}", advise(error.message())))
    }
}

/// Adds the likely fix to the parser's message.
pub(crate) fn advise(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    if message.starts_with("unknown field")
        && let Some(key) = quoted.next()
    {
        let known: Vec<_> = quoted.collect();
        return match text::nearest(key, known.iter().copied()) {
            Some(near) => format!("unknown key `{key}`; did you mean `{near}`?"),
            None => format!("unknown key `{key}`; the keys here are {}", known.join(", ")),
        };
    }
    // The misplaced string may be a secret.
    if let Some((_, expected)) = message.rsplit_once(", expected ")
        && message.starts_with("invalid type: string")
    {
        let expected = if expected == "a sequence" { r#"a list such as ["a", "b"]"# } else { expected };
        return format!("expected {expected}, but found a string");
    }
    if message.starts_with("invalid type") && message.ends_with("expected a string") {
        return "expected a string; put the value in quotes".to_owned();
    }
    if message.contains("escape") || message.contains("unicode") {
        return format!("{message} (in a Windows path, write / or double each backslash)");
    }
    message.to_owned()
}
