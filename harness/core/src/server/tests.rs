//! Servers that never stop, never finish or point elsewhere. Each must end in an error that names the cause.

use std::io::{ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use mcpgrill_protocol::Revision;

use crate::server::Server;
use crate::session::SessionOptions;
use crate::target::Target;

const JSON: &str = "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\n";
const EVENTS: &str = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n";
const TOO_LARGE: &str = "outgrew the limit of 1 MiB";
const TOO_MUCH: &str = "more than the 4 MiB that are kept";
/// For a server whose limit of size is met long before this, however busy the machine.
const PATIENT: Duration = Duration::from_secs(60);

/// Why no session opens with the target that `file` describes.
async fn obstacle(file: &str, timeout: Duration) -> String {
    let mut target = Target::from_toml(file, "the test").unwrap();
    (target.limits.max_message_mib, target.limits.timeout) = (1, timeout);
    match Server::start(Arc::new(target)).await {
        Ok(server) => server.open(&SessionOptions::new(Revision::NEWEST_HANDSHAKE)).await.unwrap_err().to_string(),
        Err(cause) => cause.0,
    }
}

/// The target file of a server that hands each connection to `serve`, saying whether it began with a GET.
fn mock(serve: impl Fn(&mut TcpStream, bool) -> std::io::Result<()> + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let file = format!("url = 'http://{}/mcp'", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut connection in listener.incoming().flatten() {
            let mut request = [0; 4096];
            // An error is the client hanging up.
            let _ = connection.read(&mut request).and_then(|_| serve(&mut connection, request.starts_with(b"GET")));
            let _ = std::io::copy(&mut connection, &mut std::io::sink());
        }
    });
    file
}

/// A server that writes `start`, and then `rest` again and again.
fn endless(start: String, rest: String, pause: Duration) -> String {
    mock(move |connection, _| {
        connection.write_all(start.as_bytes())?;
        loop {
            connection.write_all(rest.as_bytes())?;
            thread::sleep(pause);
        }
    })
}

#[track_caller]
fn assert_names(obstacle: &str, cause: &str) {
    assert!(obstacle.contains(cause), "no `{cause}` in: {obstacle}");
}

#[tokio::test]
async fn endless_bodies_events_and_floods_meet_a_limit() {
    let cases = [
        (format!("{JSON}\r\n["), "0,", TOO_LARGE),
        (format!("{EVENTS}\r\ndata: "), "x", TOO_LARGE),
        (format!("{EVENTS}\r\n"), "data: and one more line\n", TOO_LARGE),
        (format!("{EVENTS}\r\n"), ": still thinking about it\n\n", TOO_LARGE),
        (format!("{EVENTS}\r\n"), "data: {\"method\":\"notifications/message\"}\n\n", TOO_MUCH),
        (JSON.to_owned(), "x-more: headers\r\n", "too large"),
    ];
    for (start, rest, cause) in cases {
        assert_names(&obstacle(&endless(start, rest.repeat(4096), Duration::ZERO), PATIENT).await, cause);
    }
}

#[tokio::test]
async fn a_drip_does_not_extend_the_time_out() {
    for (start, rest) in
        [(format!("{JSON}x-slow: "), "x"), (format!("{JSON}\r\n"), " "), (format!("{EVENTS}\r\n"), ":\n")]
    {
        let file = endless(start, rest.to_owned(), Duration::from_millis(5));
        assert_names(&obstacle(&file, Duration::from_millis(100)).await, "no answer within 100ms");
    }
}

#[tokio::test]
async fn a_compressed_body_is_not_read() {
    let file = endless(format!("{JSON}content-encoding: gzip\r\n\r\n"), "\u{1f}".repeat(4096), Duration::ZERO);
    assert_names(&obstacle(&file, PATIENT).await, "the body is compressed");
}

#[tokio::test]
async fn another_origin_is_never_called() {
    let other = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp", other.local_addr().unwrap());
    let redirect = format!("HTTP/1.1 307 Moved\r\nlocation: {url}\r\ncontent-length: 0\r\n\r\n");
    let redirecting = mock(move |connection, _| connection.write_all(redirect.as_bytes()));
    let announcing = mock(move |connection, is_get| match is_get {
        true => write!(connection, "{EVENTS}\r\nevent: endpoint\ndata: {url}\n\n"),
        false => write!(connection, "HTTP/1.1 405 No\r\ncontent-length: 0\r\n\r\n"),
    });

    assert_names(&obstacle(&redirecting, PATIENT).await, "redirects (HTTP 307)");
    assert_names(&obstacle(&announcing, PATIENT).await, "not on the target's origin");
    other.set_nonblocking(true).unwrap();
    assert_eq!(other.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[cfg(unix)]
#[tokio::test]
async fn an_endless_line_and_a_flood_of_lines_meet_a_limit() {
    for (command, cause) in [("['cat', '/dev/zero']", TOO_LARGE), ("['yes']", TOO_MUCH)] {
        assert_names(&obstacle(&format!("command = {command}"), PATIENT).await, cause);
    }
}
