//! The arguments that show a load run to other programs while it goes on.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::sync::Arc;

use mcpgrill_core::BadInput;
use mcpgrill_load::Watchers;

use super::headings;
use super::words::flag;
use crate::console;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = headings::WATCHING)]
pub struct WatchArgs {
    /// Write a row for each second and operation to this file, as the run goes on
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Serve the figures to Prometheus at this address, such as 127.0.0.1:9464
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    metrics: Option<SocketAddr>,
}

impl WatchArgs {
    pub async fn open(&self) -> Result<Arc<Watchers>, BadInput> {
        if self.csv.as_deref().is_some_and(|path| path == console::STDOUT) {
            return Err(BadInput("--csv takes a file, since the report goes to stdout".to_owned()));
        }
        let watchers = Watchers::open(self.csv.as_deref(), self.metrics).await?;
        watchers.metrics_address().inspect(|address| console::tell(&format!("metrics at http://{address}/metrics")));
        Ok(Arc::new(watchers))
    }

    pub fn words(&self) -> Vec<String> {
        [flag("--csv", self.csv.iter().map(|path| path.display())), flag("--metrics", self.metrics)].concat()
    }
}

/// A port alone is one on loopback.
fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let whole = text.trim_start_matches(':').parse::<u16>().map_or(text.to_owned(), |port| format!("127.0.0.1:{port}"));
    whole.to_socket_addrs().ok().and_then(|mut all| all.next()).ok_or("not an address such as 127.0.0.1:9464")
}
