//! The `${…}` in a target file or a client's configuration.

use std::cell::RefCell;

use crate::config::secrets;
use crate::scrub::Scrubber;
use crate::{BadInput, input};

/// Fills in the variables of one file.
pub struct Variables<'a> {
    pub source: &'a str,
    pub origin: &'a str,
    /// The secrets that came from variables.
    pub secrets: RefCell<Vec<String>>,
}

impl<'a> Variables<'a> {
    pub fn new(source: &'a str, origin: &'a str) -> Self {
        Self { source, origin, secrets: RefCell::default() }
    }

    pub fn hide_secrets(&self, text: &str) -> String {
        let scrubber = Scrubber::default();
        self.secrets.borrow().iter().for_each(|secret| scrubber.secret(secret));
        scrubber.text(text)
    }

    /// `look_up` gives a variable's value, nothing to leave it as it is written, or why it has no value.
    pub fn fill(
        &self,
        text: &str,
        look_up: impl Fn(&str) -> Result<Option<String>, String>,
    ) -> Result<String, BadInput> {
        let mut pieces = text.split("${");
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let value = piece.split_once('}').map(|(variable, rest)| (variable, look_up(variable), rest));
            match value {
                Some((_, Ok(Some(value)), rest)) => filled.extend([&value, rest]),
                Some((variable, Err(problem), _)) => {
                    let line = input::line_of(self.source, self.source.find(&format!("${{{variable}}}")).unwrap_or(0));
                    return Err(BadInput(format!("{}:{line}: {problem}", self.origin)));
                }
                _ => filled.extend(["${", piece]),
            }
        }
        Ok(filled)
    }

    /// Looks up `${NAME}`. Shell syntax such as `${PORT:-80}` is the command's own.
    pub fn plain(&self, variable: &str) -> Result<Option<String>, String> {
        let is_name = variable.starts_with(|c: char| !c.is_ascii_digit()) && variable.chars().all(is_in_names);
        is_name.then(|| self.environment(variable)).transpose()
    }

    pub fn environment(&self, name: &str) -> Result<String, String> {
        let value = std::env::var(name).map_err(|_| format!("the environment variable {name} is not set"))?;
        self.secrets.borrow_mut().extend(secrets::in_variable(name, &value));
        Ok(value)
    }
}

/// The environment variable that stands for `label`: `api-key` is `API_KEY`.
pub fn variable_name(label: &str) -> String {
    label.replace(|c| !is_in_names(c), "_").to_ascii_uppercase()
}

fn is_in_names(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}
