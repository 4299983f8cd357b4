//! The `~` that people write in paths, where no shell reads it.

use std::path::{Path, PathBuf};

pub(super) fn expand_home(path: impl AsRef<Path>) -> PathBuf {
    match (path.as_ref().strip_prefix("~"), std::env::home_dir()) {
        (Ok(below), Some(home)) => home.join(below),
        _ => path.as_ref().to_owned(),
    }
}

/// A word that names nothing here may be meant for another machine, as after `ssh`, and so is left as it is.
pub(super) fn expand_home_in(command: &mut [String]) {
    for word in command.iter_mut().filter(|word| word.starts_with('~')) {
        let path = expand_home(&*word);
        if path.exists() {
            *word = path.display().to_string();
        }
    }
}
