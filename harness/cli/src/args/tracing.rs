//! The arguments that turn tracing on.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use mcpgrill_core::BadInput;
use mcpgrill_core::target::Target;
use mcpgrill_core::tracing::Tracing;

use super::{headings, values};
#[cfg(feature = "tracing")]
use crate::otlp::exporter;

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = headings::WATCHING)]
pub struct TraceArgs {
    /// Export a span for each sampled call to this OTLP/HTTP collector [default: OTEL_EXPORTER_OTLP_ENDPOINT, or http://localhost:4318]
    #[arg(long, value_name = "URL")]
    otlp: Option<Option<String>>,
    /// Trace at most so many calls a second [default: all in check, 100 under load]
    #[arg(long, value_name = "N", requires = "otlp", value_parser = values::above_zero::<NonZeroU32>)]
    otlp_rate: Option<NonZeroU32>,
}

impl TraceArgs {
    pub const EVERY_CALL: Duration = Duration::ZERO;
    #[cfg(feature = "load")]
    pub const UNDER_LOAD: Duration = Duration::from_millis(10);

    /// The flags that the command which repeats a run needs.
    #[cfg(feature = "load")]
    pub fn words(&self) -> Vec<String> {
        use super::words::flag;
        let otlp =
            self.otlp.iter().map(|url| url.as_ref().map_or(vec!["--otlp".to_owned()], |url| flag("--otlp", [url])));
        otlp.chain([flag("--otlp-rate", self.otlp_rate)]).flatten().collect()
    }

    /// `usual` is the least time between traced calls, unless a rate is given.
    pub fn lay_over(&self, target: &mut Target, usual: Duration) -> Result<(), BadInput> {
        let spacing = self.otlp_rate.map_or(usual, |rate| Duration::from_secs(1) / rate.get());
        let exporter = self.otlp.as_ref().map(|url| exporter(url.as_deref(), target)).transpose()?.flatten();
        target.tracing = exporter.map(|exporter| Arc::new(Tracing::new(exporter, spacing)));
        Ok(())
    }
}

#[cfg(not(feature = "tracing"))]
fn exporter(_: Option<&str>, _: &Target) -> Result<Option<Box<dyn mcpgrill_core::tracing::Exporter>>, BadInput> {
    Err(BadInput("--otlp needs a build with the `tracing` feature".to_owned()))
}
