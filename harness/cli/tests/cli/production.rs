//! Production promises.

use serde_json::{Value, json};
use wiremock::matchers::{any, body_string_contains, header, method};
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

use crate::support::{Folder, MCPGRILL, Running, run, statuses};

const AREAS: [&str; 9] =
    ["auth", "security", "tenant", "rate-limit", "idempotency", "downstream", "audit", "replicas", "lint"];

fn only_production() -> String {
    AREAS.map(|area| format!("--only '{area}/*'")).join(" ")
}

fn results(report: &Value) -> impl Iterator<Item = &Value> {
    report["results"].as_array().unwrap().iter()
}

#[test]
fn the_demo_keeps_every_promise() {
    let folder = Folder::new();
    let ran = folder.run(&format!("check --demo --json report.json {}", only_production())).exits(0);
    ran.says("so far  Tenants are kept apart");
    let report = serde_json::from_str(&folder.read("report.json")).unwrap();
    let others: Vec<_> =
        results(&report).filter(|result| result["status"] != "pass" && result["revision"] != "2024-11-05").collect();
    assert!(others.is_empty(), "{others:#?}");
}

#[test]
fn an_open_server_is_not_marked_down_and_is_told_what_to_add() {
    let server = Running::start(&[]);
    let line = format!("check --url {} --revision 2025-11-25 --fail-on must,should,policy,advice", server.url);
    run(&format!("{line} --only http/authenticates {}", only_production())).exits(0).says("add [policy.tenants]");
}

#[test]
fn a_server_that_should_want_tokens_and_takes_none_fails() {
    let server = Running::start(&[]);
    let folder = Folder::new();
    folder.write(
        "t.toml",
        format!("url = '{}'\nauth.tokens = {{ valid = 'good-token', expired = 'old-token' }}", server.url),
    );
    let report = folder.run("check --target t.toml --revision 2025-11-25 --only 'auth/*' --json -").exits(1).json();
    assert_eq!(statuses(&report, "auth/missing-token-401"), ["fail"]);
    assert_eq!(statuses(&report, "auth/expired-token-401"), ["untested"]);
}

#[test]
fn two_processes_share_no_sessions_and_need_none_when_stateless() {
    let (first, second, folder) = (Running::start(&[]), Running::start(&[]), Folder::new());
    folder.write("t.toml", format!("url = '{}'\npolicy.replicas.url = '{}'", first.url, second.url));
    let report = folder.run("check --target t.toml --only 'replicas/*' --json -").exits(1).json();
    assert_eq!(statuses(&report, "replicas/session-shared"), ["fail", "pass"]);
}

#[test]
fn a_promise_that_cannot_be_tested_ends_the_run_with_3() {
    let folder = Folder::new();
    let promise = "policy.idempotency.create = { tool = 'create_order', arguments = { item = '{unique}' } }";
    folder.write("t.toml", format!("command = ['{}', 'serve']\ntools.deny = ['create_*']\n{promise}", MCPGRILL));
    folder.run("check --target t.toml --revision 2025-11-25 --only 'idempotency/*'").exits(3).says("tools.deny");
}

#[test]
fn no_output_shows_a_token() {
    let folder = Folder::new();
    folder.reference("t.toml", "http", &["authorized"], Some("auth/query-token-ignored"));
    let line = "check --target t.toml --revision 2025-11-25 --only auth/query-token-ignored --json report.json";
    let ran = folder.run(line).exits(1).says("access_token={secret}").says("no  Callers are authorized");
    // Every JSON Web Token begins so.
    assert!(![ran.stdout, ran.stderr, folder.read("report.json")].concat().contains("eyJ"));
}

/// One result that suits every request.
fn answer(request: &Request) -> ResponseTemplate {
    let result = json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "tools": [], "content": []});
    match request.body_json::<Value>().unwrap().get("id") {
        Some(id) => ResponseTemplate::new(200).set_body_json(json!({"jsonrpc": "2.0", "id": id, "result": result})),
        None => ResponseTemplate::new(202),
    }
}

/// A server that serves one fixed bearer token, and gives all others this challenge.
async fn keyed_server(challenge: &str) -> MockServer {
    let server = MockServer::start().await;
    Mock::given(method("POST"))
        .and(header("authorization", "Bearer fixed-key"))
        .respond_with(answer)
        .mount(&server)
        .await;
    let refusal = ResponseTemplate::new(401).insert_header("www-authenticate", challenge);
    Mock::given(any()).respond_with(refusal).mount(&server).await;
    server
}

fn check_auth(server: &MockServer, settings: &str) -> Value {
    let folder = Folder::new();
    let headers = "headers = { Authorization = 'Bearer fixed-key', X-Api-Key = 'second-key' }";
    folder.write("t.toml", format!("url = '{}/mcp'\n{headers}\n{settings}", server.uri()));
    folder.run("check --target t.toml --revision 2025-11-25 --only 'auth/*' --json -").json()
}

#[tokio::test]
async fn an_api_key_draws_one_warning_and_breaks_no_must() {
    let report = check_auth(&keyed_server("Bearer").await, "");
    let failed: Vec<_> =
        results(&report).filter(|result| result["status"] == "fail").map(|result| &result["id"]).collect();
    assert_eq!(failed, ["auth/follows-framework"]);
}

#[tokio::test]
async fn another_origin_is_asked_only_with_leave_and_never_with_a_credential() {
    let elsewhere = MockServer::start().await;
    let server = keyed_server(&format!("Bearer resource_metadata=\"{}/metadata\"", elsewhere.uri())).await;
    let document = json!({"resource": format!("{}/mcp", server.uri())});
    Mock::given(any()).respond_with(ResponseTemplate::new(200).set_body_json(document)).mount(&elsewhere).await;

    assert_eq!(statuses(&check_auth(&server, ""), "auth/metadata-document"), ["untested"]);
    assert!(elsewhere.received_requests().await.unwrap().is_empty());

    assert_eq!(statuses(&check_auth(&server, "auth.contact_endpoints = true"), "auth/metadata-document"), ["pass"]);
    let received = format!("{:?}", elsewhere.received_requests().await.unwrap());
    assert!(received.contains("/metadata") && !received.contains("-key"), "{received}");
}

#[tokio::test]
async fn a_429_with_retry_after_passes_only_where_that_form_is_declared() {
    for (declared, status) in [("retry-after", "pass"), ("error-data", "fail")] {
        let (server, folder) = (MockServer::start().await, Folder::new());
        let calls = || Mock::given(body_string_contains("tools/call"));
        calls().respond_with(answer).up_to_n_times(4).mount(&server).await;
        calls().respond_with(ResponseTemplate::new(429).insert_header("retry-after", "0")).mount(&server).await;
        Mock::given(method("POST")).respond_with(answer).mount(&server).await;
        let promise = format!("policy.rate_limit = {{ calls = 4, call.tool = 'look', refusal = '{declared}' }}");
        folder.write("t.toml", format!("url = '{}'\n{promise}", server.uri()));
        let report = folder.run("check --target t.toml --revision 2025-11-25 --only 'rate-limit/*' --json -").json();
        assert_eq!(statuses(&report, "rate-limit/error-data"), [status]);
        assert_eq!(statuses(&report, "rate-limit/starts-near-limit"), ["pass"]);
        assert_eq!(statuses(&report, "rate-limit/wait-works"), ["fail"]);
    }
}

#[test]
fn the_worked_target_file_of_the_manual_tests_every_promise() {
    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/production.md")).unwrap();
    let steps = page.split("## Reference").next().unwrap().split("```toml").skip(1);
    let file: String = steps.map(|step| step.split("```").next().unwrap()).collect();
    let folder = Folder::new();
    folder.write("orders.toml", file.replace("\"mcpgrill\"", &format!("'{MCPGRILL}'")));
    let ran = folder.run(&format!("check --target orders.toml --revision 2025-11-25 {}", only_production())).exits(0);
    assert!(!ran.stdout.contains("Not tested"), "{}", ran.stdout);
}
