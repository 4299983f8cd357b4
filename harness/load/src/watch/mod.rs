//! Shows a run to other programs while it goes on.

mod csv;
mod metrics;

use std::net::SocketAddr;
use std::path::Path;

use mcpgrill_core::BadInput;
use mcpgrill_core::report::load::{Second, Usage};
use parking_lot::Mutex;

use self::csv::Csv;
use self::metrics::Metrics;
use crate::Counts;

#[derive(Debug, Default)]
pub struct Watchers {
    csv: Option<Mutex<Csv>>,
    metrics: Option<Metrics>,
}

impl Watchers {
    /// Call it within a runtime, which then serves the metrics until this is dropped.
    pub async fn open(csv: Option<&Path>, metrics: Option<SocketAddr>) -> Result<Self, BadInput> {
        let metrics = match metrics {
            Some(address) => Some(Metrics::serve(address).await?),
            None => None,
        };
        Ok(Self { csv: csv.map(Csv::create).transpose()?.map(Mutex::new), metrics })
    }

    pub fn metrics_address(&self) -> Option<SocketAddr> {
        self.metrics.as_ref().map(|metrics| metrics.address)
    }

    /// Why the CSV file is not whole, if it is not.
    pub fn ensure_written(&self) -> Result<(), BadInput> {
        self.csv.as_ref().map_or(Ok(()), |csv| csv.lock().ensure_written())
    }

    /// A measured second, and its counts.
    pub(crate) fn add_second(&self, second: &Second, names: &[String], counts: &Counts) {
        self.csv.iter().for_each(|csv| csv.lock().add(second, names, counts));
    }

    /// All that has happened so far, and what holds now.
    pub(crate) fn show_totals(&self, names: &[String], counts: &Counts, sessions: usize, server: Option<Usage>) {
        self.metrics.iter().for_each(|metrics| metrics.show(names, counts, sessions, server));
    }
}
