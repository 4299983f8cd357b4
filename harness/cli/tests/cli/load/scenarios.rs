//! Scenario files under load.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::mock::{Scripted, answer, text};
use super::number;
use crate::support::Folder;

const ORDERS: &str = r#"
    [[scenario]]
    name = "Read back"
    data = "rows.csv"
    weight = 3
    step = [
        { tool = "create_order", arguments = { item = "{unique}", quantity = "{n}" }, capture = { order = "$.id" } },
        { tool = "get_order", arguments = { id = "{order}" }, expect = { "$.quantity" = "{n}" }, parallel = 2 },
        { tool = "get_order", arguments = { id = "ORD-99999999" }, error = true },
    ]
    [[scenario]]
    name = "Browse"
    step = [{ list = "tools" }, { resource = "orders://notice", think = "1ms" }, { prompt = "none", error = -32602 }]
"#;

fn load_mock(server: &Scripted, scenario: &str, flags: &str) -> crate::support::Ran {
    let aim = server.aim().replace("--tool echo", "--scenario s.toml");
    Folder::new()
        .write("s.toml", format!("[[scenario]]\nname = 'A'\n{scenario}"))
        .run(&format!("{aim} --json - {flags}"))
}

#[test]
fn scenarios_run_by_their_weights_with_figures_for_each_step_and_each_whole() {
    for (transport, revision) in
        [("http", "2026-07-28"), ("http", "2025-06-18"), ("sse", "2024-11-05"), ("stdio", "2025-11-25")]
    {
        let folder = Folder::new();
        folder.reference("t.toml", transport, &[], None).write("s.toml", ORDERS).write("rows.csv", "n\n1\n2\n3\n");
        let flags =
            format!("--revision {revision} --rate 20 --duration 1s --progress --threshold 'Read back:errors<=0%'");
        let report = folder.run(&format!("load --target t.toml --scenario s.toml --json - {flags}")).exits(0).json();
        let (orders, browses) = (number(&report, "/scenarios/0/runs"), number(&report, "/scenarios/1/runs"));
        assert!(number(&report, "/failed") == 0 && browses > 0 && orders > browses, "{report:#}");
        assert!(number(&report, "/operations/1/calls") >= 2 * orders);
        assert_eq!(report["load"]["pacing"]["unit"], "scenarios");
        let merged = folder.write("a.json", report.to_string()).run("merge a.json --json -").exits(0).json();
        assert_eq!(merged["load"]["scenarios"], report["load"]["scenarios"]);
    }
}

#[test]
fn an_unmet_expectation_ends_the_pass_and_the_clean_up_gets_its_capture() {
    let server = Scripted::start(|call| text(call, &json!({"id": call["id"], "n": 1}).to_string()));
    let scenario = r#"
        step = [{ tool = "make", capture = { id = "$.id" }, expect = { "$.n" = 2 } }, { tool = "never" }]
        cleanup = [{ tool = "remove", arguments = { id = "{id}" } }]"#;
    let report =
        load_mock(&server, scenario, "--rate 20 --duration 500ms").says("expected $.n is 2; found $.n is 1").json();
    assert_eq!(number(&report, "/scenarios/0/failed"), number(&report, "/failures/expectation"));
    assert_eq!(number(&report, "/operations/1/calls"), 0);
    let ids = |tool: &str, at| -> BTreeSet<_> {
        let calls = server.calls().into_iter().filter(|(_, call)| call["params"]["name"] == tool);
        calls.filter_map(|(_, call)| call.pointer(at).and_then(Value::as_u64)).collect()
    };
    assert!(!ids("make", "/id").is_empty() && ids("make", "/id") == ids("remove", "/params/arguments/id"));
}

#[test]
fn an_answer_is_not_held_against_its_own_capture() {
    let server = Scripted::start(|call| {
        let result = json!({"content": [], "structuredContent": {"id": call["id"]}});
        let body = format!(r#"{{"jsonrpc":"2.0","id":{},"result":{result}}}"#, call["id"]);
        wiremock::ResponseTemplate::new(200).set_body_raw(body, "application/json")
    });
    let scenario = r#"step = [
        { tool = "a", capture = { id = "$.id" } },
        { tool = "b", capture = { id = "$.id" }, expect = { "$.id" = "{id}" } },
    ]"#;
    let report = load_mock(&server, scenario, "--sessions 1 --duration 1s").json();
    assert_eq!(
        (number(&report, "/operations/0/failed"), number(&report, "/failures/expectation")),
        (0, number(&report, "/operations/1/calls"))
    );
}

#[test]
fn a_step_that_is_retried_fails_only_once_its_time_is_up() {
    let server = Scripted::start(|call| answer(call, "result", json!({"content": [], "isError": true})));
    let report =
        load_mock(&server, "step = [{ tool = 'poll', retry = '400ms' }]", "--sessions 1 --duration 1500ms").json();
    assert!((1..number(&report, "/calls") / 2 + 1).contains(&number(&report, "/failed")), "{report:#}");
}

#[test]
fn what_cannot_run_under_load_is_named_before_any_call() {
    let server = Scripted::start(|call| text(call, "hi"));
    load_mock(&server, "step = [{ tool = 'a', as = 'other_tenant' }]", "").exits(2).says("a session has one caller");
    load_mock(&server, "recorded = true\nstep = [{ tool = 'a' }]", "").exits(2).says("--allow-tool a");
    load_mock(&server, "step = [{ tool = 'a' }]", "--deny-tool a").exits(2).says("s.toml:1");
    assert_eq!(server.count("tools/call"), 0);
}
