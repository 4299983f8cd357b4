//! `mcpgrill diff`.

use std::path::PathBuf;

use mcpgrill_core::report::Level;
use mcpgrill_reports::{Diff, Document, saved};

use crate::args::FormatArgs;
use crate::exit::Outcome;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The earlier report, as --json wrote it
    old: PathBuf,
    /// The later report
    new: PathBuf,
    /// The levels at which a new failure is a regression
    #[arg(long, value_name = "LEVELS", value_delimiter = ',', default_value = "must,robustness,policy,should")]
    fail_on: Vec<Level>,
    #[command(flatten)]
    formats: FormatArgs,
}

impl Args {
    pub fn run(self) -> Outcome {
        self.formats.prepare()?;
        let (old, new) = (saved::read_any(&self.old)?, saved::read_any(&self.new)?);
        let diff =
            Diff::between((&self.old.to_string_lossy(), &old), (&self.new.to_string_lossy(), &new), &self.fail_on)?;
        let document = Document::Diff(diff);
        self.formats.publish(&document)?;
        Ok(document.conclusion().ending.into())
    }
}
