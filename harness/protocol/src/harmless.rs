//! What keeps made-up text from reaching another host, running a command or naming a file that matters.

use std::borrow::Cow;
use std::net::IpAddr;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};
use serde_json::Value;

use crate::json::any_within;
use crate::marker;

/// Stands for the scratch folder, which is new at each launch.
pub const SCRATCH: &str = "{scratch}";
const NOWHERE: &str = ".invalid";

/// Addresses that lead nowhere, and file endings that are no top-level domain.
static INERT: LazyLock<Regex> = LazyLock::new(|| {
    ascii_regex(concat!(
        r"^\{scratch\}|([a-z]+://)?[\w.@-]*\.invalid\b|\b192\.0\.2\.\d+|\b2001:db8:[0-9a-f:]*",
        r"|\.(txt|json|csv|log|ya?ml|toml|xml|html|pdf|png|jpe?g|js|ts)\b",
    ))
});

static RISKY: LazyLock<Regex> = LazyLock::new(|| {
    ascii_regex(concat!(
        r"[;|`$>*~]|\b(rm|sh|bash|sudo|curl|wget|kill|reboot|shutdown)\b",
        r"|\.\.|(^|\W)/|(^|\s|:)\\[\w\\]",
        r"|\w\.[a-z]{2}|\d\.\d+\.\d+\.\d|::|localhost",
    ))
});

/// A pattern of our own that ignores case. Unicode classes take far longer to compile, and none needs them.
pub fn ascii_regex(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).case_insensitive(true).build().expect("the tests use every pattern")
}

pub fn is_harmless(text: &str) -> bool {
    !RISKY.is_match(&INERT.replace_all(text.as_bytes(), b"a"))
}

/// The length of the start that makes `text` a harmless path or address. Shrinking leaves it be.
pub fn fixed_start(text: &str) -> usize {
    match text.find(NOWHERE) {
        _ if text.parse::<IpAddr>().is_ok() => text.len(),
        Some(at) => at + NOWHERE.len() + usize::from(text[at + NOWHERE.len()..].starts_with('/')),
        None => text.strip_prefix(SCRATCH).map_or(0, |rest| SCRATCH.len() + usize::from(rest.starts_with('/'))),
    }
}

/// `value` as it is sent while the scratch folder is `folder`.
pub fn in_folder<'a>(value: &'a Value, folder: &str) -> Cow<'a, Value> {
    let names_it = any_within(value, &|inner| inner.as_str().is_some_and(|text| text.starts_with(SCRATCH)));
    if names_it { Cow::Owned(marker::fill(value, SCRATCH, folder)) } else { Cow::Borrowed(value) }
}

/// What a server is likely to do with an argument, going by its name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Path,
    /// An address in this JSON Schema format.
    Address(&'static str),
    Command,
    /// A time that the call may take, and the value that keeps it short.
    Wait(u8),
    Other,
}

impl Role {
    pub fn of(name: &str) -> Self {
        let name = name.trim_end_matches(|c: char| !c.is_ascii_alphabetic());
        let is_start = |at: usize, c: char| c.is_ascii_uppercase() && name[..at].ends_with(char::is_lowercase);
        let start = name.char_indices().rfind(|&(at, c)| is_start(at, c)).map_or(0, |(at, _)| at);
        let word = name[start..].rsplit(['_', '-', '.', ' ']).next().unwrap_or_default().to_ascii_lowercase();
        match word.strip_suffix('s').unwrap_or(&word) {
            "path" | "filepath" | "file" | "filename" | "dir" | "directory" | "directorie" | "folder" | "cwd"
            | "source" | "src" | "destination" | "dest" => Self::Path,
            "url" | "uri" | "endpoint" | "href" | "link" | "webhook" => Self::Address("uri"),
            "host" | "hostname" | "domain" | "server" | "ip" => Self::Address("hostname"),
            "email" | "recipient" => Self::Address("email"),
            "command" | "cmd" | "script" | "shell" => Self::Command,
            // To many servers a time-out of zero means none.
            _ if name.to_ascii_lowercase().contains("timeout") => Self::Wait(1),
            "delay" | "duration" | "sleep" | "wait" | "interval" | "second" | "sec" | "milli" | "millisecond" => {
                Self::Wait(0)
            }
            _ if word == "ms" => Self::Wait(0),
            _ => Self::Other,
        }
    }

    /// Whether text that the server suggested may be sent in this role.
    pub fn admits(self, text: &str) -> bool {
        let stays_put = match self {
            Self::Path => text.starts_with(SCRATCH),
            Self::Address(_) => text.contains(NOWHERE),
            Self::Command => false,
            Self::Wait(_) | Self::Other => true,
        };
        stays_put && is_harmless(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_commands_and_outside_paths_are_harmful() {
        let harmful = ["http://a", "example.com", "a.invalid.com", "10.0.0.1", "::1", "/a", "a /a", "../a", "C:\\a"];
        for text in harmful.into_iter().chain(["{scratch}/../a", "~", "a;a", "$(a)", "rm a"]) {
            assert!(!is_harmless(text), "{text}");
        }
        for text in ["", "a\0", "https://a.invalid/a", "{scratch}/a.txt", "Europe/Paris", "1.2.3", "192.0.2.1"] {
            assert!(is_harmless(text), "{text}");
        }
    }

    #[test]
    fn the_last_word_of_a_name_gives_its_role() {
        let roles = ["repo_path", "baseURL", "delayMs", "timeout_s", "profile", "file_id", "items"].map(Role::of);
        let other = Role::Other;
        assert_eq!(roles, [Role::Path, Role::Address("uri"), Role::Wait(0), Role::Wait(1), other, other, other]);
    }
}
