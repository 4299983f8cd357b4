//! `mcpgrill fuzz`.

use std::num::NonZeroU64;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use indicatif::ProgressBar;
use mcpgrill_core::BadInput;
use mcpgrill_core::config::parse_duration;
use mcpgrill_core::report::Kind;
use mcpgrill_core::report::fuzz::LeftAlone;
use mcpgrill_core::target::Target;
use mcpgrill_fuzz::{Plan, Progress, Saved, Watchers};
use mcpgrill_protocol::Globs;
use mcpgrill_protocol::text::{clip, printable};

use crate::args::{OutputArgs, TargetArgs, values};
use crate::exit::{Error, Outcome};
use crate::{console, runtime};

const USUAL_CASES: u64 = 500;
const USUAL_DURATION: Duration = Duration::from_secs(30);
const NAME_BYTES: usize = 80;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// How long the run may take in all [default: 30s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    duration: Option<Duration>,
    /// Fuzz only the matching tools, or other subjects as the summary names them
    #[arg(long, value_name = "GLOB")]
    only: Vec<String>,
    /// The most cases for each tool, prompt, template and list [default: 500, or no limit with --duration]
    #[arg(long, value_name = "N", value_parser = values::above_zero::<NonZeroU64>)]
    cases: Option<NonZeroU64>,
    /// The same seed gives the same inputs [default: a new one]
    #[arg(long, value_name = "N", value_parser = values::whole::<u64>)]
    seed: Option<u64>,
    /// Where the inputs that break the server are saved. Those already there are tried first
    #[arg(long, value_name = "FOLDER", default_value = ".mcpgrill/findings")]
    findings: PathBuf,
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    output: OutputArgs,
}

impl Args {
    pub fn run(self) -> Outcome {
        let target = Arc::new(self.target.resolve()?);
        self.output.prepare()?;
        let (saved, only) =
            (Saved::read_all(&self.findings)?, Globs::try_from(self.only.clone()).map_err(BadInput::from)?);
        runtime::run(async |interrupt| {
            let plan = Plan {
                seed: self.seed.unwrap_or_else(new_seed),
                cases: self.cases.map_or(if self.duration.is_some() { u64::MAX } else { USUAL_CASES }, NonZeroU64::get),
                duration: self.duration.unwrap_or(USUAL_DURATION),
                only,
                needs_each: true,
                folder: self.findings,
                saved,
                watchers: watchers(),
                interrupt,
            };
            let display = Display::new(&target, plan.seed);
            let report = mcpgrill_fuzz::fuzz(Arc::clone(&target), &plan, &|step| display.show(step)).await;
            display.spinner.finish_and_clear();
            let mut report =
                report.map_err(|cause| self.output.admit(&target, Kind::Fuzz, Error::cannot_test(&target, &cause)))?;
            report.filters.extend(self.only.iter().map(|glob| format!("--only {glob}")));
            crate::attribution::attribute(&target, &mut report, &plan.interrupt).await;
            self.output.deliver(report)
        })
    }
}

pub(super) fn watchers() -> Watchers {
    let monitors = mcpgrill_suites::catalogue().filter(|check| check.watch.is_some()).collect();
    Watchers { monitors, stack_trace: mcpgrill_suites::leaks::stack_trace_in }
}

/// Short enough to type.
fn new_seed() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |now| now.subsec_micros().into())
}

/// Progress on stderr: a line for each event, and on a terminal a running count.
struct Display<'a> {
    target: &'a Target,
    seed: u64,
    spinner: ProgressBar,
}

impl<'a> Display<'a> {
    fn new(target: &'a Target, seed: u64) -> Self {
        let spinner = console::progress_bar("{elapsed} {human_pos} cases ({per_sec:0}) {wide_msg}");
        spinner.enable_steady_tick(Duration::from_millis(200));
        Self { target, seed, spinner }
    }

    fn show(&self, step: Progress) {
        match step {
            Progress::Planned { revision, tools, left_alone } => {
                self.tell(&format!("fuzzing {} in {revision} with --seed {}", self.target.label(), self.seed));
                self.announce(tools, left_alone);
            }
            Progress::Replayed { file, outcome } => self.tell(&format!("{}: {outcome}", file.display())),
            Progress::Searching { cases, subject } => {
                self.spinner.set_position(cases);
                self.spinner.set_message(self.name(subject));
            }
            Progress::Suspected { check, subject } => self.tell(&format!("suspect: {check} ({})", self.name(subject))),
            Progress::Shrinking { check, subject } => {
                self.spinner.set_message(format!("shrinking {check} ({})", self.name(subject)));
            }
        }
    }

    fn announce(&self, tools: &[&str], left_alone: &[LeftAlone]) {
        let names: Vec<_> = tools.iter().map(|tool| self.name(tool)).collect();
        self.tell(&format!("calling: {}", if names.is_empty() { "no tool".to_owned() } else { names.join(", ") }));
        let mut sorted: Vec<_> = left_alone.iter().collect();
        sorted.sort_by_key(|left| &left.reason);
        for alike in sorted.chunk_by(|a, b| a.reason == b.reason) {
            let names: Vec<_> = alike.iter().map(|left| self.name(&left.name)).collect();
            self.tell(&format!("leaving alone: {} ({})", names.join(", "), alike[0].reason));
        }
    }

    fn name(&self, name: &str) -> String {
        printable(&clip(&self.target.scrubber.text(name), NAME_BYTES))
    }

    fn tell(&self, line: &str) {
        self.spinner.suspend(|| console::tell(&self.target.scrubber.text(line).replace('\n', " ")));
    }
}
