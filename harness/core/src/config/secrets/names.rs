//! What the name of a variable, header, flag or member says of its value.

use mcpgrill_protocol::words;

/// A name that ends so holds a credential. They are matched as endings, for names such as `PGPASSWORD`.
const CREDENTIAL_ENDINGS: &[&str] = &[
    "accesskey",
    "accesstoken",
    "apikey",
    "apitoken",
    "authtoken",
    "bearertoken",
    "passwd",
    "password",
    "privatekey",
    "refreshtoken",
    "secret",
    "secretkey",
];
/// So does one whose last word is among these.
const CREDENTIAL_WORDS: &[&str] = &[
    "authorization",
    "bearer",
    "cookie",
    "credential",
    "credentials",
    "creds",
    "jwt",
    "key",
    "pass",
    "passphrase",
    "pat",
    "pw",
    "pwd",
    "token",
];
/// Anywhere in a name, these and all of the above suggest one.
const SUSPECT_WORDS: &[&str] =
    &["auth", "authentication", "keys", "oauth", "passwords", "secrets", "sig", "signature", "tokens"];
/// Before `key`, these make it one of another kind.
const OTHER_KEYS: &[&str] =
    &["cache", "foreign", "idempotency", "partition", "primary", "project", "routing", "sort", "space"];
/// A name that ends so tells something about a credential, as `AUTH_MODE` does.
const DESCRIBING_WORDS: &[&str] = &[
    "algorithm",
    "audience",
    "dir",
    "domain",
    "enabled",
    "endpoint",
    "file",
    "host",
    "issuer",
    "method",
    "mode",
    "name",
    "path",
    "provider",
    "region",
    "scheme",
    "scope",
    "scopes",
    "strategy",
    "type",
    "uri",
    "url",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Name {
    Credential,
    Suspect,
    Plain,
}

impl Name {
    pub fn of(name: &str) -> Self {
        let words = words::split(&name.replace(|c: char| c.is_ascii_digit(), " "));
        let is_credential =
            |word: &str| CREDENTIAL_WORDS.contains(&word) || word.ends_with("token") || names_a_credential(word);
        match &words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            [.., kind, "key"] if OTHER_KEYS.contains(kind) => Self::Plain,
            [.., last] if DESCRIBING_WORDS.contains(last) => Self::Plain,
            [.., last] if is_credential(last) => Self::Credential,
            all if all.iter().any(|word| is_credential(word) || SUSPECT_WORDS.contains(word)) => Self::Suspect,
            [.., last] if last.ends_with("key") || last.ends_with("pass") => Self::Suspect,
            _ => Self::Plain,
        }
    }
}

/// Whether the name of a header, variable or argument suggests a credential.
pub fn names_a_secret(name: &str) -> bool {
    Name::of(name) != Name::Plain
}

/// Whether a name says outright that its value is a credential, where [`names_a_secret`] only suspects so.
pub fn names_a_credential(name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace(['_', '-'], "");
    CREDENTIAL_ENDINGS.iter().any(|ending| name.ends_with(ending))
}
