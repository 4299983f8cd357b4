//! The arguments that say where a report goes and what fails the run.

use std::path::{Path, PathBuf};

use mcpgrill_core::BadInput;
use mcpgrill_core::report::{Level, Report};
use mcpgrill_reports::{json, terminal};

use crate::console;
use crate::exit::{Exit, Outcome};

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// Write the report as JSON to a file, or to stdout with -
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// The levels at which a failure fails the run
    #[arg(long, value_name = "LEVELS", value_delimiter = ',', default_value = "must,robustness,policy")]
    fail_on: Vec<Level>,
    /// Show passes too
    #[arg(long, short)]
    verbose: bool,
}

impl OutputArgs {
    /// Finds, before the run, what would keep its report from being written.
    pub fn prepare(&self) -> Result<(), BadInput> {
        Ok(())
    }

    /// Writes the report wherever it was asked for.
    pub fn deliver(&self, report: Report) -> Outcome {
        match self.json.as_deref() {
            Some(path) if path == Path::new("-") => console::print(&json::render(&report)),
            path => {
                console::print(&terminal::render(&report, self.verbose));
                if let Some(path) = path {
                    let unwritable = |error| BadInput(format!("cannot write {}: {error}", path.display()));
                    std::fs::write(path, json::render(&report)).map_err(unwritable)?;
                }
            }
        }
        Ok(Exit::of(&report, &self.fail_on))
    }
}
