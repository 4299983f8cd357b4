//! An independent reader takes the spans, and a server on the Python OpenTelemetry SDK puts its own under them.

use libtest_mimic::Trial;
use serde_json::Value;

use crate::background::{Background, wait_until};
use crate::support::Folder;
use crate::{python, real, trial};

const LOAD: &str = r#"load --tool repeat --arguments '{"text":"a"}' --sessions 2 --duration 1s --otlp-rate 10"#;
const HTTP: (&str, &str) = ("--url 'http://127.0.0.1:{port}/mcp'", "streamable-http {port}");
const STDIO: (&str, &str) = ("", "stdio");

pub fn trials() -> Vec<Trial> {
    vec![
        trial("trace load http".into(), || spans_nest(LOAD, HTTP, "2026-07-28")),
        trial("trace load stdio".into(), || spans_nest(LOAD, STDIO, "2025-11-25")),
        trial("trace check".into(), || spans_nest("check --only 'tools/*' --allow-tool repeat", HTTP, "2025-11-25")),
    ]
}

fn spans_nest(command: &str, (url, transport): (&str, &str), revision: &str) {
    let folder = Folder::new();
    let _collector = Background::start(&mut python("mcp-2.4.1", "servers/otlp_collector.py"), &folder, "spans");
    wait_until("the collector listens", || folder.read("spans.out").contains('\n'));
    let collector = folder.read("spans.out").trim().to_owned();
    let (program, script) = (real(".envs/mcp-2.4.1/bin/python"), real("servers/python_traced.py"));
    let server = format!("'{}' '{}' {collector} {transport}", program.display(), script.display());
    let report = folder.run(&format!("{command} --otlp {collector} --revision {revision} --json - {url} -- {server}"));
    let traces = report.json()["run"]["traces"].take();

    let lines = folder.read("spans.out");
    let spans: Vec<Value> = lines.lines().skip(1).map(|line| serde_json::from_str(line).unwrap()).collect();
    let (ours, theirs): (Vec<_>, Vec<_>) = spans.iter().partition(|span| span["service.name"] == "mcpgrill");
    assert_eq!((&traces["spans"], &traces["exported"]), (&ours.len().into(), &ours.len().into()), "{traces}");
    assert!(ours.iter().any(|span| span["trace"] == traces["slowest"][0]["id"]));
    let calls: Vec<_> = ours.iter().filter(|span| span["name"] == "tools/call repeat").collect();
    assert!(!calls.is_empty());
    for call in calls {
        let child = theirs.iter().find(|span| span["parent"] == call["id"]).expect("the server's span");
        for key in ["trace", "mcp.method.name", "mcp.protocol.version", "gen_ai.tool.name", "jsonrpc.request.id"] {
            assert_eq!(child[key], call[key], "{key}");
        }
    }
}
