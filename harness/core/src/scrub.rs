//! Keeps secrets out of every output, and values that vary between runs out of reports.

use std::collections::BTreeMap;
use std::ops::Bound::{Included, Unbounded};
use std::sync::Arc;

use mcpgrill_protocol::{marker, text};
use memchr::memmem::Finder;
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

pub const REDACTED: &str = "{secret}";
/// Replacing anything shorter would garble ordinary words.
const SHORTEST: usize = 4;
const SHORTEST_LINE: usize = 8;
/// How far past the cut a secret that straddles it may reach.
const LONGEST: usize = 16 * 1024;
/// How [`text::clip`] marks a cut.
const CUT: char = '…';
const ESCAPED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Replacements that hold for one target. Clones share them.
#[derive(Debug, Clone, Default)]
pub struct Scrubber(Arc<Mutex<BTreeMap<String, Replacement>>>);

#[derive(Debug)]
struct Replacement {
    /// Kept, because every text of a report is searched for the id of every session.
    finder: Finder<'static>,
    stand_in: String,
}

impl Scrubber {
    /// Hides `secret`, also as it looks in a URL, in a JSON string, and in JSON that is itself in a string.
    /// Each of its lines is hidden by itself too, since output gets indented, cut and its line ends changed.
    pub fn secret(&self, secret: &str) {
        let lines = secret.lines().flat_map(|line| line.split("\\n")).map(str::trim);
        let telling = lines.filter(|line| line.len() >= SHORTEST_LINE && *line != secret && !line.starts_with("-----"));
        telling.chain([secret]).for_each(|text| self.every_spelling(text));
    }

    fn every_spelling(&self, secret: &str) {
        if secret.len() < SHORTEST {
            return;
        }
        let in_form = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        let in_url = utf8_percent_encode(secret, ESCAPED_IN_URLS).to_string();
        let quoted = in_json(secret);
        // Python escapes what is not ASCII, Go what means something in HTML, and PHP the slash.
        let dialects =
            [escaped(&quoted, |c| !c.is_ascii()), escaped(&quoted, |c| "<>&".contains(c)), quoted.replace('/', "\\/")];
        for spelling in [secret.to_owned(), in_form, in_url, quoted].into_iter().chain(dialects) {
            self.stand_in(&in_json(&spelling), REDACTED);
            self.stand_in(&spelling, REDACTED);
        }
    }

    /// Shows `stand_in` wherever `value`, such as a session id or a scratch path, would appear.
    pub fn stand_in(&self, value: &str, stand_in: &str) {
        if value.len() >= SHORTEST {
            let replacement = Replacement { finder: Finder::new(value).into_owned(), stand_in: stand_in.to_owned() };
            self.0.lock().insert(value.to_owned(), replacement);
        }
    }

    pub fn text(&self, text: &str) -> String {
        let replacements = self.0.lock();
        let mut present: Vec<_> =
            replacements.iter().filter(|(_, it)| it.finder.find(text.as_bytes()).is_some()).collect();
        // Longest first, so that a value which holds another is replaced whole.
        present.sort_by_key(|(value, _)| std::cmp::Reverse(value.len()));
        let text = present.iter().fold(text.to_owned(), |text, (value, it)| text.replace(*value, &it.stand_in));
        marker::hide(&text.split_inclusive(CUT).map(|piece| without_stump(piece, &replacements)).collect::<String>())
    }

    /// The start of `bytes` as text. It is scrubbed before it is cut, so no half of a secret is left.
    pub fn excerpt(&self, bytes: &[u8], limit: usize) -> String {
        let start = &bytes[..bytes.len().min(limit + LONGEST)];
        text::clip(&self.text(&String::from_utf8_lossy(start)), limit)
    }

    pub fn json(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.json(item)),
            Value::Object(members) => {
                members.values_mut().for_each(|member| self.json(member));
                *members = std::mem::take(members).into_iter().map(|(key, member)| (self.text(&key), member)).collect();
            }
            _ => {}
        }
    }
}

/// A check may cut what it quotes, and so leave the start of a value before the mark.
fn without_stump(piece: &str, replacements: &BTreeMap<String, Replacement>) -> String {
    let Some(kept) = piece.strip_suffix(CUT) else { return piece.to_owned() };
    let stump = |start: usize| {
        let (before, end) = kept.split_at_checked(start)?;
        let (value, Replacement { stand_in, .. }) = replacements.range::<str, _>((Included(end), Unbounded)).next()?;
        value.starts_with(end).then(|| format!("{before}{stand_in}{CUT}"))
    };
    let starts = kept.len().saturating_sub(LONGEST)..(kept.len() + 1).saturating_sub(SHORTEST);
    starts.into_iter().find_map(stump).unwrap_or_else(|| piece.to_owned())
}

fn in_json(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// `text` with some characters as JSON's `\u` escapes.
fn escaped(text: &str, is_escaped: fn(char) -> bool) -> String {
    let escape = |c: char| c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect();
    text.chars().map(|c| if is_escaped(c) { escape(c) } else { c.to_string() }).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn hiding(secret: &str) -> Scrubber {
        let scrubber = Scrubber::default();
        scrubber.secret(secret);
        scrubber
    }

    #[test]
    fn a_secret_is_hidden_in_every_spelling() {
        let scrubber = hiding("p\"ß w/&d");
        let in_json = [r#"p\"ß w/&d"#, r#"p\\\"ß w/&d"#, r#"p\"\u00df w/&d"#, r#"p\"ß w\/&d"#, r#"p\"ß w/\u0026d"#];
        for spelling in in_json.into_iter().chain(["p\"ß w/&d", "p%22%C3%9F+w%2F%26d", "p%22%C3%9F%20w%2F%26d"]) {
            assert_eq!(scrubber.text(&format!("<{spelling}>")), "<{secret}>");
        }
    }

    #[test]
    fn no_half_of_a_secret_is_left_by_a_cut() {
        let scrubber = hiding("hunter2hunter2");
        assert_eq!(scrubber.excerpt(b"key hunter2hunter2", 9), "key {secr…");
        assert_eq!(scrubber.text("got \"hunter2hu…\" and so on…"), "got \"{secret}…\" and so on…");
    }

    #[test]
    fn keys_are_scrubbed_too() {
        let mut value = json!({"hunter22": ["a hunter22"]});
        hiding("hunter22").json(&mut value);
        assert_eq!(value, json!({"{secret}": ["a {secret}"]}));
    }
}
