//! What a session does as a real client would: arriving, leaving, cookies, streams, tasks and lost connections.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use serde_json::{Value, json};
use wiremock::{Request, ResponseTemplate};

use super::mock::{Scripted, events, greeting, text};
use super::{BRIEFLY, load_reference, number};
use crate::support::run;

#[test]
fn sessions_arrive_at_a_rate_and_the_abandoned_are_deleted_last() {
    let server = Scripted::start(|call| text(call, "hi"));
    let report = server.load("--arrivals 20 --calls-per-session 2 --abandon 50% --duration 1s").exits(0).json();
    let (arrived, abandoned) = (number(&report, "/handshakes/attempts"), number(&report, "/handshakes/abandoned"));
    assert!((15..=30).contains(&arrived) && (3..=arrived / 2).contains(&abandoned), "{report:#}");
    assert_eq!(server.count("DELETE"), server.count("initialize"));
    assert!(server.requests().iter().rev().take(abandoned as usize).all(|request| request.method == "DELETE"));
    let report = server.load("--arrivals 20 --duration 300ms").json();
    assert_eq!(report["load"]["handshakes"].get("abandoned"), None);
}

#[test]
fn each_session_returns_its_own_cookie_and_each_call_has_its_own_progress_token() {
    let opened = AtomicUsize::new(0);
    let sticky = move |_: &_, message: &Value| {
        let session = (message["method"] == "initialize").then(|| opened.fetch_add(1, Relaxed).to_string())?;
        Some(greeting(message, &session).insert_header("set-cookie", format!("route={session}; Path=/")))
    };
    let server = Scripted::intercepting(sticky, |call| text(call, "hi"));
    server.load(&format!("{BRIEFLY} --think 50ms --progress")).exits(0);
    let calls = server.calls();
    for (Request { headers, .. }, _) in &calls {
        assert_eq!(headers["cookie"], format!("route={}", headers["mcp-session-id"].to_str().unwrap()));
    }
    let tokens: BTreeSet<_> =
        calls.iter().filter_map(|(_, call)| call["params"]["_meta"]["progressToken"].as_u64()).collect();
    assert!(calls.len() > 3 && tokens.len() == calls.len());
}

#[test]
fn sessions_that_think_do_not_begin_in_step() {
    let server = Scripted::start(|call| text(call, "hi"));
    let calls = number(&server.load("--sessions 40 --think 8s --duration 1s").exits(0).json(), "/calls");
    assert!((2..15).contains(&calls), "{calls}");
}

#[test]
fn a_stream_that_ends_before_its_answer_is_resumed_and_the_call_is_not_repeated() {
    let rest = |request: &Request, _: &_| {
        let id = request.headers.get("last-event-id")?.to_str().ok()?;
        Some(events(format!("data: {{\"jsonrpc\":\"2.0\",\"id\":{id},\"result\":{{\"content\":[]}}}}\n\n")))
    };
    let server = Scripted::intercepting(rest, |call| events(format!("id: {}\nretry: 50\ndata:\n\n", call["id"])));
    let report = server.load(BRIEFLY).exits(0).json();
    assert_eq!((number(&report, "/failed"), number(&report, "/calls")), (0, server.count("tools/call")));
    assert!(report["load"]["latency_ms"]["p50"].as_f64().unwrap() >= 50.0);
}

#[test]
fn an_idle_stream_that_is_closed_is_opened_again_where_it_ended() {
    let brief =
        |request: &Request, _: &_| (request.method == "GET").then(|| events("id: 7\nretry: 50\ndata:\n\n".into()));
    let server = Scripted::intercepting(brief, |call| text(call, "hi"));
    let report = server.load(&format!("{BRIEFLY} --think 100ms --idle-streams")).exits(0).json();
    assert!(number(&report, "/handshakes/streams") == 3 && number(&report, "/handshakes/streams_closed") > 3);
    assert!(server.requests().iter().any(|request| request.headers.get("last-event-id").is_some_and(|id| id == "7")));
}

#[test]
fn a_batch_of_notifications_is_no_answer_and_no_failure() {
    let server = Scripted::start(|call| {
        let log = json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": {}});
        let done = json!({"jsonrpc": "2.0", "id": call["id"], "result": {"content": []}});
        events(format!("data: [{log},{log}]\n\ndata: {done}\n\n"))
    });
    assert_eq!(number(&server.load("--sessions 1 --duration 300ms").json(), "/failed"), 0);
}

#[test]
fn a_task_is_polled_until_its_result() {
    let mix =
        "[load]\nmix = [{ tool = 'audit_order', arguments = { id = 'ORD-00000001', delay_ms = 50 }, task = true }]";
    let report =
        load_reference("http", None, mix, "--revision 2025-11-25 --sessions 2 --duration 300ms").exits(0).json();
    assert!(number(&report, "/calls") >= 2 && number(&report, "/failed") == 0, "{report:#}");
    load_reference("http", None, mix, "--revision 2025-06-18").exits(2).says("only in 2025-11-25");
}

#[test]
fn a_restart_is_reported_with_its_lost_calls_and_its_time_to_recover() {
    let (first_call, lives) = (Arc::new(OnceLock::<Instant>::new()), 500..1100);
    let restarts = move |request: &Request, message: &Value| {
        let since =
            if message["method"] == "tools/call" { first_call.get_or_init(Instant::now) } else { first_call.get()? };
        let age = since.elapsed().as_millis();
        match request.headers.get("mcp-session-id") {
            _ if lives.contains(&age) => Some(ResponseTemplate::new(502)),
            _ if age < lives.start => None,
            None => Some(greeting(message, "session-2")),
            Some(session) => (session == "session-1").then(|| ResponseTemplate::new(404)),
        }
    };
    let server = Scripted::intercepting(restarts, |call| text(call, "hi"));
    let report = server.load("--sessions 3 --rate 30 --duration 3s").exits(0).says("Fell short").json();
    assert_eq!(
        (number(&report, "/outages/0/calls_lost"), number(&report, "/failures/http-404")),
        (number(&report, "/failed"), 3)
    );
    assert!((0.3..2.0).contains(&report["load"]["outages"][0]["recovery_seconds"].as_f64().unwrap()), "{report:#}");
}

/// Serves one connection. It reads the second tool call of all and hangs up, and closes quietly after the third.
fn drop_the_second_call(stream: TcpStream, calls: &Mutex<Vec<String>>) -> Option<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let head: Vec<_> = stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let mut body = vec![0; head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok())?];
        stream.read_exact(&mut body).ok()?;
        let message: Value = serde_json::from_slice(&body).ok()?;
        let mut calls = calls.lock().unwrap();
        let count = (message["method"] == "tools/call").then(|| {
            calls.push(message["params"].to_string());
            calls.len()
        });
        let result = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {}, "content": []});
        let answer = json!({"jsonrpc": "2.0", "id": message["id"], "result": result}).to_string();
        let head = format!("HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: {}", answer.len());
        (count != Some(2)).then(|| stream.get_mut().write_all(format!("{head}\r\n\r\n{answer}").as_bytes()))?.ok()?;
        (count != Some(3)).then_some(())?;
    }
}

#[test]
fn a_call_that_may_have_been_read_is_not_sent_again_and_a_closed_connection_costs_none() {
    let (listener, calls) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(Mutex::new(Vec::new())));
    let (address, seen) = (listener.local_addr().unwrap(), Arc::clone(&calls));
    std::thread::spawn(move || {
        for (stream, calls) in listener.incoming().flatten().zip(std::iter::repeat(seen)) {
            std::thread::spawn(move || drop_the_second_call(stream, &calls));
        }
    });
    let aim = format!("load --url http://{address}/mcp --revision 2025-06-18 --tool order --json -");
    let report =
        run(&format!(r#"{aim} --arguments '{{"a":"{{unique}}"}}' --sessions 1 --think 600ms --duration 3s"#)).json();
    let calls = calls.lock().unwrap();
    assert!(calls.len() > 3 && BTreeSet::from_iter(calls.iter()).len() == calls.len(), "{calls:?}");
    assert_eq!(report["load"]["failures"], json!({"connection": 1}));
}
