//! Saved answers. Those of `orders.toml` are in `orders.snap.json`, by scenario and step.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use mcpgrill_core::scrub::Scrubber;
use mcpgrill_core::{BadInput, input};
use mcpgrill_protocol::scenario::{Answer, Mismatch, Operation, Scenario, Step, Values};
use serde_json::{Value, json};
use similar::TextDiff;

const IGNORED: &str = "{ignored}";
const DIFF_TIME: Duration = Duration::from_secs(1);

type File = BTreeMap<String, BTreeMap<String, Value>>;

#[derive(Debug, Default)]
pub struct Snapshots {
    /// By scenario file: as it was read, and as it is now.
    files: BTreeMap<String, (File, File)>,
    updates: bool,
    /// The scenario and key of each that this run has come to.
    used: BTreeSet<(String, String)>,
}

impl Snapshots {
    /// `scenarios` are all that their files hold. If it `updates`, each answer takes the place of its snapshot.
    pub fn read(scenarios: &[Scenario], updates: bool) -> Result<Self, BadInput> {
        let mut files = BTreeMap::new();
        for name in BTreeSet::from_iter(scenarios.iter().map(|scenario| &scenario.file)) {
            let path = path_for(name);
            let text = if path.exists() { input::read_file(&path)? } else { "{}".to_owned() };
            let saved: File = serde_json::from_str(&text).map_err(|error| {
                BadInput(format!("{}:{}: not a file of snapshots: {error}", path.display(), error.line()))
            })?;
            let mut current = saved.clone();
            current.retain(|name, _| !updates || scenarios.iter().any(|scenario| scenario.name == *name));
            files.insert(name.clone(), (saved, current));
        }
        Ok(Self { files, updates, used: BTreeSet::new() })
    }

    /// Each file that is to be written, with its text.
    pub fn changed(&self) -> impl Iterator<Item = (PathBuf, String)> {
        let changed = self.files.iter().filter(|(_, (saved, current))| saved != current);
        changed.map(|(name, (_, current))| (path_for(name), format!("{:#}\n", json!(current))))
    }

    pub(crate) fn compare(
        &mut self,
        scenario: &Scenario,
        row: Option<usize>,
        step: &Step,
        answer: Answer,
        values: &Values,
        scrubber: &Scrubber,
    ) -> Result<(), Mismatch> {
        let Some(ignored) = &step.snapshot else { return Ok(()) };
        let mut found = substance(answer, &step.operation);
        ignored.iter().for_each(|path| path.replace(&mut found, &IGNORED.into(), values));
        scrubber.json(&mut found);

        let key = row.map_or(step.name.clone(), |line| format!("{} (line {line})", step.name));
        let (_, file) = self.files.entry(scenario.file.clone()).or_default();
        // Of calls made at once, the first is saved and the rest must agree with it.
        if self.used.insert((scenario.name.clone(), key.clone())) && self.updates {
            file.entry(scenario.name.clone()).or_default().insert(key, found);
            return Ok(());
        }
        let found = match file.get(&scenario.name).and_then(|saved| saved.get(&key)) {
            Some(saved) if *saved == found => return Ok(()),
            // A path may have been ignored only since it was saved.
            Some(saved) => {
                let mut saved = saved.clone();
                ignored.iter().for_each(|path| path.replace(&mut saved, &IGNORED.into(), values));
                if saved == found {
                    return Ok(());
                }
                format!("another answer; if it is right, pass --update\n{}", diff(&saved, &found))
            }
            None => "no snapshot yet; pass --update to save this answer".to_owned(),
        };
        let expected = format!("the snapshot in {}", path_for(&scenario.file).display());
        Err(Mismatch { line: step.line, expected, found })
    }

    /// After a scenario has run to its end, an update forgets the steps that it no longer has.
    pub(crate) fn drop_unused(&mut self, scenario: &Scenario) {
        let Some((_, file)) = self.files.get_mut(&scenario.file).filter(|_| self.updates) else { return };
        if let Some(saved) = file.get_mut(&scenario.name) {
            saved.retain(|key, _| self.used.contains(&(scenario.name.clone(), key.clone())));
        }
        file.retain(|_, saved| !saved.is_empty());
    }
}

fn path_for(scenario_file: &str) -> PathBuf {
    Path::new(scenario_file).with_extension("snap.json")
}

/// What paths lead into, unless that would leave blocks out.
fn substance(answer: Answer, operation: &Operation) -> Value {
    match answer {
        Answer::Result(result) if result["structuredContent"].is_null() => match &result[operation.member()] {
            Value::Array(blocks) if blocks.len() == 1 && blocks[0]["text"].is_string() => {
                answer.document(operation).into_owned()
            }
            blocks => json!({operation.member(): blocks}),
        },
        _ => answer.document(operation).into_owned(),
    }
}

fn diff(saved: &Value, found: &Value) -> String {
    // A long text is compared line by line too.
    let [saved, found] = [saved, found].map(|value| format!("{value:#}\n").replace("\\n", "\\n\n"));
    TextDiff::configure().timeout(DIFF_TIME).diff_lines(&saved, &found).unified_diff().context_radius(2).to_string()
}
