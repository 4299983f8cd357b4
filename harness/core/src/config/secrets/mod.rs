//! Finds the secrets among a target's settings, and leaves the rest readable.

mod names;
mod search;
#[cfg(test)]
mod tests;
mod values;

pub use names::{names_a_credential, names_a_secret};
use search::{Search, Unnamed};
use values::SECRET_LENGTH;

use super::Config;
use crate::scrub::Scrubber;

const PLAIN_HEADERS: &[&str] = &["accept", "content-type", "host", "origin", "user-agent"];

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

/// The secrets in a variable of mcpgrill's own environment.
pub(super) fn in_variable(name: &str, value: &str) -> Vec<String> {
    let mut search = Search::default();
    search.named(name, value, Unnamed::SurelyAKey);
    search.found
}

/// Teaches `scrubber` every secret that the configuration holds, or lets the server inherit.
pub(crate) fn register_secrets(target: &Config, scrubber: &Scrubber) {
    let (mut given, mut inherited) = (Search::default(), Search::default());
    for (name, value) in &target.headers {
        if name.eq_ignore_ascii_case("cookie") {
            let cookies = value.split(';').filter_map(|cookie| cookie.split_once('='));
            cookies.for_each(|(name, value)| given.named(name, value, Unnamed::KeyLike));
            given.found.extend(cookie_values(value));
        } else if !PLAIN_HEADERS.contains(&name.to_ascii_lowercase().as_str()) {
            given.named(name, value, Unnamed::LongOrKeyLike);
        }
    }
    target.env.iter().for_each(|(name, value)| given.named(name, value, Unnamed::KeyLike));
    [&target.command, &target.reset].into_iter().for_each(|words| given.words(words));
    let urls = target.url.iter().chain(&target.proxy).chain(target.policy.replicas.iter().map(|replica| &replica.url));
    urls.for_each(|url| given.within(url));
    for (name, value) in std::env::vars_os().filter(|_| target.inherit_env) {
        inherited.named(&name.to_string_lossy(), &value.to_string_lossy(), Unnamed::SurelyAKey);
    }
    let stated = target.secret_variables.iter().chain(&target.policy.secrets).map(String::as_str);
    stated.chain(target.auth.secrets()).for_each(|secret| scrubber.secret(secret));
    given.found.into_iter().chain(inherited.long_ones()).for_each(|secret| scrubber.secret(&secret));
}

/// A session's cookie may have any name and any form.
fn cookie_values(header: &str) -> impl Iterator<Item = String> {
    let values = header.split(';').map(|cookie| cookie.split_once('=').map_or(cookie, |(_, value)| value).trim());
    values.filter(|value| value.len() >= SECRET_LENGTH).map(str::to_owned)
}
