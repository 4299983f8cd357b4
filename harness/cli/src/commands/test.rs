//! `mcpgrill test`.

use std::path::PathBuf;
use std::sync::Arc;

use mcpgrill_core::BadInput;
use mcpgrill_core::config::scenario;
use mcpgrill_core::report::{Kind, Report};
use mcpgrill_protocol::scenario::Scenario;
use mcpgrill_protocol::{Globs, text};
use mcpgrill_scenarios::Snapshots;

use crate::args::{OutputArgs, TargetArgs, TraceArgs};
use crate::exit::{Error, Exit, Outcome};
use crate::{console, scenarios};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Scenario files, or folders of them [default: the folder mcpgrill/, beside the target file if there is one]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Run only the scenarios whose name or id matches
    #[arg(long, value_name = "GLOB")]
    only: Vec<String>,
    /// Save today's answers as the snapshots of the steps with `snapshot = true`
    #[arg(long)]
    update: bool,
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    tracing: TraceArgs,
    #[command(flatten)]
    output: OutputArgs,
}

impl Args {
    pub fn run(self) -> Outcome {
        let mut target = self.target.resolve()?;
        self.tracing.lay_over(&mut target, TraceArgs::EVERY_CALL)?;
        self.output.prepare()?;
        let usual = [scenarios::usual_folder(&target)];
        let places = if self.files.is_empty() { &usual[..] } else { &self.files };
        let is_missing = self.files.is_empty() && !usual[0].is_dir();
        let all = if is_missing { Vec::new() } else { scenario::read_all(places, &target.scrubber)? };
        if all.is_empty() {
            let named = |place: &PathBuf| if place.is_file() { place.clone() } else { place.join("") };
            let places = Vec::from_iter(places.iter().map(|place| named(place).display().to_string())).join(", ");
            let message = format!(
                "found no scenario in {places}; name a scenario file, or write one with `mcpgrill call TOOL --save mcpgrill/first.toml`"
            );
            return Err(Error { exit: Exit::CannotTest, message });
        }
        let snapshots = Snapshots::read(&all, self.update)?;
        let selected = self.select(all)?;

        let bar = console::progress_bar("{bar:30} {pos}/{len} {wide_msg}");
        bar.set_length(selected.len() as u64);
        let target = Arc::new(target);
        let report = scenarios::run(&target, selected, snapshots, &|scenario| {
            bar.set_message(text::printable(&scenario.name));
            bar.inc(1);
        });
        bar.finish_and_clear();
        let report = report.map_err(|error| self.output.admit(&target, Kind::Test, error));
        self.output
            .deliver(Report { filters: self.only.iter().map(|glob| format!("--only {glob}")).collect(), ..report? })
    }

    fn select(&self, mut all: Vec<Scenario>) -> Result<Vec<Scenario>, BadInput> {
        let matches = |globs: &Globs, it: &Scenario| globs.matches(&it.name) || globs.matches(&scenario::id(&it.name));
        for glob in &self.only {
            let globs = Globs::try_from(vec![glob.clone()])?;
            if !all.iter().any(|scenario| matches(&globs, scenario)) {
                let near = text::nearest(glob, all.iter().map(|scenario| scenario.name.as_str()));
                let advice = near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
                return Err(BadInput(format!("--only `{glob}` matches no scenario{advice}")));
            }
        }
        let globs = Globs::try_from(self.only.clone())?;
        all.retain(|scenario| globs.is_empty() || matches(&globs, scenario));
        Ok(all)
    }
}
