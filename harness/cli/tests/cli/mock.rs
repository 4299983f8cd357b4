//! A small correct server over HTTP, whose tools and answers a test chooses.

use serde_json::{Value, json};
use tokio::runtime::Runtime;
use wiremock::matchers::any;
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

pub struct Shop {
    server: MockServer,
    runtime: Runtime,
}

impl Shop {
    /// It agrees to any handshake revision. `on_call` is given each `tools/call` message that names one of `tools`.
    pub fn start(tools: Vec<Value>, on_call: impl Fn(&Value) -> ResponseTemplate + Send + Sync + 'static) -> Self {
        Self::behind(|_| None, tools, on_call)
    }

    /// As [`Self::start`], but `gate` sees each request first, and may answer it.
    pub fn behind(
        gate: impl Fn(&Request) -> Option<ResponseTemplate> + Send + Sync + 'static,
        tools: Vec<Value>,
        on_call: impl Fn(&Value) -> ResponseTemplate + Send + Sync + 'static,
    ) -> Self {
        let respond = move |request: &Request| {
            if let Some(response) = gate(request) {
                return response;
            }
            let Ok(message) = request.body_json::<Value>() else { return ResponseTemplate::new(405) };
            let (params, info) = (&message["params"], json!({"name": "shop", "version": "1"}));
            let (member, value) = match message["method"].as_str() {
                _ if message.get("id").is_none() => return ResponseTemplate::new(202),
                Some("tools/call") if tools.iter().any(|tool| tool["name"] == params["name"]) => {
                    return on_call(&message);
                }
                Some("initialize") => (
                    "result",
                    json!({"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}, "logging": {}}, "serverInfo": info}),
                ),
                Some("ping") => ("result", json!({})),
                Some("tools/list") => ("result", json!({"tools": tools})),
                _ => ("error", json!({"code": -32601, "message": "Method not found"})),
            };
            ResponseTemplate::new(200).set_body_json(json!({"jsonrpc": "2.0", "id": message["id"], member: value}))
        };
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let server = runtime.block_on(MockServer::builder().start());
        runtime.block_on(Mock::given(any()).respond_with(respond).mount(&server));
        Self { server, runtime }
    }

    pub fn url(&self) -> String {
        format!("{}/mcp", self.server.uri())
    }

    pub fn requests(&self) -> Vec<Request> {
        self.runtime.block_on(self.server.received_requests()).unwrap()
    }

    /// The params of each `tools/call` so far.
    pub fn calls(&self) -> Vec<Value> {
        let messages = self.requests().into_iter().filter_map(|request| request.body_json::<Value>().ok());
        messages.filter(|message| message["method"] == "tools/call").map(|mut call| call["params"].take()).collect()
    }
}

/// A read-only, closed-world tool whose `properties` are all required.
pub fn tool(name: &str, properties: Value) -> Value {
    let required = Vec::from_iter(properties.as_object().unwrap().keys());
    json!({
        "name": name,
        "inputSchema": {"type": "object", "properties": properties, "required": required},
        "annotations": {"readOnlyHint": true, "openWorldHint": false},
    })
}

pub fn response(request: &Value, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": request["id"], "result": result})
}

pub fn done(request: &Value) -> ResponseTemplate {
    ResponseTemplate::new(200).set_body_json(response(request, json!({"content": [{"type": "text", "text": "done"}]})))
}
