//! A small server that is its own OAuth issuer, and whose answers a test may spoil.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use wiremock::matchers::any;
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

use crate::mock::tool;

pub const RESOURCE: &str = "/.well-known/oauth-protected-resource/mcp";
pub const METADATA: &str = "/id/.well-known/openid-configuration";
/// Every code, token and secret starts so.
pub const SECRET: &str = "s3cret";

/// A path, and a change to the answer there: an object with its `status`, `body` and `challenge`.
pub type Spoil = (&'static str, fn(&mut Value));

pub struct Issuer {
    pub url: String,
    pub state: Arc<Mutex<State>>,
    _server: MockServer,
    _runtime: Runtime,
}

#[derive(Default)]
pub struct State {
    /// Each token request's form, with its `authorization`.
    pub forms: Vec<HashMap<String, String>>,
    pub issued: Vec<Instant>,
    pub lifetime: u64,
    pub client_document: Value,
}

impl Issuer {
    pub fn start(lifetime: u64, spoil: Option<Spoil>) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let server = runtime.block_on(MockServer::builder().start());
        let state = Arc::new(Mutex::new(State { lifetime, ..State::default() }));
        let (origin, shared) = (server.uri(), Arc::clone(&state));
        let respond = move |request: &Request| {
            let (status, body) = shared.lock().answer(&origin, request);
            let challenge = format!("Bearer resource_metadata=\"{origin}{RESOURCE}\", scope=\"read\"");
            let mut answer = json!({"status": status, "body": body, "challenge": challenge});
            spoil.iter().filter(|(path, _)| *path == request.url.path()).for_each(|(_, spoil)| spoil(&mut answer));
            let response = ResponseTemplate::new(answer["status"].as_u64().unwrap() as u16);
            let response = response.insert_header("www-authenticate", answer["challenge"].as_str().unwrap());
            if answer["body"].is_null() { response } else { response.set_body_json(&answer["body"]) }
        };
        runtime.block_on(Mock::given(any()).respond_with(respond).mount(&server));
        Self { url: format!("{}/mcp", server.uri()), state, _server: server, _runtime: runtime }
    }
}

impl State {
    fn answer(&mut self, origin: &str, request: &Request) -> (u16, Value) {
        let authorization = request.headers.get("authorization").map_or("", |value| value.to_str().unwrap());
        let document = match request.url.path() {
            RESOURCE => json!({"resource": format!("{origin}/mcp"), "authorization_servers": [format!("{origin}/id")]}),
            METADATA => json!({
                "issuer": format!("{origin}/id"),
                "authorization_endpoint": format!("{origin}/authorize"),
                "token_endpoint": format!("{origin}/token"),
                "registration_endpoint": format!("{origin}/register"),
                "code_challenge_methods_supported": ["S256"],
                "authorization_response_iss_parameter_supported": true,
                "client_id_metadata_document_supported": true,
            }),
            "/client.json" => self.client_document.clone(),
            "/register" => json!({"client_id": "registered"}),
            "/token" => return self.grant(request, authorization),
            "/mcp" if self.takes(authorization) => return serve(request),
            "/mcp" | "/other" => return (401, Value::Null),
            _ => return (404, Value::Null),
        };
        (200, document)
    }

    /// Each refresh token works once.
    fn grant(&mut self, request: &Request, authorization: &str) -> (u16, Value) {
        let mut as_query = request.url.clone();
        as_query.set_query(str::from_utf8(&request.body).ok());
        let mut form: HashMap<_, _> = as_query.query_pairs().into_owned().collect();
        form.insert("authorization".into(), authorization.into());
        let number = self.issued.len();
        let is_spent =
            form.get("refresh_token").is_some_and(|token| *token != format!("{SECRET}-refresh-{}", number - 1));
        self.forms.push(form);
        if is_spent {
            return (400, json!({"error": "invalid_grant"}));
        }
        self.issued.push(Instant::now());
        let (access, refresh) = (format!("{SECRET}-access-{number}"), format!("{SECRET}-refresh-{number}"));
        (
            200,
            json!({"access_token": access, "refresh_token": refresh, "token_type": "Bearer", "expires_in": self.lifetime}),
        )
    }

    fn takes(&self, authorization: &str) -> bool {
        let number = authorization.strip_prefix(&format!("Bearer {SECRET}-access-")).and_then(|it| it.parse().ok());
        let issued = number.and_then(|number: usize| self.issued.get(number));
        issued.is_some_and(|issued| issued.elapsed() < Duration::from_secs(self.lifetime))
    }
}

fn serve(request: &Request) -> (u16, Value) {
    let Ok(message) = request.body_json::<Value>() else { return (405, Value::Null) };
    let result = match message["method"].as_str() {
        _ if message.get("id").is_none() => return (202, Value::Null),
        Some("initialize") => json!({
            "protocolVersion": "2025-11-25",
            "capabilities": {"tools": {}, "extensions": {"io.modelcontextprotocol/ui": {}}},
            "serverInfo": {"name": "shop", "version": "1"},
        }),
        Some("tools/list") => json!({"tools": [tool("look", json!({}))]}),
        Some("tools/call") => json!({"content": []}),
        _ => json!({}),
    };
    (200, json!({"jsonrpc": "2.0", "id": message["id"], "result": result}))
}
