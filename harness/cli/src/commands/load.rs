//! `mcpgrill load`.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use humantime::format_duration;
use indicatif::ProgressBar;
use mcpgrill_core::config::parse_duration;
use mcpgrill_core::config::workload::{Threshold, Workload};
use mcpgrill_core::report::Kind;
use mcpgrill_core::target::Target;
use mcpgrill_load::{Goal, Options, Progress, Watchers};
use tokio_util::sync::CancellationToken;

use crate::args::watching::WatchArgs;
use crate::args::words::{flag, switches};
use crate::args::{CallArgs, OutputArgs, TargetArgs, TraceArgs, headings, values};
use crate::exit::{Error, Outcome};
use crate::{console, runtime};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    pace: PaceArgs,
    #[command(flatten)]
    calls: CallArgs,
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    tracing: TraceArgs,
    #[command(flatten)]
    watching: WatchArgs,
    #[command(flatten)]
    output: OutputArgs,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "How much load")]
struct PaceArgs {
    /// How many sessions call at once [default: 10, or enough for --rate]
    #[arg(long, value_name = "N", value_parser = values::above_zero::<NonZeroUsize>)]
    sessions: Option<NonZeroUsize>,
    /// Send so many calls a second in all, however slowly they are answered
    #[arg(long, value_name = "N", value_parser = values::rate)]
    rate: Option<f64>,
    /// How long to measure, in place of the target file's stages [default: 10s; for a step, 5s in a sweep and 3s with --find-capacity]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    duration: Option<Duration>,
    /// Try each of these counts of sessions for --duration, and find where more stop adding throughput
    #[arg(long, value_name = "N,N,...", value_delimiter = ',', conflicts_with_all = ["sessions", "rate", "arrivals", "find_capacity"], value_parser = values::above_zero::<NonZeroUsize>)]
    sweep: Vec<NonZeroUsize>,
    /// Search for the highest rate that keeps each --threshold, from --rate on, in steps of --duration
    #[arg(long)]
    find_capacity: bool,
    /// Let so many sessions arrive each second. Each makes --calls-per-session calls, or one, and leaves
    #[arg(long, value_name = "N", conflicts_with = "rate", value_parser = values::rate)]
    arrivals: Option<f64>,
    /// Climb to the full load over this time first, unmeasured
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    ramp: Option<Duration>,
    /// Hold the full load for this time before measuring
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    warm_up: Option<Duration>,
    /// A limit that fails the run, such as 'p99<50ms', 'errors<0.1%' or 'rate>1000'
    #[arg(long = "threshold", value_name = "LIMIT", help_heading = headings::VERDICT)]
    thresholds: Vec<Threshold>,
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
            let (calls, pace, watchers) = (self.calls.words(), self.pace.words(), self.watching.open().await?);
            let flags = [calls, pace, self.tracing.words(), self.watching.words(), self.output.words()].concat();
            let options = options(&target, flags, &watchers, interrupt);
            let view = console::progress_bar("{prefix} {bar:20} {pos}/{len} s  {wide_msg}");
            let report = mcpgrill_load::run(target.clone(), goal, options, &|second| show(&view, second)).await;
            view.finish_and_clear();
            let report = report.map_err(|error| self.output.admit(&target, Kind::Load, explain(&target, error)))?;
            let exit = self.output.deliver(report)?;
            Ok(watchers.ensure_written().map(|()| exit)?)
        })
    }
}

impl PaceArgs {
    fn lay_over(&self, workload: &mut Workload) {
        workload.sessions = self.sessions.or(workload.sessions);
        if self.rate.is_some() || self.arrivals.is_some() || !self.sweep.is_empty() {
            (workload.rate, workload.arrivals, workload.sweep) = (self.rate, self.arrivals, self.sweep.clone());
        }
        if self.sessions.is_some() || self.find_capacity {
            workload.sweep.clear();
        }
        if !self.sweep.is_empty() {
            (workload.stages, workload.ramp) = Default::default();
        }
        if self.duration.is_some() {
            (workload.duration, workload.stages) = (self.duration, Vec::new());
        }
        workload.ramp = self.ramp.unwrap_or(workload.ramp);
        workload.warm_up = self.warm_up.unwrap_or(workload.warm_up);
        let added: Vec<_> = self.thresholds.iter().filter(|new| !workload.thresholds.contains(new)).cloned().collect();
        workload.thresholds.extend(added);
    }

    fn words(&self) -> Vec<String> {
        let sweep = Vec::from_iter(self.sweep.iter().map(NonZeroUsize::to_string)).join(",");
        [
            flag("--sessions", self.sessions),
            flag("--arrivals", self.arrivals),
            flag("--sweep", Some(sweep).filter(|counts| !counts.is_empty())),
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

pub(super) fn options(
    target: &Target,
    flags: Vec<String>,
    watchers: &Arc<Watchers>,
    interrupt: CancellationToken,
) -> Options {
    let (flags, watchers) = ([flags, flag("--revision", &target.revisions)].concat(), Arc::clone(watchers));
    Options { checks: mcpgrill_suites::catalogue().collect(), flags, watchers, interrupt }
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
