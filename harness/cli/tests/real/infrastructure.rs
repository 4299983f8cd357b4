//! `load` beside what stands around a server in production: a real nginx in front, and a real Prometheus.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::Command;

use libtest_mimic::Trial;
use serde_json::Value;

use crate::background::{Background, wait_until};
use crate::support::{Folder, Running, statuses};
use crate::trial;

pub fn trials() -> Vec<Trial> {
    vec![
        trial("nginx loses sessions between replicas".into(), || assert_eq!(behind_nginx(""), (1, "fail".into()))),
        trial("nginx keeps them with a cookie".into(), || assert_eq!(behind_nginx("hash $route;"), (0, "pass".into()))),
        trial("prometheus scrapes a run".into(), prometheus_scrapes_a_run),
    ]
}

/// The exit code, and the verdict on the sessions, with two replicas that are balanced as `balancing` says.
fn behind_nginx(balancing: &str) -> (i32, String) {
    let (folder, address, replicas) = (Folder::new(), free_address(), [Running::start(&[]), Running::start(&[])]);
    let [first, second] = replicas.each_ref().map(|replica| replica.url.split('/').nth(2).unwrap());
    let configuration = format!(
        "map $cookie_route $route {{ '' $request_id; default $cookie_route; }}
        upstream replicas {{ {balancing} server {first}; server {second}; }}
        server {{
            listen {address};
            location / {{
                proxy_pass http://replicas; proxy_http_version 1.1; proxy_buffering off;
                proxy_set_header Host $http_host;
                add_header Set-Cookie 'route=$route; Path=/' always;
            }}
        }}"
    );
    let _nginx = Background::nginx(&folder, &configuration);
    wait_until("nginx listens", || TcpStream::connect(address).is_ok());
    let ran =
        folder.run(&format!("load --url http://{address}/mcp --revision 2025-11-25 --rate 100 --duration 3s --json -"));
    (ran.exit, statuses(&ran.json(), "load/sessions-stay-known").concat())
}

fn prometheus_scrapes_a_run() {
    let (folder, metrics, web) = (Folder::new(), free_address(), free_address());
    let job = format!("{{job_name: load, scrape_interval: 1s, static_configs: [{{targets: ['{metrics}']}}]}}");
    folder.write("prometheus.yml", format!("scrape_configs: [{job}]"));
    let _prometheus =
        Background::start(Command::new("prometheus").arg(format!("--web.listen-address={web}")), &folder, "prometheus");
    let mut load = folder.command(&format!("load --demo --rate 50 --duration 100s --metrics {metrics}"));
    let _load = Background::start(&mut load, &folder, "load");
    wait_until("Prometheus has the rate", || {
        query(web, "sum(rate(mcpgrill_calls_total[8s]))").is_some_and(|rate| (40.0..60.0).contains(&rate))
    });
    assert_eq!(query(web, "mcpgrill_sessions"), Some(12.0));
    let median = query(web, "histogram_quantile(0.5,sum(mcpgrill_call_duration_seconds_bucket)by(le))");
    assert!(median.is_some_and(|seconds| seconds > 0.0 && seconds <= 10.0), "{median:?}");
}

fn query(web: SocketAddr, expression: &str) -> Option<f64> {
    let (mut stream, mut response) = (TcpStream::connect(web).ok()?, String::new());
    write!(stream, "GET /api/v1/query?query={expression} HTTP/1.0\r\n\r\n").ok()?;
    stream.read_to_string(&mut response).ok()?;
    let answer: Value = serde_json::from_str(response.split_once("\r\n\r\n")?.1).ok()?;
    answer["data"]["result"][0]["value"][1].as_str()?.parse().ok()
}

fn free_address() -> SocketAddr {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
}
