//! A scripted model behind either API. It refuses the conversations that the real one would.

use std::sync::Mutex;

use serde_json::{Value, json};
use tokio::runtime::Runtime;
use wiremock::matchers::{method, path};
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

pub const APIS: [&str; 2] = ["openai", "anthropic"];

#[derive(Clone)]
pub enum Turn {
    /// Tools with their arguments as JSON text, which may be broken.
    Calls(Vec<(&'static str, &'static str)>),
    Says(String),
    /// It runs out of tokens.
    Cut,
    Http(ResponseTemplate),
}

pub fn calls(tool: &'static str, arguments: &'static str) -> Turn {
    Turn::Calls(vec![(tool, arguments)])
}

pub fn done() -> Turn {
    Turn::Says("Done.".to_owned())
}

/// An error that asks for no wait.
pub fn refusal(status: u16, message: &str) -> Turn {
    let body = json!({"type": "error", "error": {"message": message}});
    Turn::Http(ResponseTemplate::new(status).insert_header("retry-after", "0").set_body_json(body))
}

pub struct Model {
    api: &'static str,
    server: MockServer,
    runtime: Runtime,
}

impl Model {
    /// `script` gets the user's last words, and how many turns the model has had since.
    /// Each answer costs 100 tokens in and 10 out.
    pub fn start(api: &'static str, script: impl FnMut(&str, usize) -> Turn + Send + 'static) -> Self {
        let script = Mutex::new(script);
        let respond = move |request: &Request| {
            let body: Value = request.body_json().unwrap();
            let messages = body["messages"].as_array().unwrap();
            let is_whole = api == "openai" || request.headers.contains_key("anthropic-version");
            if !is_whole || !body["max_tokens"].is_u64() || !answers_each_call(messages) {
                return ResponseTemplate::new(400).set_body_string("invalid request");
            }
            let at = messages.iter().rposition(|it| it["role"] == "user" && it["content"].is_string()).unwrap();
            let turns = messages[at..].iter().filter(|message| message["role"] == "assistant").count();
            match script.lock().unwrap()(messages[at]["content"].as_str().unwrap(), turns) {
                Turn::Http(response) => response,
                turn if api == "openai" => ResponseTemplate::new(200).set_body_json(completion(&turn, turns)),
                turn => ResponseTemplate::new(200).set_body_json(message(&turn, turns)),
            }
        };
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let server = runtime.block_on(MockServer::builder().start());
        let place = path(if api == "openai" { "/v1/chat/completions" } else { "/v1/messages" });
        runtime.block_on(Mock::given(method("POST")).and(place).respond_with(respond).mount(&server));
        Self { api, server, runtime }
    }

    /// It makes the call that `choose` gives for a request, and then is done.
    pub fn choosing(mut choose: impl FnMut(&str) -> Turn + Send + 'static) -> Self {
        Self::start("openai", move |ask, turn| if turn == 0 { choose(ask) } else { done() })
    }

    pub fn base_url(&self) -> String {
        self.server.uri() + if self.api == "openai" { "/v1" } else { "" }
    }

    pub fn flags(&self) -> String {
        format!("--model scripted --api {} --base-url {}", self.api, self.base_url())
    }

    pub fn requests(&self) -> Vec<Request> {
        self.runtime.block_on(self.server.received_requests()).unwrap()
    }

    pub fn bodies(&self) -> Vec<Value> {
        self.requests().iter().map(|request| request.body_json().unwrap()).collect()
    }
}

/// The results of a turn's calls come straight after it, and Anthropic's all in one message.
fn answers_each_call(messages: &[Value]) -> bool {
    let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
    let ids = |all: &[Value], key: &str| Vec::from_iter(all.iter().filter_map(|it| it.get(key).cloned()));
    messages.iter().enumerate().all(|(at, message)| {
        let (calls, later) = (items(&message["tool_calls"]), &messages[at + 1..]);
        let parses =
            |call: &Value| serde_json::from_str::<Value>(call["function"]["arguments"].as_str().unwrap()).is_ok();
        let next = later.first().map(|next| items(&next["content"])).unwrap_or_default();
        calls.iter().all(parses)
            && ids(&calls, "id") == ids(&later[..calls.len().min(later.len())], "tool_call_id")
            && ids(&items(&message["content"]), "id") == ids(&next, "tool_use_id")
    })
}

fn completion(turn: &Turn, number: usize) -> Value {
    let call = |(index, (name, arguments)): (usize, &(&str, &str))| json!({"id": format!("call_{number}{index}"), "type": "function", "function": {"name": name, "arguments": arguments}});
    let (content, calls, reason) = match turn {
        Turn::Calls(calls) => (None, Some(Value::from_iter(calls.iter().enumerate().map(call))), "tool_calls"),
        Turn::Says(text) => (Some(text), None, "stop"),
        _ => (None, None, "length"),
    };
    let message = json!({"role": "assistant", "content": content, "tool_calls": calls, "refusal": null});
    json!({"choices": [{"message": message, "finish_reason": reason}], "usage": {"prompt_tokens": 100, "completion_tokens": 10}})
}

fn message(turn: &Turn, number: usize) -> Value {
    let call = |(index, (name, arguments)): (usize, &(&str, &str))| {
        let input = serde_json::from_str(arguments).unwrap_or(json!(arguments));
        json!({"type": "tool_use", "id": format!("toolu_{number}{index}"), "name": name, "input": input})
    };
    let (content, reason) = match turn {
        Turn::Calls(calls) => (calls.iter().enumerate().map(call).collect(), "tool_use"),
        Turn::Says(text) => (json!([{"type": "text", "text": text}]), "end_turn"),
        _ => (json!([]), "max_tokens"),
    };
    let usage = json!({"input_tokens": 30, "cache_read_input_tokens": 70, "output_tokens": 10});
    json!({"type": "message", "role": "assistant", "content": content, "stop_reason": reason, "usage": usage})
}
