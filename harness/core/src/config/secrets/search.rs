//! Finding secrets within a value: in a URL, JSON, a header, a connection string or a command line.

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::names::Name;
use super::values::{SECRET_LENGTH, is_address, is_never_secret, is_surely_a_key, is_word_or_number, may_be_a_key};

const SCHEMES: [&str; 4] = ["basic", "bearer", "token", "apikey"];
/// Hosted servers put a key in the URL's path, as a segment at least this long.
const PATH_KEY_LENGTH: usize = 20;
/// A header or a parameter of this length is seldom anything but a credential.
const SENT_KEY_LENGTH: usize = 16;
/// How often text may be nested in JSON or a command line that is itself in text.
const DEEPEST: usize = 6;

/// What a value under a name that says nothing must look like to be hidden.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unnamed {
    /// It is sent with each request.
    LongOrKeyLike,
    /// The user gave it to the server.
    KeyLike,
    /// It merely stands nearby, as the rest of the environment does.
    SurelyAKey,
}

#[derive(Debug, Default)]
pub(crate) struct Search {
    pub found: Vec<String>,
    depth: usize,
}

impl Search {
    /// Looks at a value and within it.
    pub fn named(&mut self, name: &str, value: &str, unnamed: Unnamed) {
        let value = value.trim();
        let (name, bare) = (Name::of(name), without_scheme(value));
        let is_whole = !is_address(bare) && !is_json(bare) && !bare.contains("{port}");
        let is_secret = match (name, unnamed) {
            _ if is_never_secret(bare) => false,
            (Name::Credential, _) => true,
            (Name::Suspect, _) => is_whole && !is_word_or_number(bare),
            // What has several parts is searched, so that the plain ones stay.
            _ if !is_whole || (bare.contains([' ', ';']) && !bare.contains("PRIVATE KEY")) => false,
            (_, Unnamed::LongOrKeyLike) => may_be_a_key(bare) || bare.len() >= SENT_KEY_LENGTH,
            (_, Unnamed::KeyLike) => may_be_a_key(bare),
            (_, Unnamed::SurelyAKey) => bare.contains("PRIVATE KEY"),
        };
        if is_secret {
            self.found.push(bare.to_owned());
            // A server takes `user:password` and a list of keys apart before it quotes one.
            let parts = bare.split([',', ':']).filter(|part| !is_json(bare) && may_be_a_key(part));
            self.found.extend(parts.map(|part| part.trim().to_owned()));
        }
        self.within(value);
    }

    /// Looks at the words of a command line.
    pub fn words(&mut self, words: &[String]) {
        for (before, word) in [""].into_iter().chain(words.iter().map(String::as_str)).zip(words) {
            let is_flag = before.starts_with('-') && !before.contains('=') && !word.starts_with('-');
            let (name, value) = match word.split_once('=') {
                Some((flag, value)) if flag.starts_with('-') => (flag, value),
                _ if is_flag && !before.starts_with("--no-") => (before, word.as_str()),
                _ if SCHEMES[..2].contains(&before.to_ascii_lowercase().as_str()) && !is_word_or_number(word) => {
                    ("token", word.as_str())
                }
                _ => ("", word.as_str()),
            };
            // A flag such as `--auth` may be a switch, and the word after it anything.
            let is_doubtful = Name::of(name) == Name::Suspect && !may_be_a_key(value);
            self.named(if is_doubtful { "" } else { name }, value, Unnamed::SurelyAKey);
        }
    }

    pub fn within(&mut self, text: &str) {
        if self.depth == DEEPEST {
            return;
        }
        self.depth += 1;
        match serde_json::from_str(text) {
            Ok(json @ (Value::Object(_) | Value::Array(_))) => self.json("", &json),
            _ if is_surely_a_key(text) => self.found.push(text.to_owned()),
            _ => {
                let rest = self.urls(text);
                self.pairs(&rest);
                shlex::split(&rest).filter(|words| words.len() > 1).inspect(|words| self.words(words));
            }
        }
        self.depth -= 1;
    }

    fn json(&mut self, name: &str, value: &Value) {
        match value {
            Value::String(text) => self.named(name, text, Unnamed::SurelyAKey),
            Value::Object(members) => members.iter().for_each(|(name, member)| self.json(name, member)),
            Value::Array(items) => {
                self.words(&Vec::from_iter(items.iter().filter_map(Value::as_str).map(str::to_owned)));
                items.iter().for_each(|item| self.json(name, item));
            }
            _ => {}
        }
    }

    /// Looks at each URL in `text`, and returns what is left.
    fn urls(&mut self, text: &str) -> String {
        let mut pieces = text.split("://");
        let mut rest = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (url, after) = piece.split_at(piece.find([' ', '\n', '"', '\'', ';']).unwrap_or(piece.len()));
            let (place, query) = url.split_once(['?', '#']).unwrap_or((url, ""));
            // People do not escape what a password holds, but a path may hold `@` too.
            let login = place.rsplit_once('@').filter(|(login, _)| !login.contains("/@") && !login.ends_with('/'));
            let (login, place) = login.unwrap_or(("", place));
            match login.split_once(':') {
                Some((user, password)) => {
                    self.encoded("password", password, Unnamed::KeyLike);
                    self.encoded("", user, if password.is_empty() { Unnamed::KeyLike } else { Unnamed::SurelyAKey });
                }
                None => self.encoded("", login, Unnamed::KeyLike),
            }
            let segments = place.split('/').skip(1).filter(|it| it.len() >= PATH_KEY_LENGTH && may_be_a_key(it));
            self.found.extend(segments.map(str::to_owned));
            for (name, value) in query.split(['&', '#']).filter_map(|pair| pair.split_once('=')) {
                self.encoded(name, value, Unnamed::LongOrKeyLike);
            }
            rest += after;
        }
        rest
    }

    /// Looks at a part of a URL, which is hidden both as it is written and as it is meant.
    fn encoded(&mut self, name: &str, written: &str, unnamed: Unnamed) {
        let meant = percent_decode_str(written).decode_utf8_lossy();
        let known = self.found.len();
        self.named(name, &meant, unnamed);
        if self.found[known..].iter().any(|secret| *secret == meant) {
            self.found.extend([written.to_owned(), meant.replace('+', " ")]);
        }
    }

    /// Looks at each `name=value` and `Name: value`.
    fn pairs(&mut self, text: &str) {
        for (at, separator) in text.match_indices(['=', ':']) {
            let before = text[..at].trim_end_matches([' ', '"', '\'']);
            let lead = before.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "_-.".contains(c));
            let (name, after) = (&before[lead.len()..], &text[at + 1..]);
            let value = first_value(after, lead.trim_end().ends_with(';') && separator == "=");
            // In `app.auth:create_app` and `key:latest` a colon only joins two names.
            let is_header =
                after.starts_with([' ', '"', '\'']) || name.contains('-') || name.starts_with(char::is_uppercase);
            let is_secret = match Name::of(name) {
                _ if is_surely_a_key(value) => true,
                _ if is_never_secret(value) || value.starts_with(['$', '{']) => false,
                // A command line is also read word by word, which parts a scheme from its credential.
                _ if SCHEMES.contains(&value.to_ascii_lowercase().as_str()) => false,
                Name::Credential => separator == "=" || is_header || may_be_a_key(value),
                Name::Suspect => may_be_a_key(value) && !is_address(value),
                Name::Plain => false,
            };
            self.found.extend(is_secret.then(|| value.to_owned()));
        }
    }

    /// What the rest of the environment holds is not the server's, so a short value would garble words for nothing.
    pub fn long_ones(self) -> impl Iterator<Item = String> {
        self.found.into_iter().filter(|secret| secret.len() >= SECRET_LENGTH)
    }
}

/// The value that `text` begins with. One within a connection string may hold spaces.
fn first_value(text: &str, may_hold_spaces: bool) -> &str {
    let text = text.trim_start();
    let (text, ends): (_, &[char]) = match text.chars().next() {
        Some('"') => (&text[1..], &['"']),
        Some('\'') => (&text[1..], &['\'']),
        _ if may_hold_spaces => (text, &[';', '\n']),
        _ => (text, &[' ', '\n', '\r', ';', '&', ',', '"', '\'']),
    };
    without_scheme(text).split(ends).next().unwrap_or_default()
}

/// Keeps the scheme of `Bearer abc` readable.
fn without_scheme(value: &str) -> &str {
    let parts = value.split_once(' ').filter(|(scheme, _)| SCHEMES.contains(&scheme.to_ascii_lowercase().as_str()));
    parts.map_or(value, |(_, credential)| credential.trim_start())
}

fn is_json(text: &str) -> bool {
    text.starts_with(['{', '[']) && text.contains('"')
}
