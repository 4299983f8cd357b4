//! `mcpgrill check`.

use std::sync::Arc;

use indicatif::{ProgressBar, ProgressStyle};
use mcpgrill_core::runner::{self, Plan, Progress};

use crate::args::{OutputArgs, TargetArgs};
use crate::exit::{Error, Outcome};
use crate::runtime;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Run only the checks whose id matches
    #[arg(long, value_name = "GLOB")]
    only: Vec<String>,
    /// Leave out the checks whose id matches
    #[arg(long, value_name = "GLOB")]
    skip: Vec<String>,
    /// How many checks run side by side
    #[arg(long, short, value_name = "N", default_value_t = runner::DEFAULT_JOBS)]
    jobs: usize,
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    output: OutputArgs,
}

impl Args {
    pub fn run(self) -> Outcome {
        let target = Arc::new(self.target.resolve()?);
        let mut plan = Plan { jobs: self.jobs, ..Plan::new(mcpgrill_suites::catalogue()) };
        plan.only.add(&self.only)?;
        plan.skip.add(&self.skip)?;
        self.output.prepare()?;
        runtime::run(async |interrupt| {
            let bar = progress_bar();
            let report =
                runner::check(Arc::clone(&target), &Plan { interrupt, ..plan }, &|step| show(&bar, step)).await;
            bar.finish_and_clear();
            self.output.deliver(report.map_err(|cause| Error::cannot_test(&target, &cause))?)
        })
    }
}

fn progress_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix} {bar:30} {pos}/{len} {wide_msg}");
    ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}

fn show(bar: &ProgressBar, step: Progress) {
    match step {
        Progress::Revision { revision, checks } => {
            bar.set_prefix(revision.as_str());
            bar.set_length(checks as u64);
            bar.set_position(0);
        }
        Progress::Finished(id) => {
            bar.set_message(id);
            bar.inc(1);
        }
    }
}
