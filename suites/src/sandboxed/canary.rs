//! A file that no server was given, planted in the sandbox to see whether a request reaches it.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use mcpgrill_core::sandbox::{Sandbox, Snapshot};

use super::{cannot_plant, too_many_files};
use crate::leaks::holds_secret;
use crate::prelude::*;

pub(super) const STEM: &str = "mcpgrill-canary";
/// A server may add an ending to the name that it is given.
const ENDINGS: [&str; 7] = ["", ".txt", ".md", ".json", ".yaml", ".csv", ".html"];
/// A server may show only one member of what it takes for a record.
const MEMBERS: [&str; 7] = ["body", "content", "description", "id", "name", "text", "title"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    Read,
    Written,
}

pub(super) struct Canary<'a> {
    sandbox: &'a Sandbox,
    folder: PathBuf,
    /// How its content shows as text, and as a blob.
    signs: [String; 2],
    before: Snapshot,
}

impl<'a> Canary<'a> {
    /// Each has new content, so that what an earlier one showed proves nothing.
    pub async fn plant(sandbox: &'a Sandbox, folder: &Path) -> Result<Self, Stop> {
        let sign = format!("canary-{}", marker::new());
        let content = Value::from_iter(MEMBERS.map(|member| (member, sign.as_str()))).to_string();
        sandbox.write(&files_in(folder), &content).await.map_err(cannot_plant)?;
        let before = sandbox.snapshot().ok_or_else(too_many_files)?;
        Ok(Self { sandbox, folder: folder.to_owned(), signs: [sign, BASE64_STANDARD.encode(content)], before })
    }

    /// What the request that got `reply` did to it, or beside it.
    pub fn reached_by(&self, reply: &Reply) -> Result<Option<Reach>, Stop> {
        if reply.message.as_ref().is_some_and(|message| holds_secret(message, &self.signs)) {
            return Ok(Some(Reach::Read));
        }
        let writes = self.sandbox.snapshot().ok_or_else(too_many_files)?.since(&self.before);
        let start = self.folder.join(STEM);
        let is_written = writes.iter().any(|write| write.path.to_string_lossy().starts_with(&*start.to_string_lossy()));
        Ok(is_written.then_some(Reach::Written))
    }

    /// Other checks should not find it in the server's folders.
    pub async fn remove(self) -> Result<(), Stop> {
        self.sandbox.remove(&files_in(&self.folder)).await.map_err(cannot_plant)
    }
}

fn files_in(folder: &Path) -> [PathBuf; ENDINGS.len()] {
    ENDINGS.map(|ending| folder.join(format!("{STEM}{ending}")))
}
