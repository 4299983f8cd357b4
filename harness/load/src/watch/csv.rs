//! One row for each measured second and operation, written as the second ends.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use mcpgrill_core::BadInput;
use mcpgrill_core::report::load::{Latency, Second};
use mcpgrill_protocol::text::printable;

use crate::{Counts, OperationCounts};

const HEADER: &str = "unix_time,second,length_seconds,operation,calls,failed,p50_ms,p90_ms,p95_ms,p99_ms,max_ms,\
    sessions,server_cpu_percent,server_memory_bytes,server_open_files\n";

#[derive(Debug)]
pub(super) struct Csv {
    path: PathBuf,
    /// Nothing more is written after an error, which waits for the end so that the run is not lost too.
    file: io::Result<File>,
    seconds: u64,
}

impl Csv {
    pub fn create(path: &Path) -> Result<Self, BadInput> {
        let mut csv = Self { path: path.to_owned(), file: File::create(path), seconds: 0 };
        csv.write(HEADER);
        csv.ensure_written().map(|()| csv)
    }

    pub fn ensure_written(&self) -> Result<(), BadInput> {
        self.file.as_ref().map(drop).map_err(|error| BadInput(format!("cannot write {}: {error}", self.path.display())))
    }

    /// What was not measured stays empty.
    pub fn add(&mut self, second: &Second, names: &[String], counts: &Counts) {
        self.seconds += 1;
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
        let start = format!("{now:.3},{},{}", self.seconds, second.length());
        let server =
            second.server.map(|usage| format!("{},{},{}", usage.cpu_percent, usage.memory_bytes, usage.open_files));
        let (end, idle) =
            (format!("{},{}", second.sessions, server.as_deref().unwrap_or(",,")), OperationCounts::default());
        let row = |(index, name): (usize, &String)| {
            let OperationCounts { calls, failed, latency, .. } = counts.operations.get(index).unwrap_or(&idle);
            let Latency { p50, p90, p95, p99, max, .. } = latency.summary();
            let times = if *calls > 0 { format!("{p50},{p90},{p95},{p99},{max}") } else { ",,,,".to_owned() };
            format!("{start},{},{calls},{failed},{times},{end}\n", cell(name))
        };
        self.write(&names.iter().enumerate().map(row).collect::<String>());
    }

    fn write(&mut self, text: &str) {
        if let Ok(Err(error)) = self.file.as_mut().map(|file| file.write_all(text.as_bytes())) {
            self.file = Err(error);
        }
    }
}

/// A spreadsheet would take some first characters for the start of a formula.
fn cell(text: &str) -> String {
    let text = printable(text);
    let text = if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text };
    if text.contains([',', '"', '\n', '\r']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_stays_text() {
        assert_eq!(["get", "=1+1", "a,\"b\""].map(super::cell), ["get", "'=1+1", r#""a,""b""""#]);
    }
}
