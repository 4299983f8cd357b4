//! The answers that were paid for, each in a file that is named after its whole request.

use std::path::{Path, PathBuf};

use mcpgrill_core::{BadInput, file};
use serde_json::Value;

use crate::digest;

#[derive(Debug)]
pub struct Cache(PathBuf);

/// The place of one request's answer.
pub(super) struct Entry(PathBuf);

impl Cache {
    pub fn open(folder: &Path) -> Result<Self, BadInput> {
        if !folder.is_dir() {
            let unusable =
                |error| BadInput(format!("cannot make the cache {}: {error}; see --cache", folder.display()));
            std::fs::create_dir_all(folder).map_err(unusable)?;
            file::write(&folder.join(".gitignore"), "*\n")?;
        }
        Ok(Self(folder.to_owned()))
    }

    /// Each `sample` of one request has an answer of its own.
    pub(super) fn entry(&self, url: &str, body: &str, sample: usize) -> Entry {
        Entry(self.0.join(digest::of(&format!("{url}\n{sample}\n{body}"), 20) + ".json"))
    }
}

impl Entry {
    /// A damaged file is as good as none.
    pub fn read(&self) -> Option<Value> {
        serde_json::from_slice(&std::fs::read(&self.0).ok()?).ok()
    }

    pub fn write(&self, answer: &Value) -> Result<(), BadInput> {
        file::write(&self.0, &answer.to_string())
    }
}
