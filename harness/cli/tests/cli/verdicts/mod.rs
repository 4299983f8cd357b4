//! No false pass, no false alarm, no leak.

mod authorization;
#[cfg(unix)]
mod hangs;
#[cfg(unix)]
mod harm;
mod replaying;
mod unexercised;

use serde_json::{Value, json};
use wiremock::{Request, ResponseTemplate};

use crate::mock::{Shop, response, tool};
use crate::support::{Folder, Ran};

const REVISION: &str = "--revision 2025-11-25";

fn echo() -> Vec<Value> {
    vec![tool("echo", json!({"message": {"type": "string"}}))]
}

fn text(call: &Value, words: &str, is_error: bool) -> ResponseTemplate {
    let result = json!({"content": [{"type": "text", "text": words}], "isError": is_error});
    ResponseTemplate::new(200).set_body_json(response(call, result))
}

fn error(status: u16, id: &Value, code: i64, message: &str) -> ResponseTemplate {
    let error = json!({"code": code, "message": message});
    ResponseTemplate::new(status).set_body_json(json!({"jsonrpc": "2.0", "id": id, "error": error}))
}

fn message(request: &Request) -> Value {
    request.body_json().unwrap_or_default()
}

/// Runs `line` on `shop`, with `settings` in its target file.
fn run_on(shop: &Shop, settings: &str, line: &str) -> Ran {
    Folder::new().write("mcpgrill.toml", format!("url = '{}'\n{settings}", shop.url())).run(line)
}
