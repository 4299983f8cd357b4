//! `review`, whose fault a failure is, and which failure follows from which.

use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use crate::mock::{Shop, done, response, tool};
use crate::support::{Folder, Ran, run};

/// One revision of each kind is graded whatever is selected, so a few checks show as much as all.
const FEW: &str = "--only 'ping/*' --only 'tools/result-shape' --only 'fuzz/*'";
const DIES_ON_A_PARSE: &str = "-- MCPGRILL serve --fault fuzz/survives-input:cut-message";

fn failures(report: &Value) -> Vec<&Value> {
    report["results"].as_array().unwrap().iter().filter(|result| result["status"] == "fail").collect()
}

fn last_line(ran: &Ran) -> &str {
    ran.stdout.lines().last().unwrap()
}

#[test]
fn a_sound_server_passes_on_one_screen_in_its_newest_revisions() {
    let folder = Folder::new();
    let ran = folder.run("review --json review.json -- MCPGRILL serve").exits(0).says("tools were called");
    assert!(ran.stdout.lines().count() <= 25 && last_line(&ran).starts_with("Passed: "), "{}", ran.stdout);
    let report: Value = serde_json::from_str(&folder.read("review.json")).unwrap();
    assert_eq!((&report["kind"], &report["revisions"]), (&json!("review"), &json!(["2025-11-25", "2026-07-28"])));
    let called = report["called"].as_array().unwrap();
    assert!(called.contains(&json!("get_order")) && !called.contains(&json!("create_order")), "{called:?}");
    assert!(report["fuzz"]["tools"][0]["cases"].as_u64() > Some(0) && report["sdk"].is_null());
    let schema = serde_json::from_str(include_str!("../../../../reports/report.schema.json")).unwrap();
    jsonschema::validate(&schema, &report).unwrap();
}

#[test]
fn with_no_tool_called_it_never_says_passed() {
    let ran = run(&format!("review {FEW} --deny-tool '*' -- MCPGRILL serve")).exits(0).says(" 0 of ");
    assert!(last_line(&ran) == "No tool was tested" && !ran.stdout.contains("Passed"), "{}", ran.stdout);
}

#[test]
fn every_tool_that_may_be_called_is() {
    let shop = Shop::start((0..40).map(|number| tool(&format!("get_{number}"), json!({}))).collect(), done);
    let check = format!("check --only tools/result-shape --revision 2025-06-18 --json - --url {}", shop.url());
    assert_eq!(run(&check).exits(0).json()["called"].as_array().unwrap().len(), 40);
}

#[test]
fn a_tools_bug_comes_with_its_fix_in_every_format_and_replays_diffs_and_baselines() {
    let shop = Shop::start(vec![tool("find", json!({"name": {"type": "string"}}))], |call| {
        let is_fine = call["params"]["arguments"]["name"].as_str().is_none_or(|name| name.is_ascii());
        let error = json!({"jsonrpc": "2.0", "id": call["id"], "error": {"code": -32603, "message": "KeyError: 'x'"}});
        if is_fine { done(call) } else { ResponseTemplate::new(200).set_body_json(error) }
    });
    let (folder, review) = (Folder::new(), format!("review --only fuzz/no-internal-error --url {}", shop.url()));
    let ran =
        folder.run(&format!("{review} --json a.json --junit a.xml --sarif a.sarif --markdown a.md --html a.html"));
    let ran = ran.exits(1).says("fuzz/no-internal-error (find)").says("arguments {\"name\":\"");
    let report: Value = serde_json::from_str(&folder.read("a.json")).unwrap();
    let failure = failures(&report)[0];
    assert_eq!(failure["owner"], "server");
    let fix = failure["fix"].as_str().unwrap().split(',').next().unwrap();
    assert!(
        ran.stdout.contains(fix)
            && ["a.xml", "a.sarif", "a.md", "a.html"].iter().all(|it| folder.read(it).contains(fix))
    );

    folder.run(failure["repeat"].as_str().unwrap().strip_prefix("mcpgrill ").unwrap()).exits(1);
    folder.run(&format!("{review} --baseline known.toml --update-baseline --json b.json")).exits(0);
    folder.run("diff a.json b.json").exits(0);
}

#[test]
fn deaths_by_one_unguarded_parse_are_one_finding_and_the_counts_agree() {
    let folder = Folder::new();
    let only = "--only 'robustness/t*' --only robustness/server-survives --only jsonrpc/parse-error";
    let ran = folder.run(&format!("check --revision 2025-06-18 {only} --json a.json {DIES_ON_A_PARSE}")).exits(1);
    assert_eq!(ran.stdout.matches("\nFAIL ").count() + ran.stdout.matches("\nWARN ").count(), 1, "{}", ran.stdout);
    assert!(
        last_line(&ran).starts_with("Failed: 4 failures with 1 cause, 1 warning, 0 checks passed"),
        "{}",
        ran.stdout
    );
    let row = ran.stdout.lines().find(|line| line.starts_with("  2025-06-18")).unwrap();
    assert!(row.split_whitespace().collect::<Vec<_>>().join(" ").ends_with("0 4 1 0 0"), "{row}");
    let report = serde_json::from_str(&folder.read("a.json")).unwrap();
    for failure in failures(&report) {
        let cause = Some("robustness/text-not-json").filter(|cause| failure["id"] != *cause);
        assert_eq!(failure["cause"].as_str(), cause);
    }
}

#[test]
fn a_tool_that_always_hangs_is_one_finding() {
    let shop = Shop::start(vec![tool("count", json!({})), tool("find", json!({}))], |call| {
        done(call).set_delay(std::time::Duration::from_secs(if call["params"]["name"] == "find" { 60 } else { 0 }))
    });
    let only = "--only tools/result-shape --only jsonrpc/request-answered --only fuzz/answers-in-time";
    let ran = run(&format!("review {only} --timeout 1s --url {}", shop.url())).exits(1);
    let ran = ran.says("fuzz/answers-in-time (find)").says("explains  jsonrpc/request-answered");
    assert_eq!(ran.stdout.lines().filter(|line| line.starts_with("FAIL ")).count(), 1, "{}", ran.stdout);
}

#[test]
fn the_repeat_of_a_message_that_answers_nothing_repeats_it() {
    let shop = Shop::start(vec![tool("count", json!({}))], |call| {
        let log = json!({"jsonrpc": "2.0", "method": "notifications/message", "params": {"level": "warn", "data": 1}});
        let stream = format!("data: {log}\n\ndata: {}\n\n", response(call, json!({"content": []})));
        ResponseTemplate::new(200).set_body_raw(stream, "text/event-stream")
    });
    let only = "--only logging/message-shape --only tools/result-shape";
    let report = run(&format!("check --revision 2025-06-18 {only} --json - --url {}", shop.url())).exits(1).json();
    let repeat = failures(&report)[0]["repeat"].as_str().unwrap().strip_prefix("mcpgrill ").unwrap();
    run(repeat).exits(1).says("logging/message-shape");
}

/// Answers as version 1 of the TypeScript SDK does, but for the words in which it refuses an unknown tool.
const IMITATION: &str = r#"
while read -r line; do
  id=$(printf '%s' "$line" | sed -n 's/^{"id":\([0-9]*\),.*/\1/p')
  result() { printf '{"result":%s,"jsonrpc":"2.0","id":%s}\n' "$1" "$id"; }
  error() { printf '{"jsonrpc":"2.0","id":%s,"error":{"code":%s,"message":"%s"}}\n' "$id" "$1" "$2"; }
  case $line in
    *'"notifications/'*) ;;
    *'"initialize"'*) result '{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
    *'"ping"'*) result '{}' ;;
    *'"tools/list"'*) result '{"tools":[]}' ;;
    *'"tools/call"'*'"name"'*) result "{\"content\":[{\"type\":\"text\",\"text\":\"$1\"}],\"isError\":true}" ;;
    *'"tools/call"'*) error -32603 '[\n {\n \"expected\": \"string\",\n \"code\": \"invalid_type\",' ;;
    *) error -32601 'Method not found' ;;
  esac
done
"#;

#[cfg(unix)]
#[test]
fn only_a_failure_in_the_sdks_own_way_is_the_sdks() {
    let folder = Folder::new();
    folder.write("server.sh", IMITATION);
    let grill = |command: &str, words: &str| {
        let flags = "--revision 2025-11-25 --only tools/unknown-tool-protocol-error --fail-on should";
        folder.run(&format!("{command} {flags} -- sh server.sh '{words}'"))
    };
    let stock = "MCP error -32602: Tool mcpgrill-absent.invalid not found";
    let report = grill("check --json -", stock).exits(1).json();
    assert_eq!((&report["sdk"]["name"], &failures(&report)[0]["owner"]), (&json!("typescript"), &json!("sdk")));
    grill("check --accept-sdk", stock).exits(0).says("fixed in 2.0.0");
    grill("review", stock).exits(0).says("TypeScript SDK, like 1.");
    grill("review", "No such thing").exits(1).says("TypeScript SDK, like 1.");
    grill("check --accept-sdk", "No such thing").exits(1);

    folder.run(&format!("init --revision 2025-11-25 -- sh server.sh '{stock}'")).exits(0);
    folder.run("check --only tools/unknown-tool-protocol-error --fail-on should").exits(0);
}
