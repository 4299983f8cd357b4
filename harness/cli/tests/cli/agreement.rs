//! `check`, `fuzz` and `load` judge the same answer alike, and ask for it alike.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use crate::mock::{Shop, response, tool};
use crate::support::run;

const COMMANDS: [&str; 3] = [
    "check --only 'tools/result-shape' --only 'tools/structured-*' --only 'jsonrpc/version-member'",
    "fuzz --seed 1 --cases 4 --only count",
    "load --tool count --rate 20 --duration 300ms --sessions 1",
];

fn sound() -> Value {
    json!({"content": [{"type": "text", "text": "{\"n\":1}"}], "structuredContent": {"n": 1}})
}

/// Asserts that every command fails exactly the must rules `expected`, on a server that sends these events for a call.
#[track_caller]
fn assert_all_fail(revision: &str, expected: &[&str], events: fn(&Value) -> Vec<Value>) {
    let mut count = tool("count", json!({}));
    count["outputSchema"] = json!({"type": "object", "required": ["n"]});
    let shop = Shop::start(vec![count], move |call| {
        let stream: String = events(call).iter().map(|event| format!("data: {event}\n\n")).collect();
        ResponseTemplate::new(200).set_body_raw(stream, "text/event-stream")
    });
    for command in COMMANDS {
        let report = run(&format!("{command} --json - --revision {revision} --url {}", shop.url())).json();
        let results = report["results"].as_array().unwrap().iter();
        let broken = results.filter(|result| result["status"] == "fail" && result["level"] == "must");
        let ids: BTreeSet<_> = broken.filter_map(|result| result["id"].as_str()).collect();
        assert_eq!(Vec::from_iter(ids), expected, "{command}");
        // The fast path of load judges every call, and the passive checks only a sample.
        if let Some(load) = report.get("load") {
            assert_eq!(load["failed"], if expected.is_empty() { json!(0) } else { load["calls"].clone() });
        }
    }
    assert!(shop.requests().iter().all(|request| request.headers["accept-encoding"] == "identity"));
}

#[test]
fn a_sound_result_passes() {
    assert_all_fail("2025-06-18", &[], |call| vec![response(call, sound())]);
}

#[test]
fn batches_pass_in_the_revision_that_has_them() {
    assert_all_fail("2025-03-26", &[], |call| {
        let notification = json!({"jsonrpc": "2.0", "method": "notifications/message", "params": {"level": "info", "data": "working"}});
        vec![json!([notification, notification]), json!([response(call, sound())])]
    });
}

#[test]
fn a_block_without_its_text_fails() {
    assert_all_fail("2025-06-18", &["tools/result-shape"], |call| {
        vec![response(call, json!({"content": [{"type": "text"}], "structuredContent": {"n": 1}}))]
    });
}

#[test]
fn content_off_its_schema_fails() {
    assert_all_fail("2025-06-18", &["tools/structured-matches-schema"], |call| {
        vec![response(call, json!({"content": [], "structuredContent": {}}))]
    });
}

#[test]
fn another_version_of_json_rpc_fails() {
    assert_all_fail("2025-06-18", &["jsonrpc/version-member"], |call| {
        vec![json!({"jsonrpc": "1.0", "id": call["id"], "result": sound()})]
    });
}
