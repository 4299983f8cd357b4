//! `mcpgrill list`.

pub(super) mod entry;
mod page;

use std::path::PathBuf;

use entry::Entry;
use mcpgrill_core::BadInput;
use mcpgrill_protocol::{Globs, Revision};
use serde_json::json;

use crate::console;
use crate::exit::{Exit, Outcome};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// List only the ids that match, such as 'tasks/*'
    #[arg(value_name = "GLOB")]
    only: Vec<String>,
    /// Write the list as JSON to a file, or to stdout with -
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write the list as a Markdown page to a file, or to stdout with -
    #[arg(long, value_name = "FILE", conflicts_with = "json")]
    markdown: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Outcome {
        let entries = self.selected()?;
        let (text, path) = match (self.json, self.markdown) {
            (Some(path), _) => (
                format!("{:#}\n", json!({"checks": entries.into_iter().map(Entry::to_json).collect::<Vec<_>>()})),
                path,
            ),
            (_, Some(path)) => (page::render(&entries), path),
            _ => (grid(&entries), console::STDOUT.into()),
        };
        console::print_or_save(&path, &text)?;
        Ok(Exit::Clean)
    }

    fn selected(&self) -> Result<Vec<Entry>, BadInput> {
        let globs = Globs::try_from(self.only.clone())?;
        let entries: Vec<_> = Entry::all().filter(|entry| self.only.is_empty() || globs.matches(entry.id())).collect();
        if entries.is_empty() { Err(Entry::unknown(&self.only.join(" "))) } else { Ok(entries) }
    }
}

/// A line for each check with its level in each revision, and then one for each rule that has no check.
fn grid(entries: &[Entry]) -> String {
    let width = entries.iter().map(|entry| entry.id().len()).max().unwrap_or(0);
    let line = |first: &str, cells: [String; 5]| {
        let cells = cells.map(|cell| format!("  {cell:10}")).concat();
        format!("{first:width$}{}\n", cells.trim_end())
    };
    let (mut checks, mut others) = (Vec::new(), Vec::new());
    for entry in entries {
        match entry {
            Entry::Checked(check) => {
                let level = |revision| check.rule_in(revision).map_or("-".to_owned(), |rule| rule.level.to_string());
                checks.push(line(check.id, Revision::ALL.map(level)));
            }
            Entry::Unchecked(rule) => others.push(format!("{:width$}  {}\n", rule.id, rule.reason)),
        }
    }
    let section = |heading: String, lines: &[String]| {
        if lines.is_empty() { String::new() } else { heading + &lines.concat() + "\n" }
    };
    format!(
        "{}{}Automated: {}. Not automated: {}. `mcpgrill explain ID` tells more.\n",
        section(line("", Revision::ALL.map(|revision| revision.to_string())), &checks),
        section("Not automated\n".to_owned(), &others),
        checks.len(),
        others.len(),
    )
}
