//! A server that answers tool calls as a test says, and remembers every request.

use serde_json::{Value, json};
use tokio::runtime::Runtime;
use wiremock::matchers::any;
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

use crate::support::{Ran, run};

pub struct Scripted {
    server: MockServer,
    pub runtime: Runtime,
}

impl Scripted {
    /// `on_call` is given each `tools/call` message.
    pub fn start(on_call: impl Fn(&Value) -> ResponseTemplate + Send + Sync + 'static) -> Self {
        Self::intercepting(|_, _| None, on_call)
    }

    /// `first` sees each request with its message, and may answer in the server's place.
    pub fn intercepting(
        first: impl Fn(&Request, &Value) -> Option<ResponseTemplate> + Send + Sync + 'static,
        on_call: impl Fn(&Value) -> ResponseTemplate + Send + Sync + 'static,
    ) -> Self {
        let respond = move |request: &Request| {
            let message: Value = request.body_json().unwrap_or_default();
            if let Some(response) = first(request, &message) {
                return response;
            }
            match message["method"].as_str() {
                Some("tools/call") => on_call(&message),
                Some("initialize") => greeting(&message, "session-1"),
                Some("ping") => answer(&message, "result", json!({})),
                _ => ResponseTemplate::new(202),
            }
        };
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let server = runtime.block_on(MockServer::builder().start());
        runtime.block_on(Mock::given(any()).respond_with(respond).mount(&server));
        Self { server, runtime }
    }

    pub fn address(&self) -> std::net::SocketAddr {
        *self.server.address()
    }

    /// The words of `load` that aim it at this server.
    pub fn aim(&self) -> String {
        format!("load --url {}/mcp --revision 2025-06-18 --tool echo", self.server.uri())
    }

    pub fn load(&self, flags: &str) -> Ran {
        run(&format!("{} --json - {flags}", self.aim()))
    }

    pub fn requests(&self) -> Vec<Request> {
        self.runtime.block_on(self.server.received_requests()).unwrap()
    }

    /// The requests that carried a tool call, each with its message.
    pub fn calls(&self) -> Vec<(Request, Value)> {
        let read = |request: Request| request.body_json().ok().map(|message: Value| (request, message));
        self.requests().into_iter().filter_map(read).filter(|(_, message)| message["method"] == "tools/call").collect()
    }

    /// How many requests had this JSON-RPC or HTTP method.
    pub fn count(&self, method: &str) -> u64 {
        let has_method = |request: &&Request| {
            request.method == method || request.body_json().is_ok_and(|message: Value| message["method"] == method)
        };
        self.requests().iter().filter(has_method).count() as u64
    }
}

pub fn answer(request: &Value, member: &str, value: Value) -> ResponseTemplate {
    ResponseTemplate::new(200).set_body_json(json!({"jsonrpc": "2.0", "id": request["id"], member: value}))
}

pub fn greeting(request: &Value, session: &str) -> ResponseTemplate {
    let greeting = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {}});
    answer(request, "result", greeting).insert_header("mcp-session-id", session)
}

pub fn events(text: String) -> ResponseTemplate {
    ResponseTemplate::new(200).set_body_raw(text, "text/event-stream")
}

pub fn text(request: &Value, text: &str) -> ResponseTemplate {
    answer(request, "result", json!({"content": [{"type": "text", "text": text}]}))
}
