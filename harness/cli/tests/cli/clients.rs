//! `--client`, as a user meets it.

use serde_json::{Value, json};
use wiremock::matchers::any;
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

use crate::mock::{Shop, done, response, tool};
use crate::support::{Folder, Ran, run, statuses};

const CHECK: &str = "check --only 'clients/*' --revision 2025-06-18";
const OWN_PROFILE: &str = r#"
name = "desk"
based-on = "langchain"

[[rule]]
does = "drops a tool whose name has over 6 characters"
when.name-longer-than = 6
effect = "tool-dropped"
"#;

fn sound() -> Value {
    tool("find", json!({"id": {"type": "string"}}))
}

fn without_items() -> Value {
    tool("tag_all", json!({"tags": {"type": "array"}}))
}

fn check(shop: &Shop, flags: &str) -> Ran {
    run(&format!("{CHECK} --url {} {flags}", shop.url()))
}

fn failures(report: &Value) -> Vec<&Value> {
    report["results"].as_array().unwrap().iter().filter(|result| result["status"] == "fail").collect()
}

#[test]
fn one_cause_is_one_finding_and_gates_only_for_a_named_client_that_loses_by_it() {
    let shop = Shop::start(vec![sound(), without_items()], done);
    let report = check(&shop, "--json -").exits(0).json();
    let [failure] = failures(&report)[..] else { panic!("{report}") };
    assert_eq!([&failure["id"], &failure["subject"], &failure["level"]], ["clients/array-items", "tag_all", "advice"]);
    assert!(
        failure["found"].as_str().unwrap().starts_with("at /properties/tags: an array without items; VS Code fails")
    );
    assert_eq!(report["clients"].as_object().unwrap().len(), 12);
    assert_eq!(report["clients"]["vscode"]["tools"], json!({"find": "refused", "tag_all": "refused"}));
    assert_eq!(report["clients"]["claude-code"]["tools"], json!({"find": "works", "tag_all": "works"}));
    let schema = serde_json::from_str(include_str!("../../../../reports/report.schema.json")).unwrap();
    jsonschema::validate(&schema, &report).unwrap();

    check(&shop, "--client vscode").exits(1).says("FAIL policy clients/array-items").says("--client vscode");
    check(&shop, "--client all").exits(0).says("WARN advice clients/array-items");
    check(&shop, "--client claude-code").exits(0).says("works");
}

#[test]
fn neither_a_users_report_nor_what_no_edit_cures_gates() {
    let shop = Shop::start(vec![tool("orders.find", json!({}))], done);
    let report = check(&shop, "--client claude-desktop --client coze --json -").exits(0).json();
    assert_eq!(report["clients"]["claude-desktop"]["tools"]["orders.find"], "refused");
    assert_eq!(statuses(&report, "clients/reachable"), ["fail"]);
    check(&shop, "--client openai-agents").exits(1).says("the OpenAI API refuses a name");
}

#[test]
fn pages_and_the_transport_are_those_of_the_running_server() {
    let report =
        run(&format!("{CHECK} --client gemini-cli,dify --deny-tool '*' --json - -- MCPGRILL serve")).exits(1).json();
    let tools = report["clients"]["gemini-cli"]["tools"].as_object().unwrap();
    assert_eq!(tools.values().filter(|status| *status == "works").count(), 8);
    assert!(tools.values().any(|status| status == "dropped"));
    assert_eq!(Vec::from_iter(failures(&report).iter().map(|it| &it["id"])), ["clients/one-page", "clients/transport"]);
}

#[test]
fn a_result_is_judged_only_once_it_was_seen() {
    let wordy = |call: &Value| {
        let result = json!({"content": [{"type": "text", "text": "x".repeat(41_000)}]});
        ResponseTemplate::new(200).set_body_json(response(call, result))
    };
    let shop = Shop::start(vec![sound()], wordy);
    let size = |flags: &str| {
        let report = check(&shop, &format!("{flags} --json -")).exits(0).json();
        statuses(&report, "clients/result-size").concat()
    };
    assert_eq!(size("--client gemini-cli"), "fail");
    assert_eq!(size("--client claude-code"), "pass");
    assert_eq!(size("--client gemini-cli --deny-tool find"), "untested");
}

#[test]
fn the_servers_of_one_configuration_are_judged_together() {
    let many = |prefix: &str| (0..60).map(|n| tool(&format!("{prefix}{n}"), json!({}))).chain([sound()]).collect();
    let (a, b, folder) = (Shop::start(many("a"), done), Shop::start(many("b"), done), Folder::new());
    folder.write("mcp.json", json!({"mcpServers": {"a": {"url": a.url()}, "b": {"url": b.url()}}}).to_string());
    let check = |flags: &str| folder.run(&format!("{CHECK} --deny-tool '*' --client-config mcp.json {flags}"));
    check("--client windsurf --client langchain --server a").exits(0);
    check("--client windsurf").exits(1).says("22 dropped of 61").says("uses at most 100 tools in all");
    let matrix = check("--client langchain --json -").exits(1).json();
    let find = |index: usize| &matrix["reports"][index]["clients"]["langchain"]["tools"]["find"];
    assert_eq!([find(0), find(1)], ["dropped", "works"]);
}

#[test]
fn diff_reports_a_lost_client_and_the_page_has_the_table() {
    let folder = Folder::new();
    for (name, tools) in [("old", vec![sound()]), ("new", vec![sound(), without_items()])] {
        let shop = Shop::start(tools, done);
        folder.run(&format!("{CHECK} --url {} --json {name}.json --html {name}.html", shop.url())).exits(0);
    }
    folder.run("diff old.json new.json").exits(1).says("client vscode").says("lost the whole server: fails every chat");
    folder.run("diff new.json old.json").says("gained the whole server");
    assert!(folder.read("new.html").contains("Gemini CLI"));
}

#[test]
fn tools_shows_what_the_model_gets() {
    let dated = tool("by-day", json!({"day": {"type": "string", "format": "date"}}));
    let shop = Shop::start(vec![dated, tool("pair", json!({"a": {"type": "array", "items": [{}, {}]}}))], done);
    let command = format!("tools --client codex --revision 2025-06-18 --url {}", shop.url());
    run(&command).exits(0).says("mcp__shop__by_day  changed").says("pair: leaves out a tool");
    let view = run(&format!("{command} --json -")).exits(0).json();
    assert_eq!(view["tools"][0]["inputSchema"]["properties"]["day"], json!({"type": "string"}));
}

#[test]
fn a_users_own_profile_is_read_however_it_was_saved() {
    let (shop, folder) = (Shop::start(vec![sound(), tool("find_all", json!({}))], done), Folder::new());
    let utf16: Vec<_> = format!("\u{feff}{OWN_PROFILE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [format!("\u{feff}{}", OWN_PROFILE.replace('\n', "\r\n")).into_bytes(), utf16] {
        let ran =
            folder.write("desk.toml", saved).run(&format!("{CHECK} --client desk.toml --json - --url {}", shop.url()));
        assert_eq!(ran.exits(1).json()["clients"]["desk"]["tools"], json!({"find": "works", "find_all": "dropped"}));
    }
}

#[test]
fn a_wrong_name_or_profile_is_explained_before_the_run() {
    run("check --demo --client codx").exits(2).says("did you mean `codex`?");
    run("tools --demo --client all").exits(2).says("there is no client `all`");
    let mistakes = [
        ("name-longer-than", "name-long", "desk.toml:7: unknown variant `name-long`"),
        ("name-longer-than = 6", "name-matches = '['", "desk.toml:7: regex parse error"),
        ("effect =", "efect =", "did you mean `effect`?"),
        ("when.name-longer-than = 6", "", "rule 1 has an `effect`, and so needs a `when`"),
        ("langchain", "langchian", "did you mean `langchain`?"),
    ];
    for (right, wrong, advice) in mistakes {
        let folder = Folder::new();
        folder.write("desk.toml", OWN_PROFILE.replace(right, wrong));
        folder.run("check --demo --client desk.toml").exits(2).says(advice);
    }
}

#[test]
fn review_tells_of_all_clients_in_a_few_lines_and_fails_for_a_named_one() {
    let shop = Shop::start(vec![sound(), without_items()], done);
    let review = |flags: &str| run(&format!("review --only 'clients/*' --url {} {flags}", shop.url()));
    let ran = review("").exits(0).says("works in ChatGPT, Claude Code").says("(clients/array-items)");
    let ran = ran.says("Coze Studio (cannot call any MCP tool");
    assert!(ran.stdout.lines().count() <= 15, "{}", ran.stdout);
    review("--client vscode").exits(1).says("Add `items`");
}

#[test]
fn advice_that_restates_a_broken_rule_follows_from_it() {
    let shop = Shop::start(vec![tool("count", json!({"n": {"type": "int"}}))], done);
    let report = check(&shop, "--only tools/input-schema-valid --json -").exits(0).json();
    assert_eq!(failures(&report)[0]["cause"], "tools/input-schema-valid");
}

/// A server that serves one token, and has an authorization server at its own origin if there is `metadata`.
async fn guarded(metadata: Option<Value>) -> MockServer {
    let server = MockServer::builder().start().await;
    let respond = move |request: &Request| {
        let message = request.body_json::<Value>().unwrap_or_default();
        let result = match (request.url.path(), &metadata, message["method"].as_str()) {
            ("/.well-known/oauth-authorization-server", Some(metadata), _) => {
                return ResponseTemplate::new(200).set_body_json(metadata);
            }
            (path, ..) if path != "/mcp" => return ResponseTemplate::new(404),
            _ if request.headers.get("authorization").is_none_or(|it| it != "Bearer made-up") => {
                return ResponseTemplate::new(401);
            }
            (.., None) => return ResponseTemplate::new(405),
            _ if message.get("id").is_none() => return ResponseTemplate::new(202),
            (.., Some("initialize")) => json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}),
            (.., Some("tools/list")) => json!({"tools": [sound()]}),
            _ => json!({"content": []}),
        };
        ResponseTemplate::new(200).set_body_json(response(&message, result))
    };
    Mock::given(any()).respond_with(respond).mount(&server).await;
    server
}

#[tokio::test(flavor = "multi_thread")]
async fn sign_in_is_judged_by_what_the_server_advertises() {
    let with_pkce = json!({"issuer": "https://issuer.invalid", "code_challenge_methods_supported": ["S256"]});
    let cases = [
        (None, 1, "cannot send an API key"),
        (Some(json!({"issuer": "https://issuer.invalid"})), 1, "needs S256"),
        (Some(with_pkce), 0, "1 check passed"),
    ];
    for (metadata, exit, words) in cases {
        let server = guarded(metadata).await;
        let target = format!("--revision 2025-06-18 -H 'Authorization: Bearer made-up' --url {}/mcp", server.uri());
        run(&format!("check --only clients/sign-in --client chatgpt {target}")).exits(exit).says(words);
    }
}
