//! Finds the secrets among a target's settings.

use url::Url;

use super::{PORT, Target};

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

/// Whether the name of a header, variable or argument suggests a credential.
pub fn names_a_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    SECRET_WORDS.iter().any(|word| name.contains(word))
}

/// Whether a name says outright that its value is a credential, where [`names_a_secret`] only suspects so.
fn names_a_credential(name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace(['_', '-'], "");
    CREDENTIAL_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

impl Target {
    /// The values in `env` and `headers` that are surely credentials, and those that `policy.secrets` names.
    pub fn known_secrets(&self) -> Vec<String> {
        let is_credential = |(name, value): &(&String, &String)| {
            names_a_credential(name) && value.len() >= SECRET_LENGTH && !value.contains('{')
        };
        let given = self.env.iter().chain(&self.headers).filter(is_credential).map(|(_, value)| value);
        given.chain(&self.policy.secrets).filter(|secret| !secret.is_empty()).cloned().collect()
    }
}

pub(super) fn register(target: &Target) {
    let hide = |name: &str, value: &str| {
        // A value with a placeholder is an address that mcpgrill itself hands out.
        let is_template = value.starts_with('{') && !value.contains('"') || value.contains(PORT);
        if !is_template && (names_a_secret(name) || value.len() >= SECRET_LENGTH) {
            target.scrubber.secret(value);
        }
    };
    for (name, value) in &target.headers {
        if !PLAIN_HEADERS.contains(&name.to_ascii_lowercase().as_str()) {
            // Keeps the scheme of `Bearer abc` readable.
            let is_authorization = name.eq_ignore_ascii_case("authorization");
            hide(name, value.split_once(' ').filter(|_| is_authorization).map_or(value, |(_, credential)| credential));
        }
    }
    target.env.iter().for_each(|(name, value)| hide(name, value));
    target.auth.secrets().for_each(|secret| target.scrubber.secret(secret));
    target.policy.secrets.iter().for_each(|secret| target.scrubber.secret(secret));
    if let Some(url) = target.url.as_ref().and_then(|url| Url::parse(&url.replace(PORT, "1")).ok()) {
        hide("password", url.password().unwrap_or(url.username()));
        url.query_pairs().for_each(|(name, value)| hide(&name, &value));
        let as_written = url.query().into_iter().flat_map(|query| query.split('&'));
        as_written.filter_map(|pair| pair.split_once('=')).for_each(|(name, value)| hide(name, value));
    }
}
