//! `mcpgrill review`.

mod choosing;
mod next_step;
mod short_fuzz;

use std::path::PathBuf;
use std::sync::Arc;

use mcpgrill_core::report::{Kind, Report};
use mcpgrill_core::target::Target;
use tokio_util::sync::CancellationToken;

use crate::args::{OutputArgs, SelectionArgs, TargetArgs, headings};
use crate::attribution::attribute;
use crate::exit::{Error, Outcome};
use crate::{console, runtime};

#[derive(Debug, clap::Args)]
#[command(mut_arg("accept_sdk", |flag| flag.hide(true)))]
pub struct Args {
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    output: OutputArgs,
    /// Where the inputs that break a tool are saved, for `replay`
    #[arg(long, value_name = "FOLDER", default_value = ".mcpgrill/findings", help_heading = headings::REPORT)]
    findings: PathBuf,
}

impl Args {
    pub fn run(mut self) -> Outcome {
        self.selection.is_for_review = true;
        let target = Arc::new(self.target.resolve()?);
        self.output.prepare()?;
        let report = runtime::run(async |interrupt| self.review(&target, &interrupt).await);
        let report = report.map_err(|error| self.output.admit(&target, Kind::Review, error))?;
        let locked = next_step::locked_tools(&report, &target).into_iter().filter(|_| !report.partial).cloned();
        let (locked, exit) = (Vec::from_iter(locked), self.output.deliver(report)?);
        // The verdict stands, whatever becomes of the choice.
        choosing::offer(&locked, self.target.resolve()?)
            .unwrap_or_else(|error| console::tell(&format!("error: {}", error.message)));
        Ok(exit)
    }

    /// The fuzz follows the checks, since its writes would upset those that watch the server's state.
    async fn review(&self, target: &Arc<Target>, interrupt: &CancellationToken) -> Result<Report, Error> {
        let mut report =
            Report { kind: Kind::Review, accept_sdk: true, ..self.selection.run(target, interrupt).await? };
        if !report.partial && report.obstacles.is_empty() {
            short_fuzz::add(&mut report, target, &self.selection, &self.findings, interrupt).await;
        }
        attribute(target, &mut report, interrupt).await;
        self.selection.judge_for_clients(vec![(target, &mut report)])?;
        report.next_step = next_step::of(&report, target);
        Ok(report)
    }
}
