//! Reading scenario files.

pub(super) mod compile;
mod data;
pub mod draft;
pub(super) mod form;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

pub use form::File as ScenarioFile;
use mcpgrill_protocol::scenario::Scenario;
use serde::Deserialize;
use toml::de::{DeTable, DeValue, Deserializer};

use super::file::Variables;
use crate::scrub::Scrubber;
use crate::{BadInput, input};

/// Where scenario files are kept, beside the target file.
pub const FOLDER: &str = "mcpgrill";

/// The scenarios in these files, and in the `*.toml` of these folders. `scrubber` learns the secrets that they use.
pub fn read_all(paths: &[PathBuf], scrubber: &Scrubber) -> Result<Vec<Scenario>, BadInput> {
    let mut files = Vec::new();
    for path in paths {
        let found = if path.is_dir() { files_in(path)? } else { vec![path.clone()] };
        let new: Vec<_> = found.into_iter().filter(|file| !files.contains(file)).collect();
        files.extend(new);
    }
    let mut all: Vec<Scenario> = Vec::new();
    let mut taken = std::collections::BTreeMap::new();
    for file in files {
        for scenario in parse(&input::read_file(&file)?, &file, scrubber)? {
            let place = format!("{}:{}", scenario.file, scenario.line);
            if let Some(other) = taken.insert(id(&scenario.name), place.clone()) {
                return Err(BadInput(format!(
                    "{place}: the scenario at {other} has this name too, or one too like it"
                )));
            }
            all.push(scenario);
        }
    }
    Ok(all)
}

/// The scenarios in the text of the file at `path`.
pub fn parse(source: &str, path: &Path, scrubber: &Scrubber) -> Result<Vec<Scenario>, BadInput> {
    let origin = path.display().to_string();
    let file: ScenarioFile = read_form(source, path)?;
    let variables = Variables::new(source, &origin);
    let reader = compile::Reader::new(source, path, &variables);
    let scenarios: Result<_, _> = file.scenario.into_iter().map(|scenario| reader.scenario(scenario)).collect();
    variables.secrets.borrow().iter().for_each(|secret| scrubber.secret(secret));
    scenarios.map_err(|BadInput(mistake)| BadInput(variables.hide_secrets(&mistake)))
}

pub(super) fn read_form<'a, Form: Deserialize<'a>>(source: &'a str, path: &Path) -> Result<Form, BadInput> {
    let located = |error| BadInput::in_toml(&error, source, &path.display().to_string());
    let mut document = DeTable::parse(source).map_err(located)?;
    document.get_mut().iter_mut().for_each(|(_, value)| spell_dates(value.get_mut()));
    Form::deserialize(Deserializer::from(document)).map_err(located)
}

/// What reports and baselines call the scenario of this name.
pub fn id(name: &str) -> String {
    let words: Vec<_> = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    format!("scenario/{}", words.join("-").to_lowercase())
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>, BadInput> {
    let entries = std::fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> =
        entries.map_err(|error| BadInput(format!("cannot read {}: {error}", folder.display())))?;
    // Editors and macOS leave hidden files of the same ending.
    let is_hidden = |file: &Path| file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    files.retain(|file| file.extension().is_some_and(|ending| ending == "toml") && !is_hidden(file));
    files.sort();
    Ok(files)
}

/// JSON knows no dates.
fn spell_dates(value: &mut DeValue) {
    match value {
        DeValue::Datetime(date) => *value = DeValue::String(date.to_string().into()),
        DeValue::Array(items) => items.iter_mut().for_each(|item| spell_dates(item.get_mut())),
        DeValue::Table(table) => table.iter_mut().for_each(|(_, member)| spell_dates(member.get_mut())),
        _ => {}
    }
}
