//! Finds the secrets among a target's settings.

use url::Url;

use super::{Config, PORT};
use crate::scrub::Scrubber;

const SECRET_WORDS: &[&str] = &["auth", "cookie", "credential", "key", "pass", "pwd", "secret", "sig", "token"];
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
const PLAIN_HEADERS: &[&str] = &["accept", "content-type", "host", "origin", "user-agent"];
/// A value this long is hidden whatever its name; shorter ones are mostly words such as `warn`.
const SECRET_LENGTH: usize = 8;
/// Hosted servers put a key in the URL's path, as a segment at least this long.
const PATH_KEY_LENGTH: usize = 20;

/// Whether the name of a header, variable or argument suggests a credential.
pub fn names_a_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    SECRET_WORDS.iter().any(|word| name.contains(word))
}

/// Whether a name says outright that its value is a credential, where [`names_a_secret`] only suspects so.
pub fn names_a_credential(name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace(['_', '-'], "");
    CREDENTIAL_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

impl Config {
    /// The values in `env` and `headers` that are surely credentials, and those that `policy.secrets` names.
    pub fn known_secrets(&self) -> Vec<String> {
        let is_credential = |(name, value): &(&String, &String)| {
            names_a_credential(name) && value.len() >= SECRET_LENGTH && !value.contains('{')
        };
        let given = self.env.iter().chain(&self.headers).filter(is_credential).map(|(_, value)| value);
        given.chain(&self.policy.secrets).filter(|secret| !secret.is_empty()).cloned().collect()
    }
}

/// Teaches `scrubber` every secret that the configuration holds.
pub(crate) fn register_secrets(target: &Config, scrubber: &Scrubber) {
    target.secret_variables.iter().for_each(|secret| scrubber.secret(secret));
    let hide = |name: &str, value: &str| {
        // A value with a placeholder is an address that mcpgrill itself hands out.
        let is_template = value.starts_with('{') && !value.contains('"') || value.contains(PORT);
        if !is_template && (names_a_secret(name) || value.len() >= SECRET_LENGTH) {
            scrubber.secret(value);
        }
    };
    for (name, value) in &target.headers {
        if !PLAIN_HEADERS.contains(&name.to_ascii_lowercase().as_str()) {
            // Keeps the scheme of `Bearer abc` readable.
            let is_authorization = name.eq_ignore_ascii_case("authorization");
            hide(name, value.split_once(' ').filter(|_| is_authorization).map_or(value, |(_, credential)| credential));
        }
    }
    let cookies = target.headers.iter().filter(|(name, _)| name.eq_ignore_ascii_case("cookie"));
    let cookies = cookies.flat_map(|(_, value)| value.split(';')).filter_map(|cookie| cookie.split_once('='));
    cookies.for_each(|(name, value)| hide(name, value.trim()));
    target.env.iter().for_each(|(name, value)| hide(name, value));
    secret_flags(&target.command).for_each(|value| hide("", value));
    for password in target.command.iter().chain(target.env.values()).filter_map(|word| password_in(word)) {
        hide("password", password);
        hide("password", &percent_encoding::percent_decode_str(password).decode_utf8_lossy());
    }
    target.auth.secrets().for_each(|secret| scrubber.secret(secret));
    target.policy.secrets.iter().for_each(|secret| scrubber.secret(secret));
    let urls = target.url.iter().chain(target.policy.replicas.iter().map(|replica| &replica.url));
    for url in urls.filter_map(|url| Url::parse(&url.replace(PORT, "1")).ok()) {
        hide("password", url.password().unwrap_or(url.username()));
        let is_key =
            |segment: &&str| segment.len() >= PATH_KEY_LENGTH && segment.contains(|c: char| c.is_ascii_digit());
        url.path().split('/').filter(is_key).for_each(|segment| hide("key", segment));
        url.query_pairs().for_each(|(name, value)| hide(&name, &value));
        let as_written = url.query().into_iter().flat_map(|query| query.split('&'));
        as_written.filter_map(|pair| pair.split_once('=')).for_each(|(name, value)| hide(name, value));
    }
}

/// The values of `--api-key X`, `--token=X` and `API_KEY=X` among a command's words.
fn secret_flags(words: &[String]) -> impl Iterator<Item = &str> {
    let apart = words.windows(2).map(|pair| (pair[0].as_str(), pair[1].as_str()));
    let apart = apart.filter(|(flag, value)| flag.starts_with('-') && !value.starts_with('-'));
    let is_secret = |name: &str| {
        names_a_credential(name) || ["key", "token"].iter().any(|ending| name.to_ascii_lowercase().ends_with(ending))
    };
    let pairs = apart.chain(words.iter().filter_map(|word| word.split_once('=')));
    pairs.filter(move |(name, _)| is_secret(name)).map(|(_, value)| value)
}

/// The password of a URL within `word`, as it is written.
fn password_in(word: &str) -> Option<&str> {
    let authority = word.split_once("://")?.1.split(['/', '?', ' ']).next()?;
    Some(authority.rsplit_once('@')?.0.split_once(':')?.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_found_in_the_command_the_url_and_cookies() {
        let file = r#"
            command = ["app", "--api-key", "first-value", "--token=second-value", "--db=pg://me:th%21rd@db", "--mode", "read-only"]
            url = "https://host.invalid/0123456789abcdefghij/mcp"
            headers = { Cookie = "theme=dark; sid=fifth-value" }
        "#;
        let target = Config::from_toml(file, "t.toml").unwrap();
        let scrubber = Scrubber::default();
        register_secrets(&target, &scrubber);
        let shown = scrubber.text("first-value second-value th!rd 0123456789abcdefghij fifth-value read-only dark");
        assert_eq!(shown, "{secret} {secret} {secret} {secret} {secret} read-only dark");
    }
}
