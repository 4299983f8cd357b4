//! Advice on a file that holds a secret and is open to other users.

use std::path::Path;

use super::{Config, names_a_credential};

/// Shorter values are mostly words such as `none`.
const SHORTEST: usize = 8;

impl Config {
    /// `source` is the text of the file at `path`, which this configuration came from.
    pub(super) fn exposure_in(&self, path: &Path, source: &str) -> Option<String> {
        let is_credential = |name: &str| {
            let lower = name.to_ascii_lowercase();
            names_a_credential(name)
                || ["authorization", "_key", "-key", "token"].iter().any(|end| lower.ends_with(end))
        };
        let flags = self.command.windows(2).map(|pair| (&pair[0], &pair[1])).filter(|(flag, _)| flag.starts_with('-'));
        let named = self.env.iter().chain(&self.headers).chain(flags).filter(|(name, _)| is_credential(name));
        let mut secrets = named.map(|(_, value)| value.as_str()).chain(self.auth.secrets());
        let is_written =
            secrets.any(|secret| secret.len() >= SHORTEST && !secret.contains('{') && source.contains(secret));
        let file = path.display();
        (is_written && is_open_to_others(path)).then(|| {
            format!("{file} holds a secret, and its mode lets other users read it; run `chmod 600 {file}`, or use a variable")
        })
    }
}

#[cfg(unix)]
fn is_open_to_others(path: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    path.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o044 != 0)
}

#[cfg(not(unix))]
fn is_open_to_others(_: &Path) -> bool {
    false
}
