//! `mcpgrill replay`.

use std::path::PathBuf;
use std::sync::Arc;

use mcpgrill_core::report::Kind;
use mcpgrill_fuzz::Saved;

use crate::args::{OutputArgs, TargetArgs};
use crate::exit::{Error, Outcome};
use crate::runtime;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A file that `fuzz` or `review` saved, by default in .mcpgrill/findings
    file: PathBuf,
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    output: OutputArgs,
}

impl Args {
    pub fn run(self) -> Outcome {
        let saved = Saved::read(&self.file)?;
        let (target, watchers) = (Arc::new(self.target.resolve()?), super::fuzz::watchers());
        self.output.prepare()?;
        runtime::run(async |interrupt| {
            let replay = interrupt.run_until_cancelled(mcpgrill_fuzz::replay(Arc::clone(&target), &saved, &watchers));
            let report = replay.await.ok_or_else(Error::interrupted);
            let report = report.and_then(|report| report.map_err(|cause| Error::cannot_test(&target, &cause)));
            self.output.deliver(report.map_err(|error| self.output.admit(&target, Kind::Fuzz, error))?)
        })
    }
}
