//! Which files a server has written between two moments.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// What a server has written so far.
#[derive(Debug, Clone)]
pub struct Snapshot {
    /// By their paths in the sandbox. `None` is a file of the host's that the server removed.
    pub(super) files: BTreeMap<PathBuf, Option<Stamp>>,
    /// The one folder that it shares with the host, and that began empty.
    pub(super) scratch: PathBuf,
}

/// Enough to tell that a file was written. One that was only opened for writing keeps its stamp.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Stamp {
    length: u64,
    modified: Option<SystemTime>,
}

impl Stamp {
    pub fn of(file: &Metadata) -> Self {
        Self { length: file.len(), modified: file.modified().ok() }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Write {
    pub path: PathBuf,
    pub change: Change,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Change {
    Created,
    Changed,
    Removed,
}

impl Snapshot {
    /// What was written after `earlier` was taken, in the order of paths.
    pub fn since(&self, earlier: &Self) -> Vec<Write> {
        let gone = earlier.files.keys().filter(|path| !self.files.contains_key(*path)).map(|path| (path, &None));
        let compare = |(path, now): (&PathBuf, &Option<Stamp>)| {
            let change = match (earlier.files.get(path).copied().unwrap_or_else(|| self.at_launch(path)), *now) {
                (before, now) if before == now => return None,
                (None, _) => Change::Created,
                (_, None) => Change::Removed,
                _ => Change::Changed,
            };
            Some(Write { path: path.clone(), change })
        };
        self.files.iter().chain(gone).collect::<BTreeMap<_, _>>().into_iter().filter_map(compare).collect()
    }

    fn at_launch(&self, path: &Path) -> Option<Stamp> {
        path.symlink_metadata().ok().filter(|_| !path.starts_with(&self.scratch)).map(|file| Stamp::of(&file))
    }
}
