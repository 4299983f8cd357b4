//! Reading a target file.

mod variables;

use std::path::Path;

use serde::Deserialize;
use toml::de::{DeTable, DeValue, Deserializer};
pub(super) use variables::Variables;
pub use variables::variable_name;

use super::Config;
use super::home::{expand_home, expand_home_in};
use crate::{BadInput, input};

impl Config {
    pub fn from_file(path: &Path) -> Result<Self, BadInput> {
        let source = input::read_file(path)?;
        let mut target = Self::from_toml(&source, &path.display().to_string())?;
        target.exposure = target.exposure_in(path, &source);
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        target.load.scenarios.iter_mut().for_each(|file| *file = folder.join(expand_home(&file)));
        target.cwd = Some(target.cwd.as_ref().map_or(folder.to_owned(), |cwd| folder.join(expand_home(cwd))));
        expand_home_in(&mut target.command);
        Ok(target)
    }

    /// Parses a target file's text. `origin` names it in errors.
    pub fn from_toml(source: &str, origin: &str) -> Result<Self, BadInput> {
        let variables = Variables::new(source, origin);
        let located = |error| BadInput(variables.hide_secrets(&BadInput::in_toml(&error, source, origin).0));
        let mut document = DeTable::parse(source).map_err(located)?;
        expand_all(document.get_mut(), &variables)?;
        let target = Self::deserialize(Deserializer::from(document)).map_err(located)?;
        Ok(Self { secret_variables: variables.secrets.take(), ..target })
    }
}

fn expand_all(table: &mut DeTable, variables: &Variables) -> Result<(), BadInput> {
    table.iter_mut().try_for_each(|(_, value)| expand(value.get_mut(), variables))
}

fn expand(value: &mut DeValue, variables: &Variables) -> Result<(), BadInput> {
    match value {
        DeValue::String(text) => *text = variables.fill(text, |variable| variables.plain(variable))?.into(),
        // A revision without quotes is a date to TOML, and JSON arguments know no dates either.
        DeValue::Datetime(date) => *value = DeValue::String(date.to_string().into()),
        DeValue::Array(items) => items.iter_mut().try_for_each(|item| expand(item.get_mut(), variables))?,
        DeValue::Table(table) => expand_all(table, variables)?,
        _ => {}
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(source: &str) -> String {
        Config::from_toml(source, "t.toml").unwrap_err().0
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        assert_eq!(error("name = 'a'\ncomand = ['x']"), "t.toml:2: unknown key `comand`; did you mean `command`?");
        assert_eq!(error("\n\nurl = '${GRILL_UNSET}'"), "t.toml:3: the environment variable GRILL_UNSET is not set");
        assert!(error("[probes]\nslwo = { tool = 'a' }").contains("did you mean `slow`?"));
        assert!(error(r#"cwd = "C:\Users\x""#).contains("Windows path"));
        assert_eq!(error("env.PORT = 80"), "t.toml:1: expected a string; put the value in quotes");
        assert_eq!(error("\nlimits.grace = '9y'"), "t.toml:2: `9y` is longer than a year");
        assert_eq!(error("headers = 'X-Key: hunter22'"), "t.toml:1: expected a map, but found a string");
    }

    #[test]
    fn variables_are_filled_and_shell_syntax_is_kept() {
        let target = Config::from_toml("command = ['${CARGO_PKG_NAME}', '${A:-b}']", "t.toml").unwrap();
        assert_eq!(target.command, ["mcpgrill-core", "${A:-b}"]);
    }

    #[test]
    fn any_string_may_come_from_a_variable_or_be_a_date() {
        let file = "revisions = [2025-06-18]\nlimits.timeout = '7${CARGO_PKG_VERSION_PRE}s'";
        let target = Config::from_toml(file, "t.toml").unwrap();
        assert_eq!((target.revisions[0].as_str(), target.limits.timeout.as_secs()), ("2025-06-18", 7));
    }
}
