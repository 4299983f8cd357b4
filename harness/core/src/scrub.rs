//! Keeps secrets out of every output, and values that vary between runs out of reports.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::Value;

use crate::{marker, text};

pub const REDACTED: &str = "{secret}";
/// Replacing anything shorter would garble ordinary words.
const SHORTEST: usize = 4;
/// How far past the cut a secret that straddles it may reach.
const LONGEST: usize = 16 * 1024;

/// Replacements that hold for one target. Clones share them.
#[derive(Debug, Clone, Default)]
pub struct Scrubber(Arc<Mutex<BTreeMap<String, String>>>);

impl Scrubber {
    /// Hides `secret`, also as it looks inside a JSON string or a URL.
    pub fn secret(&self, secret: &str) {
        let quoted = Value::from(secret).to_string();
        let in_url: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        for spelling in [secret, &quoted[1..quoted.len() - 1], &in_url] {
            self.stand_in(spelling, REDACTED);
        }
    }

    /// Shows `stand_in` wherever `value`, such as a session id or a scratch path, would appear.
    pub fn stand_in(&self, value: &str, stand_in: &str) {
        if value.len() >= SHORTEST {
            self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(value.to_owned(), stand_in.to_owned());
        }
    }

    pub fn text(&self, text: &str) -> String {
        let replacements = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut present: Vec<_> = replacements.iter().filter(|(value, _)| text.contains(*value)).collect();
        // Longest first, so that a value which holds another is replaced whole.
        present.sort_by_key(|(value, _)| std::cmp::Reverse(value.len()));
        marker::hide(&present.iter().fold(text.to_owned(), |text, (value, stand_in)| text.replace(*value, stand_in)))
    }

    /// The start of `bytes` as text. It is scrubbed before it is cut, so no half of a secret is left.
    pub fn excerpt(&self, bytes: &[u8], limit: usize) -> String {
        let start = &bytes[..bytes.len().min(limit + LONGEST)];
        text::clip(&self.text(&String::from_utf8_lossy(start)), limit)
    }

    pub fn json(&self, value: &mut Value) {
        marker::rewrite_strings(value, &|text| self.text(text));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_hidden_in_every_spelling_and_across_the_cut() {
        let scrubber = Scrubber::default();
        scrubber.secret("p\"ss word");
        assert_eq!(scrubber.text(r#"p"ss word p\"ss word p%22ss+word"#), "{secret} {secret} {secret}");
        assert_eq!(scrubber.excerpt(b"key p\"ss word", 9), "key {secr…");
    }
}
