//! Credentials are judged by what was really sent, and metadata by what it is.

use serde_json::{Value, json};
use wiremock::{Request, ResponseTemplate};

use super::{echo, run_on};
use crate::mock::{Shop, done};
use crate::support::{Folder, statuses};

const TOKENS: &str = "auth.tokens = { valid = 'good-token', expired = 'old-token', bad_signature = 'spoilt-token' }";
const KEY: &str = "headers.X-Api-Key = 'shop-key'";

fn has(request: &Request, name: &str, value: &str) -> bool {
    request.headers.get(name).is_some_and(|sent| sent == value)
}

/// A server that lets in whoever `admits` says, and answers other paths as `elsewhere` does.
fn guarded(admits: fn(&Request) -> bool, elsewhere: fn(&str) -> Option<Value>) -> Shop {
    let gate = move |request: &Request| match (request.url.path(), elsewhere(request.url.path())) {
        ("/mcp", _) => (!admits(request)).then(|| ResponseTemplate::new(401)),
        (_, Some(document)) => Some(ResponseTemplate::new(200).set_body_json(document)),
        _ => Some(ResponseTemplate::new(404)),
    };
    Shop::behind(gate, echo(), done)
}

fn check(shop: &Shop, settings: &str, revision: &str) -> Value {
    run_on(shop, settings, &format!("check --revision {revision} --only 'auth/*' --json -")).json()
}

fn failed(report: &Value) -> Vec<&str> {
    let failures = report["results"].as_array().unwrap().iter().filter(|result| result["status"] == "fail");
    failures.map(|result| result["id"].as_str().unwrap()).collect()
}

fn has_key(request: &Request) -> bool {
    has(request, "x-api-key", "shop-key")
}

fn has_token(request: &Request) -> bool {
    has(request, "authorization", "Bearer good-token")
}

#[test]
fn a_key_that_stands_in_for_the_token_is_left_out_and_one_that_is_needed_beside_it_stays() {
    let expired = |admits| {
        let report = check(&guarded(admits, |_| None), &format!("{TOKENS}\n{KEY}"), "2025-11-25");
        (statuses(&report, "auth/missing-token-401").concat(), statuses(&report, "auth/expired-token-401").concat())
    };
    assert_eq!(expired(|it| has_key(it) || has_token(it)), ("pass".into(), "pass".into()));
    assert_eq!(expired(|it| has_key(it) && (has_token(it) || has(it, "authorization", "Bearer old-token"))).1, "fail");
    assert_eq!(expired(has_key).1, "untested");
}

#[test]
fn a_kind_of_token_that_was_never_sent_is_untested() {
    let report = check(&guarded(has_token, |_| None), TOKENS, "2025-11-25");
    assert_eq!(statuses(&report, "auth/foreign-issuer-rejected"), ["untested"]);
}

#[test]
fn json_at_every_path_is_no_metadata() {
    let shop = guarded(has_key, |_| Some(json!({"status": "ok"})));
    for revision in ["2025-03-26", "2025-11-25"] {
        assert_eq!(failed(&check(&shop, KEY, revision)), ["auth/follows-framework"]);
    }
    run_on(&shop, KEY, "check --revision 2025-11-25 --only jsonrpc/message-shape --only 'behaviour/redirect-*'")
        .exits(0);
}

#[test]
fn a_resource_server_with_an_issuer_elsewhere_needs_no_endpoints_of_its_own() {
    let shop = guarded(has_token, |path| {
        let metadata =
            json!({"resource": "https://shop.invalid/mcp", "authorization_servers": ["https://login.invalid"]});
        path.contains("protected-resource").then_some(metadata)
    });
    let report = check(&shop, TOKENS, "2025-03-26");
    assert_eq!(statuses(&report, "auth/fallback-endpoints"), ["not-applicable"]);
    assert_eq!(statuses(&report, "auth/server-metadata"), ["fail"]);
}

#[test]
fn a_search_that_finds_another_tenants_record_fails() {
    let folder = Folder::new();
    let stored = std::sync::Mutex::new(String::new());
    let tools = ["create", "search", "echo"].map(|name| crate::mock::tool(name, json!({"text": {"type": "string"}})));
    let shop = Shop::start(tools.into(), move |call| {
        let (mut stored, given) = (stored.lock().unwrap(), call["params"]["arguments"]["text"].as_str().unwrap());
        match call["params"]["name"].as_str() {
            Some("create") => given.clone_into(&mut stored),
            Some("search") if stored.contains(given) => return super::text(call, &stored, false),
            _ => {}
        }
        super::text(call, given, false)
    });
    let promise = "policy.tenants.create = { tool = 'create', arguments.text = '{unique}' }";
    let tokens = "auth.tokens = { valid = 'first-token', other_tenant = 'second-token' }";
    folder.write("mcpgrill.toml", format!("url = '{}'\n{tokens}\n{promise}", shop.url()));
    let report = folder.run("check --revision 2025-11-25 --only 'tenant/*' --json -").exits(1).json();
    assert_eq!(statuses(&report, "tenant/tools-isolated"), ["pass", "fail"]);
}
