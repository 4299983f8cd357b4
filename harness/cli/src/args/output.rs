//! The arguments that say where a report goes and what fails the run.

use std::path::{Path, PathBuf};

use mcpgrill_core::BadInput;
use mcpgrill_core::report::{Level, Report};
use mcpgrill_reports::{Baseline, Conclusion, file, json, terminal};

use crate::console;
use crate::exit::Outcome;

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// Write the report as JSON to a file, or to stdout with -
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// The levels at which a failure fails the run
    #[arg(long, value_name = "LEVELS", value_delimiter = ',', default_value = "must,robustness,policy")]
    fail_on: Vec<Level>,
    /// Accept the known failures in this file
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Write this run's failures to the baseline
    #[arg(long, requires = "baseline")]
    update_baseline: bool,
    /// Show passes too
    #[arg(long, short)]
    verbose: bool,
}

impl OutputArgs {
    /// Finds, before the run, what would keep its report from being written.
    pub fn prepare(&self) -> Result<(), BadInput> {
        self.read_baseline()?;
        let updated = self.baseline.iter().filter(|_| self.update_baseline);
        updated
            .chain(&self.json)
            .filter(|path| *path != Path::new("-"))
            .try_for_each(|path| file::ensure_writable(path))
    }

    /// Writes the report wherever it was asked for.
    pub fn deliver(&self, mut report: Report) -> Outcome {
        report.fail_on.clone_from(&self.fail_on);
        self.accept_known_failures(&mut report)?;
        let conclusion = Conclusion::of(&report);
        match self.json.as_deref() {
            Some(path) if path == Path::new("-") => {
                console::print(&json::render(&report));
                console::tell(&conclusion.to_string());
            }
            path => {
                console::print(&terminal::render(&report, self.verbose));
                path.map(|path| file::write(path, &json::render(&report))).transpose()?;
            }
        }
        Ok(conclusion.ending.into())
    }

    fn read_baseline(&self) -> Result<Baseline, BadInput> {
        match &self.baseline {
            Some(path) if path.exists() || !self.update_baseline => Baseline::read(path),
            _ => Ok(Baseline::default()),
        }
    }

    fn accept_known_failures(&self, report: &mut Report) -> Result<(), BadInput> {
        let Some(path) = &self.baseline else { return Ok(()) };
        let mut baseline = self.read_baseline()?;
        if self.update_baseline && !report.partial {
            baseline.update(report);
            file::write(path, &baseline.to_toml())?;
            console::tell(&format!("wrote {}", path.display()));
        }
        baseline.apply(report);
        Ok(())
    }
}
