//! The arguments that say where a run's report goes and what fails the run.

use std::path::PathBuf;

use mcpgrill_core::BadInput;
use mcpgrill_core::report::Level;
use mcpgrill_reports::{Baseline, Document, Ending, file};

use super::FormatArgs;
use crate::console;
use crate::exit::Outcome;

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    #[command(flatten)]
    formats: FormatArgs,
    /// The levels at which a failure fails the run, among must, robustness, policy, should and advice
    #[arg(long, value_name = "LEVELS", value_delimiter = ',', default_value = "must,robustness,policy")]
    fail_on: Vec<Level>,
    /// Accept the known failures in this file
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Write this run's failures to the baseline
    #[arg(long, requires = "baseline")]
    update_baseline: bool,
}

impl OutputArgs {
    /// Finds, before the run, what would keep its report from being written.
    pub fn prepare(&self) -> Result<(), BadInput> {
        self.read_baseline()?;
        self.baseline.iter().filter(|_| self.update_baseline).try_for_each(|path| file::ensure_writable(path))?;
        self.formats.prepare()
    }

    /// Writes the report wherever it was asked for.
    pub fn deliver(&self, report: impl Into<Document>) -> Outcome {
        let mut document = report.into();
        document.reports_mut().iter_mut().for_each(|report| report.fail_on.clone_from(&self.fail_on));
        self.accept_known_failures(&mut document)?;
        self.formats.publish(&document)?;
        Ok(document.conclusion().ending.into())
    }

    fn read_baseline(&self) -> Result<Baseline, BadInput> {
        match &self.baseline {
            Some(path) if path.exists() || !self.update_baseline => Baseline::read(path),
            _ => Ok(Baseline::default()),
        }
    }

    fn accept_known_failures(&self, document: &mut Document) -> Result<(), BadInput> {
        let Some(path) = &self.baseline else { return Ok(()) };
        let mut baseline = self.read_baseline()?;
        if self.update_baseline && document.conclusion().ending != Ending::Interrupted {
            let has_several = matches!(document, Document::Matrix(_));
            document.reports_mut().iter().for_each(|report| baseline.update(report, has_several));
            file::write(path, &baseline.to_toml())?;
            console::tell(&format!("wrote {}", path.display()));
        }
        document.reports_mut().iter_mut().for_each(|report| baseline.apply(report));
        Ok(())
    }
}
