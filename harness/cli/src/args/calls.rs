//! The arguments that say what each session of a load run does.

use std::num::{NonZeroU64, NonZeroUsize};
use std::time::Duration;

use humantime::format_duration;
use mcpgrill_core::config::parse_duration;
use mcpgrill_core::config::workload::{Entry, Workload};
use serde_json::{Map, Value};

use super::words::{flag, switches};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Calls")]
pub struct CallArgs {
    /// The tool to call, in place of the target file's mix [default: a read-only tool]
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Its arguments. "{unique}" in a string becomes a new marker at each call
    #[arg(long, value_name = "JSON", requires = "tool", value_parser = json_object)]
    arguments: Option<Map<String, Value>>,
    /// Generate its arguments from its schema
    #[arg(long, requires = "tool")]
    generate: bool,
    /// The mean pause between a session's calls
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    think: Option<Duration>,
    /// Close each session after so many calls, and open another
    #[arg(long, value_name = "N")]
    calls_per_session: Option<NonZeroU64>,
    /// Also hold a stream for the server's own messages in each session
    #[arg(long)]
    idle_streams: bool,
    /// Keep to HTTP/1.1 where the server offers HTTP/2
    #[arg(long)]
    http1: bool,
    /// The generator's threads [default: up to half the cores]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

impl CallArgs {
    pub fn lay_over(&self, workload: &mut Workload) {
        if self.tool.is_some() {
            let (tool, arguments) = (self.tool.clone(), self.arguments.clone());
            workload.mix = vec![Entry { tool, arguments, generate: self.generate, ..Entry::default() }];
        }
        workload.think = self.think.unwrap_or(workload.think);
        workload.calls_per_session = self.calls_per_session.or(workload.calls_per_session);
        workload.idle_streams |= self.idle_streams;
        workload.http1 |= self.http1;
        workload.threads = self.threads.or(workload.threads);
    }

    pub fn words(&self) -> Vec<String> {
        [
            flag("--tool", &self.tool),
            flag("--arguments", self.arguments.clone().map(Value::Object)),
            flag("--think", self.think.map(format_duration)),
            flag("--calls-per-session", self.calls_per_session),
            flag("--threads", self.threads),
            switches([("--generate", self.generate), ("--idle-streams", self.idle_streams), ("--http1", self.http1)]),
        ]
        .concat()
    }
}

fn json_object(text: &str) -> Result<Map<String, Value>, String> {
    serde_json::from_str(text).map_err(|error| format!("not a JSON object such as {{\"id\":1}}: {error}"))
}
