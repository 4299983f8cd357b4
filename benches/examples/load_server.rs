//! The cheapest MCP server that load generators can be compared on. The tool `echo` returns its `text`, and
//! `order` an order with that id.
//!
//! `load_server PORT [json|sse|slow-sse|stall]`. `GET /calls` gives its own count of tool calls.

use std::io;
use std::io::Write;
use std::net::Ipv4Addr;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};

const SLOW_ANSWER: Duration = Duration::from_millis(200);
const STALL: Duration = Duration::from_secs(1);
const CALLS_BEFORE_STALL: u64 = 2000;
const STREAM_HEAD: &[u8] = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n";

static CALLS: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Json,
    Sse,
    /// The head of the stream comes at once, and the answer later.
    SlowSse,
    /// The whole server stops once.
    Stall,
}

#[derive(Deserialize)]
struct Request<'a> {
    id: Option<&'a RawValue>,
    method: &'a str,
    #[serde(default, borrow)]
    params: Params<'a>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Params<'a> {
    protocol_version: Option<&'a str>,
    name: Option<&'a str>,
    #[serde(borrow)]
    arguments: Option<Arguments<'a>>,
}

#[derive(Deserialize)]
struct Arguments<'a> {
    #[serde(borrow)]
    text: &'a RawValue,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> io::Result<()> {
    let usage = || io::Error::other("usage: load_server PORT [json|sse|slow-sse|stall]");
    let mut words = std::env::args().skip(1);
    let port = words.next().and_then(|port| port.parse().ok()).ok_or_else(usage)?;
    let mode = match words.next().as_deref() {
        None | Some("json") => Mode::Json,
        Some("sse") => Mode::Sse,
        Some("slow-sse") => Mode::SlowSse,
        Some("stall") => Mode::Stall,
        Some(_) => return Err(usage()),
    };
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseaddr(true)?;
    socket.bind((Ipv4Addr::LOCALHOST, port).into())?;
    let listener = socket.listen(1024)?;
    loop {
        tokio::spawn(serve(listener.accept().await?.0, mode));
    }
}

async fn serve(mut stream: TcpStream, mode: Mode) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let (mut input, mut output) = (Vec::with_capacity(1024), Vec::new());
    while stream.read_buf(&mut input).await? > 0 {
        let Some((method, body)) = whole_request(&input)? else { continue };
        match (method, serde_json::from_slice::<Request>(body)) {
            ("GET", _) => write_body(&mut output, &CALLS.load(Relaxed).to_string())?,
            (_, Ok(request @ Request { id: Some(id), .. })) => {
                let answer = format!(r#"{{"jsonrpc":"2.0","id":{id},{}}}"#, outcome(&request, mode));
                if request.method != "tools/call" || matches!(mode, Mode::Json | Mode::Stall) {
                    write_body(&mut output, &answer)?;
                } else {
                    if mode == Mode::SlowSse {
                        stream.write_all(STREAM_HEAD).await?;
                        tokio::time::sleep(SLOW_ANSWER).await;
                    } else {
                        output.extend_from_slice(STREAM_HEAD);
                    }
                    let event = format!("event: message\ndata: {answer}\n\n");
                    write!(output, "{:x}\r\n{event}\r\n0\r\n\r\n", event.len())?;
                }
            }
            _ => output.extend_from_slice(b"HTTP/1.1 202 Accepted\r\ncontent-length: 0\r\n\r\n"),
        }
        stream.write_all(&output).await?;
        input.clear();
        output.clear();
    }
    Ok(())
}

/// The method and the body, once all of it has arrived.
fn whole_request(input: &[u8]) -> io::Result<Option<(&str, &[u8])>> {
    let mut headers = [httparse::EMPTY_HEADER; 16];
    let mut head = httparse::Request::new(&mut headers);
    let httparse::Status::Complete(start) = head.parse(input).map_err(io::Error::other)? else { return Ok(None) };
    let length = head.headers.iter().find(|header| header.name.eq_ignore_ascii_case("content-length"));
    let length = length.and_then(|header| str::from_utf8(header.value).ok()?.parse().ok()).unwrap_or(0);
    Ok(head.method.zip(input[start..].get(..length)))
}

/// The `result` or `error` member of the answer.
fn outcome(request: &Request, mode: Mode) -> String {
    let result = match (request.method, &request.params.arguments) {
        ("tools/call", Some(Arguments { text })) => {
            if CALLS.fetch_add(1, Relaxed) == CALLS_BEFORE_STALL && mode == Mode::Stall {
                std::thread::sleep(STALL);
            }
            let content = format_args!(r#""content":[{{"type":"text","text":{text}}}]"#);
            return match request.params.name {
                Some("order") => format!(r#""result":{{{content},"structuredContent":{{"id":{text},"quantity":2}}}}"#),
                _ => format!(r#""result":{{{content}}}"#),
            };
        }
        ("initialize", _) => json!({
            "protocolVersion": request.params.protocol_version,
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "load_server", "version": "1"},
        }),
        ("tools/list", _) => json!({"tools": (["echo", "order"].map(|name| json!({
            "name": name,
            "inputSchema": {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]},
            "annotations": {"readOnlyHint": true, "openWorldHint": false},
        })))}),
        _ => return r#""error":{"code":-32601,"message":"Method not found"}"#.to_owned(),
    };
    format!(r#""result":{result}"#)
}

fn write_body(output: &mut Vec<u8>, body: &str) -> io::Result<()> {
    let length = body.len();
    write!(output, "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\nmcp-session-id: 1\r\n")?;
    write!(output, "content-length: {length}\r\n\r\n{body}")
}
