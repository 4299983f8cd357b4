//! `mcpgrill worker`.

use std::time::Duration;

use mcpgrill_core::BadInput;
use mcpgrill_core::config::parse_duration;
use mcpgrill_core::config::workload::Threshold;
use mcpgrill_core::report::Report;
use mcpgrill_load::{Host, MasterAddress, Merged};
use mcpgrill_reports::{Document, Format};

use super::load::{explain, options};
use crate::args::watching::WatchArgs;
use crate::args::{CallArgs, OutputArgs, TargetArgs, TraceArgs, headings, values};
use crate::exit::{Error, Exit, Outcome};
use crate::{console, runtime};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The Locust master, such as 127.0.0.1:5557
    #[arg(long, value_name = "HOST:PORT", value_parser = host_and_port)]
    master: String,
    /// How long the master may take to come up
    #[arg(long, value_name = "TIME", value_parser = parse_duration, default_value = "1m", help_heading = headings::LIMITS)]
    master_wait: Duration,
    /// Stop the load once the master has been silent for this long
    #[arg(long, value_name = "TIME", value_parser = parse_duration, default_value = "15s", help_heading = headings::LIMITS)]
    master_timeout: Duration,
    /// Send so many calls a second from all workers together, however slowly they are answered
    #[arg(long, value_name = "N", value_parser = values::rate)]
    rate: Option<f64>,
    /// A limit on the figures of all workers together, such as 'p99<50ms'
    #[arg(long = "threshold", value_name = "LIMIT", help_heading = headings::VERDICT)]
    thresholds: Vec<Threshold>,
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

impl Args {
    pub fn run(self) -> Outcome {
        let mut target = self.target.resolve()?;
        self.calls.lay_over(&mut target.load);
        self.tracing.lay_over(&mut target, TraceArgs::UNDER_LOAD)?;
        target.load.rate = self.rate.or(target.load.rate);
        target.load.thresholds.extend(self.thresholds);
        self.output.prepare()?;
        let master = MasterAddress { address: self.master, wait: self.master_wait, timeout: self.master_timeout };
        runtime::run(async |interrupt| {
            let (watchers, host) = (self.watching.open().await?, Host { tell: console::tell, present });
            let options = options(&target, self.calls.words(), &watchers, interrupt.clone());
            match mcpgrill_load::work(target.clone(), &master, options, host).await {
                Ok(Some(report)) => {
                    self.output.deliver(report).and_then(|exit| Ok(watchers.ensure_written().map(|()| exit)?))
                }
                Ok(None) if interrupt.is_cancelled() => Err(Error::interrupted()),
                Ok(None) => Err(Error { exit: Exit::CannotTest, message: "the master quit without a test".to_owned() }),
                Err(error) => Err(explain(&target, error)),
            }
        })
    }
}

fn present(merged: Result<Report, BadInput>) -> Merged {
    match merged.map(Document::from) {
        Ok(document) => Merged {
            json: document.render(Format::Json),
            text: anstream::adapter::strip_str(&document.render(Format::Terminal { verbose: false })).to_string(),
            exit: Exit::from(document.conclusion().ending) as u8,
        },
        Err(cause) => Merged { json: String::new(), text: cause.0, exit: Exit::CannotTest as u8 },
    }
}

fn host_and_port(text: &str) -> Result<String, String> {
    let has_both = |(host, port): (&str, &str)| !host.is_empty() && !host.contains('/') && port.parse::<u16>().is_ok();
    let is_valid = text.rsplit_once(':').is_some_and(has_both);
    is_valid.then(|| text.to_owned()).ok_or_else(|| "not a host and port such as 127.0.0.1:5557".to_owned())
}
