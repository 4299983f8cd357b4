//! `mcpgrill diff`.

use std::path::PathBuf;

use mcpgrill_core::report::Level;
use mcpgrill_reports::{Diff, Document, saved};

use crate::args::{FormatArgs, values};
use crate::exit::Outcome;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The earlier report, as --json wrote it
    old: PathBuf,
    /// The later report
    new: PathBuf,
    /// The levels at which a new failure is a regression
    #[arg(long, value_name = "LEVELS", value_delimiter = ',', default_value = "must,robustness,policy,should", value_parser = values::level())]
    fail_on: Vec<Level>,
    /// The least change in a load run's throughput or median latency that counts [default: 15%]
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    floor: Option<f64>,
    #[command(flatten)]
    formats: FormatArgs,
}

impl Args {
    pub fn run(self) -> Outcome {
        self.formats.prepare()?;
        let (old, new) = (saved::read_any(&self.old)?, saved::read_any(&self.new)?);
        let diff = Diff::above(
            self.floor,
            (&self.old.to_string_lossy(), &old),
            (&self.new.to_string_lossy(), &new),
            &self.fail_on,
        )?;
        let document = Document::Diff(diff);
        self.formats.publish(&document)?;
        Ok(document.conclusion().ending.into())
    }
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse::<f64>().ok().filter(|number| number.is_finite() && *number >= 0.0);
    number.map(|number| number / 100.0).ok_or("not a percentage such as 5%")
}
