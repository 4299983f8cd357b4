//! `mcpgrill merge`.

use std::path::PathBuf;

use mcpgrill_core::BadInput;
use mcpgrill_core::config::workload::Threshold;
use mcpgrill_core::report::Report;
use mcpgrill_reports::saved;

use crate::args::OutputArgs;
use crate::exit::Outcome;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The JSON reports of `load` runs that ran at the same time
    #[arg(value_name = "REPORT", required = true)]
    reports: Vec<PathBuf>,
    /// A limit on the joined figures, beside those of the runs, such as 'p99<50ms'
    #[arg(long = "threshold", value_name = "LIMIT")]
    thresholds: Vec<Threshold>,
    #[command(flatten)]
    output: OutputArgs,
}

impl Args {
    pub fn run(self) -> Outcome {
        let read = |path: &PathBuf| saved::read(path).map(|report| (path.display().to_string(), report));
        let parts = self.reports.iter().map(read).collect::<Result<Vec<_>, _>>()?;
        ensure_distinct(&parts)?;
        self.output.prepare()?;
        self.output.deliver(mcpgrill_load::merge(&parts, &self.thresholds)?)
    }
}

fn ensure_distinct(parts: &[(String, Report)]) -> Result<(), BadInput> {
    for (index, (name, part)) in parts.iter().enumerate() {
        if let Some((twin, _)) = parts[..index].iter().find(|(_, earlier)| earlier == part) {
            return Err(BadInput(format!("{name} is the same run as {twin}, whose calls would count twice")));
        }
    }
    Ok(())
}
