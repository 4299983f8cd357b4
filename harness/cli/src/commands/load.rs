//! `mcpgrill load`.

use std::num::NonZeroUsize;
use std::time::Duration;

use humantime::format_duration;
use indicatif::ProgressBar;
use mcpgrill_core::config::parse_duration;
use mcpgrill_core::config::workload::{Threshold, Workload};
use mcpgrill_core::report::Kind;
use mcpgrill_core::target::Target;
use mcpgrill_load::{Goal, Options, Progress};
use tokio_util::sync::CancellationToken;

use crate::args::words::{flag, switches};
use crate::args::{CallArgs, OutputArgs, TargetArgs, TraceArgs};
use crate::exit::{Error, Outcome};
use crate::{console, runtime};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    calls: CallArgs,
    #[command(flatten)]
    pace: PaceArgs,
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    tracing: TraceArgs,
    #[command(flatten)]
    output: OutputArgs,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Load")]
struct PaceArgs {
    /// How many sessions call at once [default: 10, or enough for --rate]
    #[arg(long, value_name = "N")]
    sessions: Option<NonZeroUsize>,
    /// Send so many calls a second in all, however slowly they are answered
    #[arg(long, value_name = "N")]
    rate: Option<f64>,
    /// How long to measure, in place of the target file's stages [default: 10s, or 3s a step with --find-capacity]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    duration: Option<Duration>,
    /// Climb to the full load over this time first, unmeasured
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    ramp: Option<Duration>,
    /// Hold the full load for this time before measuring
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    warm_up: Option<Duration>,
    /// A limit that fails the run, such as 'p99<50ms', 'errors<0.1%' or 'rate>1000'
    #[arg(long = "threshold", value_name = "LIMIT")]
    thresholds: Vec<Threshold>,
    /// Search for the highest rate that holds the thresholds, from --rate on, in steps of --duration
    #[arg(long)]
    find_capacity: bool,
}

impl Args {
    pub fn run(self) -> Outcome {
        let mut target = self.target.resolve()?;
        self.calls.lay_over(&mut target.load);
        self.pace.lay_over(&mut target.load);
        self.tracing.lay_over(&mut target, TraceArgs::UNDER_LOAD)?;
        self.output.prepare()?;
        let goal = if self.pace.find_capacity { Goal::FindCapacity } else { Goal::Measure };
        runtime::run(async |interrupt| {
            let options = options([self.calls.words(), self.pace.words()].concat(), interrupt);
            let view = console::progress_bar("{prefix} {bar:20} {pos}/{len} s  {wide_msg}");
            let report = mcpgrill_load::run(target.clone(), goal, options, &|second| show(&view, second)).await;
            view.finish_and_clear();
            self.output
                .deliver(report.map_err(|error| self.output.admit(&target, Kind::Load, explain(&target, error)))?)
        })
    }
}

impl PaceArgs {
    fn lay_over(&self, workload: &mut Workload) {
        workload.sessions = self.sessions.or(workload.sessions);
        workload.rate = self.rate.or(workload.rate);
        if self.duration.is_some() {
            (workload.duration, workload.stages) = (self.duration, Vec::new());
        }
        workload.ramp = self.ramp.unwrap_or(workload.ramp);
        workload.warm_up = self.warm_up.unwrap_or(workload.warm_up);
        let added: Vec<_> = self.thresholds.iter().filter(|new| !workload.thresholds.contains(new)).cloned().collect();
        workload.thresholds.extend(added);
    }

    fn words(&self) -> Vec<String> {
        [
            flag("--sessions", self.sessions),
            flag("--rate", self.rate),
            flag("--duration", self.duration.map(format_duration)),
            flag("--ramp", self.ramp.map(format_duration)),
            flag("--warm-up", self.warm_up.map(format_duration)),
            flag("--threshold", &self.thresholds),
            switches([("--find-capacity", self.find_capacity)]),
        ]
        .concat()
    }
}

pub(super) fn options(flags: Vec<String>, interrupt: CancellationToken) -> Options {
    Options { checks: mcpgrill_suites::catalogue().collect(), flags, interrupt }
}

pub(super) fn explain(target: &Target, error: mcpgrill_load::Error) -> Error {
    match error {
        mcpgrill_load::Error::BadInput(cause) => cause.into(),
        mcpgrill_load::Error::CannotTest(cause) => Error::cannot_test(target, &cause),
    }
}

fn show(view: &ProgressBar, Progress { phase, length, second }: Progress) {
    let (latency, server) = (second.latency_ms, second.server);
    let server = server.map(|usage| format!("  server {}% {} MiB", usage.cpu_percent, usage.memory_bytes >> 20));
    view.set_prefix(phase.to_owned());
    view.set_length(length.as_secs());
    view.set_position(second.second);
    view.set_message(format!(
        "{} calls/s  {} failed  p50 {:.2} ms  p99 {:.2} ms  {} sessions{}",
        second.calls,
        second.failed,
        latency.p50,
        latency.p99,
        second.sessions,
        server.unwrap_or_default()
    ));
}
