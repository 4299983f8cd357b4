//! Every transport and revision, and counts that agree with the server's own.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs::default_provider;
use wiremock::ResponseTemplate;

use super::mock::{Scripted, answer, text};
use super::{BRIEFLY, load_reference, number};
use crate::support::{Folder, statuses};

#[test]
fn each_transport_carries_the_oldest_and_the_newest_revision() {
    let cells = [
        ("stdio", "2024-11-05"),
        ("stdio", "2026-07-28"),
        ("sse", "2024-11-05"),
        ("http", "2025-03-26"),
        ("http", "2025-11-25"),
        ("http", "2026-07-28"),
    ];
    for (transport, revision) in cells {
        let ran = load_reference(transport, None, "", &format!("{BRIEFLY} --revision {revision}")).exits(0);
        let report = ran.json();
        assert_eq!((&report["transport"], &report["revisions"]), (&json!(transport), &json!([revision])));
        assert!(number(&report, "/calls") > 3 && number(&report, "/failed") == 0, "{report:#}");
        assert_eq!(number(&report, "/sessions"), 3);
        assert_eq!(
            number(&report, "/handshakes/attempts"),
            number(&report, &format!("/handshakes/revisions/{revision}"))
        );
        assert!(number(&report, "/series/0/server/memory_bytes") > 0);
        for id in ["load/calls-succeed", "load/sessions-open", "load/answers-match-calls", "load/answers-valid"] {
            assert_eq!(statuses(&report, id), ["pass"], "{id}");
        }
        assert_eq!(statuses(&report, "load/server-survives"), ["pass"]);
    }
}

#[test]
fn the_counts_are_the_servers_own_and_every_session_is_closed() {
    let server = Scripted::start(|call| text(call, "hi"));
    let report =
        server.load("--duration 1s --warm-up 300ms --sessions 5 --threads 2 --calls-per-session 4").exits(0).json();
    assert!(number(&report, "/unmeasured_calls") > 0 && number(&report, "/handshakes/attempts") > 5);
    assert_eq!(number(&report, "/calls") + number(&report, "/unmeasured_calls"), server.count("tools/call"));
    assert_eq!(server.count("DELETE"), server.count("initialize"));
    assert_eq!(number(&report, "/sessions"), 5);
}

#[test]
fn failures_are_counted_by_kind() {
    type OnCall = fn(&Value) -> ResponseTemplate;
    let kinds: [(&str, OnCall); 9] = [
        ("http-503", |_| ResponseTemplate::new(503)),
        ("http-307", |_| ResponseTemplate::new(307).insert_header("location", "/elsewhere")),
        ("rate-limited", |_| ResponseTemplate::new(429)),
        ("jsonrpc-32603", |call| answer(call, "error", json!({"code": -32603, "message": "boom"}))),
        ("is-error", |call| answer(call, "result", json!({"content": [], "isError": true}))),
        ("malformed", |_| ResponseTemplate::new(200).set_body_raw(b"\xff", "application/json")),
        ("no-answer", |_| ResponseTemplate::new(200).set_body_raw(": nothing\n\n", "text/event-stream")),
        ("wrong-id", |_| text(&json!({"id": "other"}), "hi")),
        ("too-large", |call| text(call, &"x".repeat(1 << 20))),
    ];
    let next = std::sync::atomic::AtomicUsize::new(0);
    let server = Scripted::start(move |call| {
        kinds[next.fetch_add(1, std::sync::atomic::Ordering::Relaxed) % kinds.len()].1(call)
    });
    let report = server.load("--duration 1s --sessions 9 --max-message-mib 1").exits(1).json();
    let seen: Vec<_> = report["load"]["failures"].as_object().unwrap().keys().collect();
    assert!(
        seen.len() == kinds.len() && kinds.iter().all(|(kind, _)| seen.iter().any(|seen| seen == kind)),
        "{seen:?}"
    );
    assert_eq!(number(&report, "/failed"), server.count("tools/call"));
    assert!(server.requests().iter().all(|request| request.url.path() == "/mcp"));
}

#[test]
fn a_call_that_is_never_answered_times_out() {
    let server = Scripted::start(|call| text(call, "late").set_delay(Duration::from_secs(60)));
    let report = server.load("--duration 200ms --sessions 2 --timeout 2s").exits(1).json();
    assert_eq!(report["load"]["failures"], json!({"timeout": 2}));
}

#[test]
fn a_forgotten_session_is_opened_again() {
    let server = Scripted::start(|_| ResponseTemplate::new(404));
    let report = server.load("--duration 1s --sessions 1 --think 50ms").exits(1).json();
    assert!(number(&report, "/handshakes/attempts") >= number(&report, "/failures/http-404").max(2));
}

#[test]
fn a_ping_within_a_call_is_answered() {
    let server = Scripted::start(|call| {
        let ping = json!({"jsonrpc": "2.0", "id": "are-you-there", "method": "ping"});
        let done = json!({"jsonrpc": "2.0", "id": call["id"], "result": {"content": []}});
        ResponseTemplate::new(200).set_body_raw(format!("data: {ping}\n\ndata: {done}\n\n"), "text/event-stream")
    });
    let report = server.load("--duration 300ms --sessions 1").json();
    let pong = json!({"jsonrpc": "2.0", "id": "are-you-there", "result": {}});
    let pongs =
        server.requests().iter().filter(|request| request.body_json().is_ok_and(|body: Value| body == pong)).count();
    assert_eq!((pongs as u64, number(&report, "/failed")), (number(&report, "/calls"), 0));
}

#[test]
fn a_result_of_20_mb_is_ordinary() {
    let result = json!({"content": [{"type": "text", "text": "x".repeat(20_000_000)}]}).to_string();
    let server = Scripted::start(move |call| {
        let body = format!(r#"{{"jsonrpc":"2.0","id":{},"result":{result}}}"#, call["id"]);
        ResponseTemplate::new(200).set_body_raw(body, "application/json")
    });
    let report = server.load("--duration 100ms --sessions 6 --timeout 60s").exits(0).json();
    assert!(number(&report, "/calls") >= 6 && number(&report, "/failed") == 0);
    assert!(report["load"]["operations"][0]["result_tokens"].as_f64().unwrap() > 5e6);
}

#[cfg(target_os = "linux")]
#[test]
fn tls_carries_http2_where_it_is_offered() {
    let (server, folder) = (Scripted::start(|call| text(call, "hi")), Folder::new());
    let rcgen::CertifiedKey { cert, signing_key } =
        rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = signing_key.serialize_der().try_into().unwrap();
    let builder =
        ServerConfig::builder_with_provider(Arc::new(default_provider())).with_safe_default_protocol_versions();
    let mut config = builder.unwrap().with_no_client_auth().with_single_cert(vec![cert.der().clone()], key).unwrap();
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    let listener = server.runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("https://{}/mcp", listener.local_addr().unwrap());
    server.runtime.spawn(end_tls(listener, TlsAcceptor::from(Arc::new(config)), server.address()));

    let mut calls = 0;
    for (flag, protocol) in [("", "HTTP/2"), ("--http1", "HTTP/1.1")] {
        let line = format!("load --url {url} --revision 2025-06-18 --tool echo --json - {BRIEFLY} {flag}");
        let mut command = folder.write("roots.pem", cert.pem()).command(&line);
        let output = command.env("SSL_CERT_FILE", folder.path("roots.pem")).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!((&report["load"]["protocol"], number(&report, "/failed")), (&json!(protocol), 0));
        calls += number(&report, "/calls");
    }
    assert_eq!(calls, server.count("tools/call"));
}

/// The server behind it tells HTTP/2 from HTTP/1.1 by the first bytes.
#[cfg(target_os = "linux")]
async fn end_tls(listener: TcpListener, acceptor: TlsAcceptor, behind: std::net::SocketAddr) {
    while let Ok((client, _)) = listener.accept().await {
        let accepting = acceptor.accept(client);
        tokio::spawn(async move {
            tokio::io::copy_bidirectional(&mut accepting.await?, &mut TcpStream::connect(behind).await?).await
        });
    }
}
