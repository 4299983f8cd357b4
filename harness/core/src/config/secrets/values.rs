//! What a value looks like: a key, or something that people write.

use std::path::Path;

/// From this length on, a value is judged by its looks.
pub(super) const SECRET_LENGTH: usize = 8;
/// From this length on, looks can leave no doubt.
const KEY_LENGTH: usize = 16;
/// How many characters of a value must be in runs that are neither words nor small numbers.
const IRREGULAR: usize = 7;
const LONGEST_WORD: usize = 19;
const LONGEST_NUMBER: usize = 9;
const SWITCHES: &[&str] = &["disabled", "enabled", "false", "none", "null", "optional", "required", "true"];
/// How the keys of well-known services begin.
const KEY_PREFIXES: &[&str] = &[
    "AIza",
    "AKIA",
    "eyJ",
    "gho_",
    "ghp_",
    "ghs_",
    "github_pat_",
    "glpat-",
    "glsa_",
    "hf_",
    "ntn_",
    "sk-",
    "sk_",
    "xox",
];

/// Whether it is no secret even under a credential's name: a switch, a placeholder, or the file that holds the secret.
pub(super) fn is_never_secret(value: &str) -> bool {
    let is_placeholder = value.trim_start_matches('$').starts_with('{') && !value.contains('"');
    is_placeholder
        || SWITCHES.contains(&value.to_ascii_lowercase().as_str())
        || (is_path(value) && Path::new(value).exists())
}

/// A URL or a path, of which only a part can be a secret.
pub(super) fn is_address(value: &str) -> bool {
    value.contains("://") || (is_path(value) && !value.contains(['+', '=']))
}

fn is_path(value: &str) -> bool {
    ["/", "./", "../", "~/", "\\\\"].iter().any(|start| value.starts_with(start)) || value.get(1..3) == Some(":\\")
}

pub(super) fn is_word_or_number(value: &str) -> bool {
    value.chars().all(|c| c.is_ascii_alphanumeric()) && is_regular(value)
}

/// Whether it is more than words and small numbers, unlike `production`, `eu-west-1` or `gpt-4o-mini`.
pub(super) fn may_be_a_key(value: &str) -> bool {
    let irregular: usize = runs(value).filter(|run| !is_regular(run)).map(str::len).sum();
    let has_symbols = value.contains(['!', '#', '$', '%', '^', '&']) && !value.contains(' ');
    value.len() >= SECRET_LENGTH && (irregular >= IRREGULAR || has_symbols)
}

/// Whether it is a key wherever it stands, unlike a hash or a package's name.
pub(super) fn is_surely_a_key(value: &str) -> bool {
    let kinds = [char::is_ascii_lowercase, char::is_ascii_uppercase, char::is_ascii_digit];
    let is_random = |run: &str| run.len() >= KEY_LENGTH && kinds.iter().all(|is| run.chars().any(|c| is(&c)));
    let has_prefix = KEY_PREFIXES.iter().any(|prefix| value.starts_with(prefix)) && may_be_a_key(value);
    let is_one_token = value.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    value.len() >= KEY_LENGTH && is_one_token && (has_prefix || runs(value).any(is_random))
}

fn runs(value: &str) -> impl Iterator<Item = &str> {
    value.split(|c: char| !c.is_ascii_alphanumeric())
}

fn is_regular(run: &str) -> bool {
    let humps = run.as_bytes().windows(2).filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    let is_word = run.bytes().all(|byte| byte.is_ascii_alphabetic()) && run.len() <= LONGEST_WORD && humps.count() < 3;
    is_word || (run.bytes().all(|byte| byte.is_ascii_digit()) && run.len() <= LONGEST_NUMBER)
}
