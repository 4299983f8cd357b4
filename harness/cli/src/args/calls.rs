//! The arguments that say what each session of a load run does.

use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use humantime::format_duration;
use mcpgrill_core::config::parse_duration;
use mcpgrill_core::config::workload::{Entry, Workload};
use serde_json::{Map, Value};

use super::words::{flag, switches};
use super::{headings, values};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "What each session does")]
pub struct CallArgs {
    /// The tool to call [default: the target file's load.mix, or else a read-only tool]
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Its arguments. "{unique}" in a string becomes a new value at each call
    #[arg(long, value_name = "JSON", requires = "tool", value_parser = json_object)]
    arguments: Option<Map<String, Value>>,
    /// Generate its arguments from its schema
    #[arg(long, requires = "tool")]
    generate: bool,
    /// Run the scenarios in this file or folder in each session. A rate then counts the scenarios that begin
    #[arg(long = "scenario", value_name = "FILE", conflicts_with = "tool")]
    scenarios: Vec<PathBuf>,
    /// The mean pause between a session's calls
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    think: Option<Duration>,
    /// Close each session after so many calls, and open another
    #[arg(long, value_name = "N", value_parser = values::above_zero::<NonZeroU64>)]
    calls_per_session: Option<NonZeroU64>,
    /// The share of those sessions that leave without a DELETE [default: 0.5 on a launched server, or else 0]
    #[arg(long, value_name = "SHARE", value_parser = share)]
    abandon: Option<f64>,
    /// Ask for progress notifications in each call
    #[arg(long)]
    progress: bool,
    /// Also hold a stream for the server's own messages in each session
    #[arg(long)]
    idle_streams: bool,
    /// Keep to HTTP/1.1 where the server offers HTTP/2
    #[arg(long, help_heading = headings::NETWORK)]
    http1: bool,
    /// The threads that send the load [default: up to half the cores]
    #[arg(long, value_name = "N", value_parser = values::above_zero::<NonZeroUsize>, help_heading = headings::LIMITS)]
    threads: Option<NonZeroUsize>,
    /// Measure the CPU and memory of this process and its children, as the server's
    #[arg(long, value_name = "N", value_parser = values::above_zero::<NonZeroU32>, help_heading = headings::WATCHING)]
    pid: Option<NonZeroU32>,
}

impl CallArgs {
    pub fn lay_over(&self, workload: &mut Workload) {
        if self.tool.is_some() {
            let (tool, arguments) = (self.tool.clone(), self.arguments.clone());
            workload.mix = vec![Entry { tool, arguments, generate: self.generate, ..Entry::default() }];
            workload.scenarios.clear();
        }
        if !self.scenarios.is_empty() {
            (workload.scenarios, workload.mix) = (self.scenarios.clone(), Vec::new());
        }
        workload.think = self.think.unwrap_or(workload.think);
        workload.calls_per_session = self.calls_per_session.or(workload.calls_per_session);
        workload.abandon = self.abandon.or(workload.abandon);
        workload.pid = self.pid.or(workload.pid);
        workload.progress |= self.progress;
        workload.idle_streams |= self.idle_streams;
        workload.http1 |= self.http1;
        workload.threads = self.threads.or(workload.threads);
    }

    pub fn words(&self) -> Vec<String> {
        [
            flag("--tool", &self.tool),
            flag("--arguments", self.arguments.clone().map(Value::Object)),
            flag("--scenario", self.scenarios.iter().map(|path| path.display())),
            flag("--think", self.think.map(format_duration)),
            flag("--calls-per-session", self.calls_per_session),
            flag("--abandon", self.abandon),
            flag("--pid", self.pid),
            switches([("--progress", self.progress)]),
            flag("--threads", self.threads),
            switches([("--generate", self.generate), ("--idle-streams", self.idle_streams), ("--http1", self.http1)]),
        ]
        .concat()
    }
}

fn share(text: &str) -> Result<f64, &'static str> {
    let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
    let share = number.parse::<f64>().ok().map(|number| number / whole);
    share.filter(|share| (0.0..=1.0).contains(share)).ok_or("not a share such as 0.5 or 50%")
}

pub fn json_object(text: &str) -> Result<Map<String, Value>, String> {
    serde_json::from_str(text).map_err(|error| format!("not a JSON object such as {{\"id\":1}}: {error}"))
}
