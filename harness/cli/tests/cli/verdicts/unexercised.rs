//! A run that did not exercise something does not say that it passed.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;
use wiremock::{Request, ResponseTemplate};

use super::{REVISION, echo, error, message, run_on, text};
use crate::mock::{Shop, done, tool};
use crate::support::{Folder, run, statuses};

const CHECK: &str =
    "check --revision 2025-11-25 --only tools/result-shape --only 'ping/*' --only tools/failure-as-iserror";
const FUZZ: &str = "fuzz --revision 2025-11-25 --seed 1 --cases 3";
const OK: &str = "probes.ok = { tool = 'echo', arguments.message = '{unique}' }";

#[test]
fn a_probe_that_must_succeed_and_never_does_is_named() {
    run_on(&Shop::start(echo(), done), OK, CHECK).exits(0);
    let broken = Shop::start(echo(), |call| text(call, "no database", true));
    run_on(&broken, OK, CHECK).exits(3).says("probes.ok must succeed, but its call to echo got isError: no database");
    // Arguments that mcpgrill made up may be refused.
    run_on(&broken, "", CHECK).exits(0);
}

#[test]
fn so_is_a_probe_of_a_tool_that_is_not_there() {
    let shop = Shop::start(vec![tool("get_order", json!({}))], done);
    for (kind, command) in [("ok", CHECK), ("failing", CHECK), ("ok", FUZZ)] {
        let probe = format!("probes.{kind}.tool = 'get_ordr'");
        run_on(&shop, &probe, command)
            .exits(3)
            .says(&format!("probes.{kind} names get_ordr, which the server does not list"));
    }
    let access = format!("check {REVISION} --only tools/access-controlled");
    run_on(&shop, "probes.forbidden.tool = 'get_ordr'", &access).exits(3).says("did you mean get_order?");
    run_on(&shop, "probes.forbidden.tool = 'hidden_from_this_caller'", &access).exits(0);
}

#[test]
fn a_server_that_serves_no_call_was_not_tested() {
    let unknown = Shop::start(echo(), |call| error(200, &call["id"], -32601, "Method not found"));
    run_on(&unknown, "", CHECK).exits(3).says("no tools/call of what the server lists was served");
    run_on(&Shop::start(echo(), |_| ResponseTemplate::new(401)), "", CHECK).exits(3).says("HTTP 401");
}

#[test]
fn nor_was_one_whose_quota_ran_out() {
    for (command, quota) in [("check --only 'tools/*' --only 'ping/*'", 10), (FUZZ, 9), ("check --only 'ping/*'", 12)] {
        let requests = AtomicUsize::new(0);
        let spent = move |_: &Request| {
            let refusal = ResponseTemplate::new(429).insert_header("retry-after", "3600");
            (requests.fetch_add(1, Ordering::Relaxed) >= quota).then_some(refusal)
        };
        run_on(&Shop::behind(spent, echo(), |call| text(call, "refused", true)), "", command).exits(3);
    }
}

#[test]
fn an_error_about_a_rate_limit_is_not_waited_out() {
    let shop = Shop::start(vec![tool("policy", json!({}))], |call| text(call, "no such rate limit policy", true));
    let line = format!("check {REVISION} --only tools/failure-as-iserror");
    run_on(&shop, "probes.failing.tool = 'policy'", &line).exits(0);
    assert_eq!(shop.calls().len(), 1);
}

#[test]
fn fuzz_needs_the_list_and_a_case_for_what_it_is_asked_to_try() {
    let fail_list = |request: &Request| {
        let message = message(request);
        (message["method"] == "tools/list").then(|| error(200, &message["id"], -32602, "no"))
    };
    run_on(&Shop::behind(fail_list, echo(), done), "", FUZZ).exits(3).says("tools/list got error -32602");
    let impossible = tool("size", json!({"n": {"type": "integer", "minimum": 5, "maximum": 1}}));
    let shop = Shop::start([echo(), vec![impossible]].concat(), |call| text(call, "refused", true));
    run_on(&shop, "", &format!("{FUZZ} --only size --only echo")).exits(3).says("no case was sent to size");
}

#[test]
fn one_schema_that_cannot_be_judged_leaves_its_rule_untested() {
    let mut odd = tool("odd", json!({}));
    odd["inputSchema"]["$schema"] = json!("https://dialects.invalid/own");
    let shop = Shop::start([echo(), vec![odd]].concat(), done);
    let report = run_on(&shop, "", &format!("check {REVISION} --only tools/input-schema-valid --json -")).json();
    assert_eq!(statuses(&report, "tools/input-schema-valid"), ["untested"]);
}

#[test]
fn conformance_is_not_claimed_for_tools_that_were_never_called() {
    let line = format!("check {REVISION} --deny-tool '*' -- MCPGRILL serve");
    let ran = run(&line).exits(0).says("no tool was tested");
    assert!(!ran.stdout.contains("conforms"), "{}", ran.stdout);
}

#[test]
fn a_pattern_that_matches_nothing_draws_a_warning() {
    let shop = Shop::start(vec![tool("refund", json!({}))], done);
    let ran = run_on(
        &shop,
        "",
        &format!("{CHECK} --skip 'robustnes/*' --allow-tool 'x*' --deny-tool refnud --deny-tool 'y*'"),
    );
    let ran = ran.exits(0).says("--skip `robustnes/*` matches no check; did you mean `robustness/*`?");
    assert!(!ran.says("`x*` in --allow-tool").says("`refnud` in --deny-tool").stderr.contains("y*"));
}

#[test]
fn a_wrong_id_fails_under_an_http_error_once_the_request_was_read() {
    for (code, status) in [(-32601, "fail"), (-32000, "pass")] {
        let shop = Shop::start(echo(), move |_| error(404, &json!(987), code, "no"));
        let line = format!("check {REVISION} --only jsonrpc/response-id-matches --only tools/result-shape --json -");
        assert_eq!(statuses(&run_on(&shop, "", &line).json(), "jsonrpc/response-id-matches"), [status]);
    }
}

#[test]
fn a_run_that_cannot_start_replaces_an_earlier_report() {
    let finding = r#"{"format": 1, "check": "fuzz/survives-input", "subject": null, "revision": "2025-11-25",
        "steps": [{"number": 1, "method": "ping"}]}"#;
    for command in ["check", "fuzz", "load", "replay finding.json"] {
        let folder = Folder::new();
        folder.write("finding.json", finding).write("r.md", "Passed").write("known.toml", "# mine");
        let flags = "--json r.json --markdown r.md --junit r.xml --html r.html --baseline known.toml --update-baseline";
        folder.run(&format!("{command} {flags} -- no-such-server")).exits(3);
        assert!(folder.read("r.md").contains("Could not test"), "{command}");
        folder.run("render r.json").says("command not found: no-such-server");
        assert_eq!(folder.read("known.toml"), "# mine");
    }
}

#[test]
fn large_results_that_no_check_waits_for_do_not_fill_the_transcript() {
    let shop = Shop::start(echo(), |call| text(call, &"x".repeat(330_000), false));
    let line = format!(
        "check {REVISION} --max-message-mib 1 --allow-destructive --only 'robustness/cancel-*' --only 'tools/*' --json -"
    );
    let report = run_on(&shop, "", &line).json();
    assert_eq!(report.get("obstacles"), None);
    assert_eq!(statuses(&report, "robustness/cancel-retyped-id"), ["pass"]);
}
