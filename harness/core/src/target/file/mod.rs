//! Reading a target file.

mod variables;

use std::path::Path;

use serde::Deserialize;
use toml::de::{DeTable, DeValue, Deserializer};
pub(super) use variables::Variables;
pub use variables::variable_name;

use super::Target;
use crate::scrub::Scrubber;
use crate::{BadInput, text};

impl Target {
    pub fn from_file(path: &Path) -> Result<Self, BadInput> {
        let mut target = Self::from_toml(&text::read_file(path)?, &path.display().to_string())?;
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        target.cwd = Some(target.cwd.as_ref().map_or(folder.to_owned(), |cwd| folder.join(cwd)));
        target.invocation = vec!["--target".to_owned(), path.display().to_string()];
        Ok(target)
    }

    /// The target file or client configuration that it came from.
    pub(crate) fn file(&self) -> Option<&str> {
        match &self.invocation[..] {
            [flag, file, ..] if flag == "--target" || flag == "--client-config" => Some(file),
            _ => None,
        }
    }

    /// Parses a target file's text. `origin` names it in errors.
    pub fn from_toml(source: &str, origin: &str) -> Result<Self, BadInput> {
        let variables = Variables { source, origin, scrubber: Scrubber::default() };
        let located = |error| BadInput(variables.scrubber.text(&BadInput::in_toml(&error, source, origin).0));
        let mut document = DeTable::parse(source).map_err(located)?;
        expand_all(document.get_mut(), &variables)?;
        let target = Self::deserialize(Deserializer::from(document)).map_err(located)?;
        Ok(Self { scrubber: variables.scrubber, ..target })
    }
}

impl BadInput {
    /// A mistake in a TOML file that people edit: its line, its cause and the likely fix.
    pub fn in_toml(error: &toml::de::Error, source: &str, origin: &str) -> Self {
        let line = text::line_of(source, error.span().map_or(0, |span| span.start));
        Self(format!("{origin}:{line}: {}", advise(error.message())))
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

/// Adds the likely fix to the parser's message.
pub(super) fn advise(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    if message.starts_with("unknown field")
        && let Some(key) = quoted.next()
    {
        let known: Vec<_> = quoted.collect();
        return match text::nearest(key, known.iter().copied()) {
            Some(near) => format!("unknown key `{key}`; did you mean `{near}`?"),
            None => format!("unknown key `{key}`; the keys here are {}", known.join(", ")),
        };
    }
    // The misplaced string may be a secret.
    if let Some((_, expected)) = message.rsplit_once(", expected ")
        && message.starts_with("invalid type: string")
    {
        return format!("expected {expected}, but found a string");
    }
    if message.starts_with("invalid type") && message.ends_with("expected a string") {
        return "expected a string; put the value in quotes".to_owned();
    }
    if message.contains("escape") || message.contains("unicode") {
        return format!("{message} (in a Windows path, write / or double each backslash)");
    }
    message.to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(source: &str) -> String {
        Target::from_toml(source, "t.toml").unwrap_err().0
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
        let target = Target::from_toml("command = ['${CARGO_PKG_NAME}', '${A:-b}']", "t.toml").unwrap();
        assert_eq!(target.command, ["mcpgrill-core", "${A:-b}"]);
    }

    #[test]
    fn any_string_may_come_from_a_variable_or_be_a_date() {
        let file = "revisions = [2025-06-18]\nlimits.timeout = '7${CARGO_PKG_VERSION_PRE}s'";
        let target = Target::from_toml(file, "t.toml").unwrap();
        assert_eq!((target.revisions[0].as_str(), target.limits.timeout.as_secs()), ("2025-06-18", 7));
    }
}
