//! Keeping a recording's part of the scenario file up to date.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use mcpgrill_core::BadInput;
use mcpgrill_core::config::scenario::draft;
use mcpgrill_core::target::Target;
use mcpgrill_record::{Recorder, Script};
use mcpgrill_reports::file;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

/// After so long a pause, a client's next launch begins a scenario of its own.
const LONGEST_PAUSE: Duration = Duration::from_secs(600);

pub struct Saving<'a> {
    path: &'a Path,
    target: &'a Target,
    part: Part,
    is_saved: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Part {
    /// The process that launched a stdio recorder. Some launch one for each call, and all of those share a part.
    client: Option<u32>,
    name: String,
    /// As it was last written.
    text: String,
    script: Script,
}

impl<'a> Saving<'a> {
    pub fn new(path: &'a Path, name: &str, target: &'a Target) -> Self {
        let part = Part { client: parent().filter(|_| target.url.is_none()), name: name.to_owned(), ..Part::default() };
        Self { path, target, part, is_saved: true }
    }

    /// Leaves the rest of the file as it is.
    pub fn save(&mut self, recorder: &Mutex<Recorder>) -> Result<(), BadInput> {
        let seen = recorder.lock().take_seen();
        if self.is_saved && (seen.is_empty() || self.shortfall().is_some()) {
            return Ok(());
        }
        // Several recorders may write at once. The file is replaced at each write, so it cannot hold the lock.
        let _lock = File::open(self.path.with_file_name(".")).and_then(|folder| folder.lock().map(|()| folder));
        let existing = draft::existing(self.path);
        if let Some(shared) = existing.as_ref().ok().and_then(|(all, _)| self.shared_part(all)) {
            self.part = shared;
        }
        let Part { name, text: earlier, script, .. } = &mut self.part;
        script.add_all(seen, &self.target.scrubber);
        self.is_saved = script.steps() == 0;
        if self.is_saved {
            return Ok(());
        }
        let (all, names) = existing?;
        let (before, gap, after) = match all.split_once(&*earlier).filter(|_| !earlier.is_empty()) {
            Some((before, after)) => (before, "", after),
            None => {
                *name = draft::free_name(name, &names);
                (&all[..], if all.is_empty() { "" } else { "\n" }, "")
            }
        };
        let text = script.to_toml(name);
        if text != *earlier || before == all {
            file::write(self.path, &[before, gap, &text, after].concat())?;
        }
        (self.part.text, self.is_saved) = (text, true);
        match self.part.client {
            Some(_) => file::write(&self.state_file(), &serde_json::to_string(&self.part).unwrap_or_default()),
            None => Ok(()),
        }
    }

    pub fn summary(&self) -> Option<String> {
        let Part { name, script, .. } = &self.part;
        (script.steps() > 0).then(|| format!("wrote \"{name}\" to {}; steps: {}", self.path.display(), script.steps()))
    }

    pub fn shortfall(&self) -> Option<String> {
        self.part.script.shortfall()
    }

    /// The part as another launch by this client left it in `all`, if one has.
    fn shared_part(&self, all: &str) -> Option<Part> {
        let path = self.part.client.map(|_| self.state_file())?;
        let is_recent = path.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default() < LONGEST_PAUSE;
        let part: Part = serde_json::from_slice(&std::fs::read(path).ok()?).ok()?;
        let is_news = part.text != self.part.text && all.contains(&part.text);
        (is_recent && part.client == self.part.client && is_news).then_some(part)
    }

    fn state_file(&self) -> PathBuf {
        self.path.with_file_name(format!(".{}.state", self.path.file_name().unwrap_or_default().display()))
    }
}

#[cfg(unix)]
fn parent() -> Option<u32> {
    Some(std::os::unix::process::parent_id())
}

#[cfg(not(unix))]
fn parent() -> Option<u32> {
    None
}
