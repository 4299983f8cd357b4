//! `mcpgrill check`.

use crate::args::{OutputArgs, SelectionArgs, TargetArgs};
use crate::exit::Outcome;
use crate::runtime;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    output: OutputArgs,
}

impl Args {
    pub fn run(self) -> Outcome {
        let target = self.target.resolve()?;
        self.output.prepare()?;
        runtime::run(async |interrupt| self.output.deliver(self.selection.check(target, &interrupt).await?))
    }
}
