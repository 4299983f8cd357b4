//! `test`.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use super::{assert_fits_the_schema, results, scenario};
use crate::mock::{Shop, response, tool};
use crate::support::{Folder, statuses};

pub const READ_BACK: &str = "\
tool = 'create_order'
arguments = { item = '{unique}', quantity = 2 }
capture = { order = '$.id' }

tool = 'get_order'
arguments = { id = '{order}' }
expect = { '$.quantity' = 2, '$.item' = '{unique}', '$.status' = { matches = '^open' } }

resource = 'orders://order/{order}'
expect = { '$' = { subset = { id = '{order}' } } }

tool = 'create_order'
arguments = { item = 'cup', quantity = 1 }
parallel = 10

tool = 'list_orders'
expect = { '$.orders' = { length = 12 } }

list = 'tools'
expect = { '$.tools[*].name' = { contains = 'export_orders' } }

prompt = 'absent'
error = -32602

tool = 'estimate_delivery'
arguments = { id = '{order}' }
answer = { elicitation = { country = 'abroad', express = true } }
contains = '5 days'

tool = 'summarize_order'
arguments = { id = '{order}' }
answer = { sampling = 'About {order}' }
expect = { '$' = 'About {order}' }

tool = 'read_attachment'
arguments = { uri = 'file:///srv/orders/ledger.txt' }
answer = { roots = ['file:///srv/orders'] }
contains = 'Margin'";

/// A shop whose `count` answers with how often it has been called, and whose `other` says nothing new.
fn counter() -> Shop {
    let calls = AtomicU64::new(0);
    Shop::start(vec![tool("count", json!({})), tool("other", json!({}))], move |call| {
        let n = if call["params"]["name"] == "count" { calls.fetch_add(1, Relaxed) + 1 } else { 0 };
        let text = json!({"n": n, "unit": "calls"}).to_string();
        ResponseTemplate::new(200).set_body_json(response(call, json!({"content": [{"type": "text", "text": text}]})))
    })
}

fn found(report: &Value) -> Vec<&str> {
    results(report).iter().map(|result| result["found"].as_str().unwrap_or_default()).collect()
}

#[test]
fn every_kind_of_step_runs_on_a_fresh_server_in_each_transport_and_revision() {
    let folder = Folder::new();
    let wrong = READ_BACK.replace("'$.quantity' = 2", "'$.quantity' = 3");
    folder.write("s.toml", scenario("First", READ_BACK) + &scenario("Second", READ_BACK) + &scenario("Wrong", &wrong));
    for (transport, revision) in ["stdio", "http"].into_iter().flat_map(|it| [(it, "2025-11-25"), (it, "2026-07-28")]) {
        folder.reference("t.toml", transport, &[], None);
        let report = folder.run(&format!("test s.toml --target t.toml --revision {revision} --json -")).exits(1).json();
        assert_eq!(found(&report), ["", "", "$.quantity is 2"], "{transport} {revision}");
        let failure = results(&report)[2];
        assert_eq!(failure["expected"], "$.quantity is 3 (get_order, s.toml:92)");
        assert!(failure["conversation"].to_string().contains("create_order"));
        assert_eq!(statuses(&report, "jsonrpc/version-member"), ["pass"]);
        assert_fits_the_schema(&report);
    }
}

#[test]
fn a_failure_repeats_and_goes_to_baselines_and_diffs() {
    let folder = Folder::new();
    folder.reference("mcpgrill.toml", "stdio", &[], None).write("s.toml", scenario("It lists", "tool = 'list_orders'"));
    folder.run("test s.toml --json old.json").exits(0);
    folder.write("s.toml", scenario("It lists", "tool = 'list_order'\nerror = true"));
    folder.run("test s.toml --json new.json --junit new.xml").exits(1).says("did you mean list_orders?");
    assert!(folder.read("new.xml").contains("s.toml:3"));
    folder.run("diff old.json new.json").exits(1).says("scenario/it-lists");
    let report: Value = serde_json::from_str(&folder.read("new.json")).unwrap();
    folder.run(results(&report)[0]["repeat"].as_str().unwrap().trim_start_matches("mcpgrill ")).exits(1);
    folder.run("test s.toml --baseline known.toml --update-baseline").exits(0).says("1 accepted failure");
}

#[test]
fn a_misspelt_argument_does_not_pass_for_the_expected_error() {
    let folder = Folder::new();
    let test = |step: &str| folder.write("s.toml", scenario("A", step)).run("test s.toml --demo");
    test("tool = 'get_order'\narguments = { number = 'ORD-99999999' }\nerror = true")
        .exits(1)
        .says("the tool has no argument `number`; it takes id");
    test("tool = 'get_order'\narguments = { id = 'ORD-99999999' }\nerror = true").exits(0);
}

#[test]
fn the_passive_checks_watch_a_scenario_that_passes() {
    let folder = Folder::new();
    folder
        .reference("t.toml", "stdio", &[], Some("jsonrpc/version-member"))
        .write("s.toml", scenario("A", "list = 'tools'"));
    folder.run("test s.toml --target t.toml").exits(1).says("1 of 1 scenario passed").says("jsonrpc/version-member");
}

#[test]
fn a_mistake_in_any_file_is_refused_before_any_call() {
    let (folder, shop) = (Folder::new(), counter());
    folder.write("a.toml", scenario("A", "tool = 'count'")).write("b.toml", scenario("B", "tol = 'count'"));
    folder
        .run(&format!("test . --url {}", shop.url()))
        .exits(2)
        .says("b.toml:4: unknown key `tol`; did you mean `tool`?");
    folder.write("b.toml", scenario("a!", "tool = 'count'"));
    folder.run(&format!("test . --url {}", shop.url())).exits(2).says("has this name too");
    assert!(shop.requests().is_empty());
    folder.run(&format!("test a.toml --deny-tool count --url {}", shop.url())).exits(3).says("tools.deny forbids");
    assert!(shop.calls().is_empty());
}

#[test]
fn a_step_is_retried_and_clean_up_follows_a_failure() {
    let (folder, shop) = (Folder::new(), counter());
    let steps = "tool = 'count'\nexpect = { '$.n' = 3 }\nretry = '20s'\n\n\
        tool = 'count'\nexpect = { '$.n' = { max = 5 } }\nparallel = 4\ncapture = { unit = '$.unit' }\n\n\
        tool = 'count'\ncapture = { never = '$.n' }";
    let cleanup = |name| format!("[[scenario.cleanup]]\ntool = 'other'\narguments = {{ it = '{{{name}}}' }}\n");
    folder.write("s.toml", scenario("A", steps) + &cleanup("never") + &cleanup("unit"));
    folder.run(&format!("test s.toml --url {}", shop.url())).exits(1).says("(2 of 4 calls failed)");
    assert_eq!(shop.calls()[7..], [json!({"name": "other", "arguments": {"it": "calls"}})]);
}

#[test]
fn each_row_is_a_pass_and_only_a_failing_one_is_named() {
    let folder = Folder::new();
    let step = "tool = 'create_order'\narguments = { item = '{item}', quantity = '{n}' }\nexpect = { '$.quantity' = '{want}' }";
    folder.write("rows.csv", "item;n;want\r\n007;2;2\r\ncup;3;4\r\n");
    folder.write("s.toml", scenario("A", step).replacen('\n', "\ndata = 'rows.csv'\n", 1));
    let report = folder.run("test s.toml --json - -- MCPGRILL serve").exits(1).json();
    assert_eq!((found(&report), &results(&report)[0]["subject"]), (vec!["$.quantity is 3"], &json!("rows.csv:3")));
}

#[test]
fn a_snapshot_fails_with_a_diff_until_it_is_updated_or_the_field_ignored() {
    let (folder, shop) = (Folder::new(), counter());
    let test = |flag: &str| folder.run(&format!("test s.toml {flag} --url {}", shop.url()));
    folder.write("s.toml", scenario("A", "tool = 'count'\nsnapshot = true"));
    test("").exits(1).says("no snapshot yet");
    test("--update").exits(0).says("wrote s.snap.json");
    test("").exits(1).says("-  \"n\": 2,").says("+  \"n\": 3,");
    folder.write("s.toml", folder.read("s.toml") + "ignore = ['$.n']");
    test("").exits(0);
    folder.write("s.toml", scenario("A", "tool = 'other'\nsnapshot = true"));
    test("--update").exits(0);
    assert!(!folder.read("s.snap.json").contains("\"count\""));
}

#[test]
fn a_step_calls_as_another_tenant_or_the_scenario_is_untested() {
    let folder = Folder::new();
    let steps = "tool = 'create_order'\narguments = { item = 'cup', quantity = 1 }\ncapture = { id = '$.id' }\n\n\
        tool = 'get_order'\narguments = { id = '{id}' }\nas = 'other_tenant'\nerror = 'isError'\n\n\
        tool = 'get_order'\narguments = { id = '{id}' }\nas = 'expired'\nerror = true\n\n\
        tool = 'get_order'\narguments = { id = '{id}' }";
    folder.write("s.toml", scenario("A", steps));
    folder.run("test s.toml --demo").exits(0);
    folder.run("test s.toml -- MCPGRILL serve").exits(3).says("tokens travel only over HTTP");
}
