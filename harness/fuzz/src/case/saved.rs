//! The file in which a finding is kept.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use mcpgrill_core::scrub::REDACTED;
use mcpgrill_core::target::Target;
use mcpgrill_core::{BadInput, file, input};
use mcpgrill_protocol::generate::random::fingerprint;
use mcpgrill_protocol::{Revision, text};
use serde::{Deserialize, Serialize};

use crate::case::step::{Script, Step};

const FORMAT: u64 = 1;
const LONGEST_NAME: usize = 60;

/// A failure, and the steps that bring it about.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Saved {
    format: u64,
    pub(crate) check: String,
    pub(crate) subject: Option<String>,
    pub(crate) revision: Revision,
    /// Sent before `steps` if those pass by themselves.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) earlier_writes: Script,
    pub(crate) steps: Script,
    #[serde(skip)]
    pub(crate) path: PathBuf,
}

impl Saved {
    pub(crate) fn new(
        check: &str,
        subject: Option<&str>,
        revision: Revision,
        writes: &[Rc<Step>],
        steps: &[Rc<Step>],
    ) -> Self {
        let all = [writes, steps].concat();
        let number_of = |old: u64| all.iter().zip(1..).find(|(step, _)| step.number == old).map(|(_, new)| new);
        let mut renumbered = all.iter().zip(1..).map(|(step, number)| {
            let mut step = Step { number, ..Step::clone(step) };
            step.captures
                .retain_mut(|capture| number_of(capture.from.step).map(|new| capture.from.step = new).is_some());
            Rc::new(step)
        });
        let earlier_writes = renumbered.by_ref().take(writes.len()).collect();
        let (check, subject) = (check.to_owned(), subject.map(str::to_owned));
        Self {
            format: FORMAT,
            check,
            subject,
            revision,
            earlier_writes,
            steps: renumbered.collect(),
            path: PathBuf::new(),
        }
    }

    pub fn read(path: &Path) -> Result<Self, BadInput> {
        let saved = Self::parse(&input::read_file(path)?);
        let saved =
            saved.map_err(|problem| BadInput(format!("{} is not a saved finding: {problem}", path.display())))?;
        Ok(Self { path: path.to_owned(), ..saved })
    }

    /// Each finding in `folder`, by name. A folder that does not exist holds none.
    pub fn read_all(folder: &Path) -> Result<Vec<Self>, BadInput> {
        let unreadable = |error| BadInput(format!("cannot read the findings in {}: {error}", folder.display()));
        let mut paths = match std::fs::read_dir(folder) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Vec::new(),
            entries => {
                entries.and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect()).map_err(unreadable)?
            }
        };
        paths.retain(|path| path.extension().is_some_and(|ending| ending == "json"));
        // A full disk made release 0.1.0 leave empty files.
        paths.retain(|path| !path.metadata().is_ok_and(|file| file.len() == 0));
        paths.sort_by_key(|path| path.with_extension(""));
        paths.iter().map(|path| Self::read(path)).collect()
    }

    fn parse(text: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        #[serde(expecting = "a JSON object")]
        struct Versioned {
            format: u64,
        }
        let Versioned { format } = serde_json::from_str(text).map_err(|error| error.to_string())?;
        if format != FORMAT {
            return Err(format!("it has format {format}, and this mcpgrill reads format {FORMAT}"));
        }
        let saved: Self = serde_json::from_str(text).map_err(|error| text::clip(&error.to_string(), 300))?;
        if saved.steps.is_empty() { Err("it has no steps".to_owned()) } else { Ok(saved) }
    }

    /// Writes it without the target's secrets, under a name that the same check and subject get in every run.
    pub(crate) fn write(&self, folder: &Path, target: &Target) -> std::io::Result<PathBuf> {
        let subject = target.scrubber.text(self.subject.as_deref().unwrap_or("server"));
        let safe = |c: char| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' };
        let plain = |text: &str| text.chars().take(LONGEST_NAME).map(safe).collect::<String>();
        let mark = if plain(&subject) == subject.replace(' ', "-") {
            String::new()
        } else {
            format!("-{:04x}", fingerprint(&subject) as u16)
        };
        let path = folder.join(format!("{}.{}{mark}.json", plain(&self.check), plain(&subject)));
        let mut json = serde_json::to_value(self)?;
        target.scrubber.json(&mut json);
        std::fs::create_dir_all(folder)?;
        file::write(&path, &format!("{json:#}\n")).map(|()| path).map_err(std::io::Error::other)
    }

    /// Whether a value in its steps was hidden as a secret, so that they are no longer those that failed.
    pub(crate) fn holds_a_stand_in(&self) -> bool {
        serde_json::to_string(&(&self.earlier_writes, &self.steps)).is_ok_and(|steps| steps.contains(REDACTED))
    }
}

#[cfg(test)]
mod tests {
    use mcpgrill_protocol::generate::seen::{Capture, Origin};
    use proptest::prelude::*;
    use proptest::strategy::ValueTree;
    use serde_json::{Value, json};

    use super::*;
    use crate::case::step::{Mutation, replace};

    fn sound() -> Saved {
        let write = Step { number: 40, ..Step::new("tools/call", Some("create"), json!({"item": "é"})) };
        let capture =
            |step| Capture { argument: "id".into(), value: json!("A"), from: Origin { step, at: "/id".into() } };
        let read = Step {
            number: 77,
            captures: vec![capture(40), capture(3)],
            mutation: Some(Mutation::Replaced { at: "/id".into(), with: json!([]) }),
            ..Step::new("resources/read", Some("a://{id}"), json!({"id": "A"}))
        };
        Saved::new("fuzz/survives-input", Some("../a"), Revision::V2025_06_18, &[Rc::new(write)], &[Rc::new(read)])
    }

    #[test]
    fn a_finding_is_renumbered_kept_in_its_folder_and_read_back() {
        let folder = tempfile::tempdir().unwrap();
        let path = sound().write(folder.path(), &Target::default()).unwrap();
        assert_eq!(path.parent(), Some(folder.path()));
        assert_eq!(Saved::read_all(folder.path()).unwrap(), [Saved { path, ..sound() }]);
        let origins: Vec<_> = sound().steps[0].captures.iter().map(|capture| capture.from.step).collect();
        assert_eq!(origins, [1]);
    }

    #[test]
    fn a_later_format_is_named() {
        assert!(Saved::parse(r#"{"format": 2, "other": 1}"#).unwrap_err().contains("format 2"));
    }

    #[test]
    fn no_damage_to_a_file_panics() {
        let (text, mut runner) =
            (serde_json::to_string(&sound()).unwrap(), mcpgrill_protocol::generate::random::runner(1, "files"));
        let junk = prop::sample::select(json!([null, -1, 1e300, "", "{é", "/~", [], {}]).as_array().unwrap().clone());
        let names = prop::sample::select(vec!["format", "number", "name", "arguments", "at", "with", "step", "twist"]);
        let damage = (0..text.len(), 0..4_usize, prop::collection::vec(any::<u8>(), 0..3), names, junk);
        let (mut read, mut refused) = (0, 0);
        for round in 0..2000 {
            let (at, length, bytes, member, junk) = damage.new_tree(&mut runner).unwrap().current();
            let mut damaged = text.clone().into_bytes();
            if round % 2 == 0 {
                damaged.splice(at..text.len().min(at + length), bytes);
            } else {
                let mut json: Value = serde_json::from_str(&text).unwrap();
                replace(&mut json, "", &|name, _| name == member, &junk);
                damaged = json.to_string().into_bytes();
            }
            match Saved::parse(&String::from_utf8_lossy(&damaged)) {
                Ok(saved) => {
                    let step = saved.steps[0].with_captures(&[(1, junk)].into());
                    mcpgrill_protocol::uri_template::expand(&step.subject(), &step.arguments);
                    mcpgrill_protocol::uri_template::expand(&step.name.unwrap_or_default(), &step.arguments);
                    read += 1;
                }
                Err(problem) => refused += usize::from(!problem.is_empty()),
            }
        }
        assert!(read > 100 && read + refused == 2000, "{read} read and {refused} refused");
    }
}
