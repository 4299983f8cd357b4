//! `mcpgrill check`.

use mcpgrill_core::report::Kind;
use mcpgrill_core::target::Target;
use mcpgrill_reports::Document;
use mcpgrill_suites::production::{NAMES_DISTINCT, add_name_collisions};

use crate::args::{OutputArgs, SelectionArgs, TargetArgs, TraceArgs};
use crate::exit::Outcome;
use crate::runtime;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    tracing: TraceArgs,
    #[command(flatten)]
    output: OutputArgs,
}

impl Args {
    pub fn run(self) -> Outcome {
        let mut targets = self.target.resolve_all()?;
        targets.iter_mut().try_for_each(|target| self.tracing.lay_over(target, TraceArgs::EVERY_CALL))?;
        self.output.prepare()?;
        let document = runtime::run(async |interrupt| match <[Target; 1]>::try_from(targets) {
            Ok([target]) => {
                let report = self.selection.check(target.clone(), &interrupt).await;
                report.map(Document::from).map_err(|error| self.output.admit(&target, Kind::Check, error))
            }
            Err(several) => {
                let mut matrix = self.selection.check_each(several.clone(), &interrupt).await?;
                let target_of = |name: &str| several.iter().find(|target| target.label() == name);
                let runs = matrix.reports.iter_mut().filter_map(|report| Some((target_of(&report.target)?, report)));
                self.selection.judge_for_clients(runs.collect())?;
                if self.selection.selects(&NAMES_DISTINCT) {
                    add_name_collisions(&mut matrix.reports);
                }
                Ok(Document::Matrix(matrix))
            }
        })?;
        self.output.deliver(document)
    }
}
