//! The arguments that say where a run's report goes and what fails the run.

use std::collections::BTreeSet;
use std::path::PathBuf;

use mcpgrill_core::BadInput;
use mcpgrill_core::report::{Kind, Level, Report};
use mcpgrill_core::target::Target;
use mcpgrill_reports::{Baseline, Document, Ending, file};

use super::{FormatArgs, headings, values};
use crate::console;
use crate::exit::{Error, Exit, Outcome};

#[derive(Debug, Clone, clap::Args)]
pub struct OutputArgs {
    #[command(flatten)]
    formats: FormatArgs,
    /// The levels of check that fail the run. The others only warn
    #[arg(long, value_name = "LEVELS", value_delimiter = ',', default_value = "must,robustness,policy", value_parser = values::level(), help_heading = headings::VERDICT)]
    fail_on: Vec<Level>,
    /// Accept the known failures that this file lists
    #[arg(long, value_name = "FILE", help_heading = headings::VERDICT)]
    baseline: Option<PathBuf>,
    /// Write this run's failures to that file
    #[arg(long, requires = "baseline", help_heading = headings::VERDICT)]
    update_baseline: bool,
}

impl OutputArgs {
    /// Finds, before the run, what would keep its report from being written.
    pub fn prepare(&self) -> Result<(), BadInput> {
        self.read_baseline()?;
        self.baseline.iter().filter(|_| self.update_baseline).try_for_each(|path| file::ensure_writable(path))?;
        self.formats.prepare()
    }

    /// The flags that decide how a repeated run ends.
    #[cfg(feature = "load")]
    pub fn words(&self) -> Vec<String> {
        let levels = Vec::from_iter(self.fail_on.iter().map(Level::to_string)).join(",");
        let fail_on = super::words::flag("--fail-on", (self.fail_on != Level::GATING_BY_DEFAULT).then_some(levels));
        [fail_on, super::words::flag("--baseline", self.baseline.iter().map(|path| path.display()))].concat()
    }

    /// Writes the report wherever it was asked for.
    pub fn deliver(&self, report: impl Into<Document>) -> Outcome {
        let mut document = report.into();
        document.reports_mut().iter_mut().for_each(|report| report.fail_on.clone_from(&self.fail_on));
        self.accept_known_failures(&mut document)?;
        let notes = document.reports_mut().iter().flat_map(|report| &report.notes).collect::<BTreeSet<_>>();
        notes.into_iter().for_each(|note| console::tell(&format!("warning: {note}")));
        self.formats.publish(&document)?;
        Ok(document.conclusion().ending.into())
    }

    /// Passes on the `error` that ended a run, after writing a report that says so, lest an earlier one be taken for it.
    pub fn admit(&self, target: &Target, kind: Kind, error: Error) -> Error {
        let mut report = Report { fail_on: self.fail_on.clone(), ..target.begin_report(kind) };
        match error.exit {
            Exit::CannotTest => report.obstacles.push(error.message.clone()),
            Exit::Interrupted => report.partial = true,
            _ => return error,
        }
        target.finish_report(&mut report);
        self.formats.save(&report.into()).unwrap_or_else(|cause| console::tell(&format!("error: {cause}")));
        error
    }

    fn read_baseline(&self) -> Result<Baseline, BadInput> {
        match &self.baseline {
            Some(path) if path.exists() => Baseline::read(path),
            Some(path) if !self.update_baseline => {
                Baseline::read(path).map_err(|cause| BadInput(format!("{cause}; --update-baseline writes it")))
            }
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
