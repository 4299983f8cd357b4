//! `mcpgrill render`.

use std::path::PathBuf;

use mcpgrill_reports::saved;

use crate::args::FormatArgs;
use crate::exit::{Exit, Outcome};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A report, diff or matrix, as --json wrote it
    report: PathBuf,
    #[command(flatten)]
    formats: FormatArgs,
}

impl Args {
    pub fn run(self) -> Outcome {
        self.formats.prepare()?;
        self.formats.publish(&saved::read_any(&self.report)?)?;
        Ok(Exit::Clean)
    }
}
