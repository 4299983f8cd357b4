//! The run's figures in the text format of Prometheus, served over HTTP.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use mcpgrill_core::BadInput;
use mcpgrill_core::report::load::Usage;
use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use crate::wire::text::MOST_HEADERS;
use crate::{Counts, Micros};

const BUCKETS: &[f64] =
    &[0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0];
const LONGEST_REQUEST: usize = 16 * 1024;
const SCRAPE_TIMEOUT: Duration = Duration::from_secs(5);
const SCRAPES_AT_ONCE: usize = 16;

#[derive(Debug)]
pub(super) struct Metrics {
    pub address: SocketAddr,
    page: Arc<Mutex<String>>,
    _server: JoinSet<()>,
}

/// The rest of a sample's line, after the name of its family.
type Sample = String;

impl Metrics {
    pub async fn serve(address: SocketAddr) -> Result<Self, BadInput> {
        let unusable = |error| BadInput(format!("cannot serve metrics at {address}: {error}"));
        let listener = TcpListener::bind(address).await.map_err(unusable)?;
        let (address, page, mut server) = (listener.local_addr().map_err(unusable)?, Arc::default(), JoinSet::new());
        server.spawn(accept(listener, Arc::clone(&page)));
        Ok(Self { address, page, _server: server })
    }

    pub fn show(&self, names: &[String], counts: &Counts, sessions: usize, server: Option<Usage>) {
        let (mut calls, mut failures, mut times) = (Vec::new(), Vec::new(), Vec::new());
        for (name, operation) in names.iter().zip(&counts.operations) {
            let name = name.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
            let label = format!("operation=\"{name}\"");
            calls.push(format!("{{{label}}} {}", operation.calls));
            failures
                .extend(operation.failures.iter().map(|(kind, count)| format!("{{{label},kind=\"{kind}\"}} {count}")));
            times.extend(histogram(&label, &operation.latency));
        }
        let only = |value: u64| vec![format!(" {value}")];
        let of_server = |read: fn(Usage) -> f64| server.iter().map(|usage| format!(" {}", read(*usage))).collect();
        let handshakes = &counts.handshakes;
        let families: [(_, _, _, Vec<Sample>); _] = [
            ("calls_total", "counter", "Calls that have ended, failed ones included.", calls),
            ("call_failures_total", "counter", "Calls that failed, by kind.", failures),
            ("call_duration_seconds", "histogram", "From when a call was due until its answer.", times),
            ("sessions", "gauge", "Sessions that are open.", only(sessions as u64)),
            ("handshakes_total", "counter", "Attempts to open a session.", only(handshakes.attempts)),
            ("handshake_failures_total", "counter", "Those that failed.", only(handshakes.failures.values().sum())),
            ("server_cpu_cores", "gauge", "The cores that the server uses.", of_server(|it| it.cpu_percent / 100.0)),
            ("server_memory_bytes", "gauge", "The server's resident memory.", of_server(|it| it.memory_bytes as f64)),
            ("server_open_files", "gauge", "The server's open files.", of_server(|it| it.open_files as f64)),
        ];
        let mut page = String::new();
        for (name, kind, help, samples) in families {
            page += &format!("# HELP mcpgrill_{name} {help}\n# TYPE mcpgrill_{name} {kind}\n");
            page.extend(samples.iter().map(|sample| format!("mcpgrill_{name}{sample}\n")));
        }
        *self.page.lock() = page;
    }
}

fn histogram(label: &str, latency: &Micros) -> Vec<Sample> {
    let times: Vec<_> = latency.buckets().map(|(micros, count)| (micros as f64 / 1e6, count)).collect();
    let within = |limit: f64| times.iter().take_while(|(time, _)| *time <= limit).map(|(_, count)| count).sum::<u64>();
    let (count, sum) = (within(f64::INFINITY), times.iter().map(|(time, count)| time * *count as f64).sum::<f64>());
    let buckets = BUCKETS.iter().map(|limit| format!("_bucket{{{label},le=\"{limit}\"}} {}", within(*limit)));
    let totals = [
        format!("_bucket{{{label},le=\"+Inf\"}} {count}"),
        format!("_sum{{{label}}} {sum}"),
        format!("_count{{{label}}} {count}"),
    ];
    buckets.chain(totals).collect()
}

async fn accept(listener: TcpListener, page: Arc<Mutex<String>>) {
    let mut scrapes = JoinSet::new();
    loop {
        if scrapes.len() >= SCRAPES_AT_ONCE {
            scrapes.join_next().await;
        }
        match listener.accept().await {
            Ok((stream, _)) => {
                _ = scrapes.spawn(tokio::time::timeout(SCRAPE_TIMEOUT, answer(stream, Arc::clone(&page))))
            }
            // The load may have taken every open file for now.
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}

async fn answer(mut stream: TcpStream, page: Arc<Mutex<String>>) -> io::Result<()> {
    let mut request = Vec::new();
    while is_partial(&request)? {
        if stream.read_buf(&mut request).await? == 0 || request.len() > LONGEST_REQUEST {
            return Ok(());
        }
    }
    let (status, body) = match request.strip_prefix(b"GET /metrics") {
        Some([b' ' | b'?', ..]) => ("200 OK", page.lock().clone()),
        _ => ("404 Not Found", "The metrics are at /metrics.\n".to_owned()),
    };
    let headers = "content-type: text/plain; version=0.0.4; charset=utf-8\r\nconnection: close";
    let response = format!("HTTP/1.1 {status}\r\n{headers}\r\ncontent-length: {}\r\n\r\n{body}", body.len());
    stream.write_all(response.as_bytes()).await
}

fn is_partial(request: &[u8]) -> io::Result<bool> {
    let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
    Ok(httparse::Request::new(&mut headers).parse(request).map_err(io::Error::other)?.is_partial())
}
