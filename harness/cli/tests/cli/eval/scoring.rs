//! Each figure equals the value that was worked out from the script.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::model::{APIS, Model, Turn, calls, done, refusal};
use super::{Bench, answer, numbered, outcomes, tools};
use crate::mock::Shop;
use crate::support::{Folder, statuses};

const A1: &str = r#"{"id":"A1"}"#;
const CASES: &str = "\
ask = 'right'\ntool = 'get'\narguments = { id = 'A1' }

ask = 'wrong value'\ntool = 'get'\narguments = { id = { matches = '^B' } }

ask = 'wrong, then right'\ntool = 'get'\narguments = { id = 'A1' }

ask = 'malformed, then right'\ntool = 'get'\narguments = { id = 'A1' }

ask = 'parallel'\ntool = 'get'\nexpect = { '$.id' = 'A1' }

ask = 'unknown'\ntool = ['get', 'list']

ask = 'off its schema'\ntool = 'create'\narguments = { item = 'tea' }

ask = 'sequence'\nstep = [{ tool = 'list', capture = { id = '$.id' } }, { tool = 'get', arguments = { id = '{id}' } }]

ask = 'none'

ask = 'needless'

ask = 'held back'\ntool = 'get'\nheld_out = true

ask = 'also held back'\nheld_out = true";

fn script(ask: &str, turn: usize) -> Turn {
    match (ask, turn) {
        ("right" | "wrong value", 0) | ("wrong, then right" | "malformed, then right" | "sequence", 1) => {
            calls("get", A1)
        }
        ("wrong, then right" | "sequence" | "needless" | "held back", 0) => calls("list", "{}"),
        ("malformed, then right", 0) => calls("get", r#"{"id": "A1"#),
        ("parallel", 0) => Turn::Calls(vec![("list", "{}"), ("get", r#"{"id":"B2"}"#), ("get", A1)]),
        ("unknown", 0) => calls("find", "{}"),
        ("off its schema", 0) => calls("create", r#"{"item":"tea","quantity":"two"}"#),
        _ => done(),
    }
}

// case                   tool  arguments  turns  calls  invalid  needless  results from the server
// right                  yes   yes        2      1      0        0         1
// wrong value            yes   no         2      1      0        0         1
// wrong, then right      no               3      2      0        1         2
// malformed, then right  yes   no         3      2      1        1         1
// parallel               yes   yes        2      3      0        2         3
// unknown                no               2      1      1        0         0
// off its schema         yes   no         2      1      1        0         0
// sequence               yes   yes        3      2      0        0         2
// none                   yes              1      0      0        0         0
// needless               no               2      1      0        1         1
// all ten                7     3 of 6     22     14     3        5         11
#[test]
fn every_figure_is_as_worked_out_through_rate_limits_in_both_apis() {
    for api in APIS {
        let mut seen = HashSet::new();
        let limited = move |ask: &str, turn| match seen.insert((ask.to_owned(), turn)) {
            true => refusal(if turn == 1 { 529 } else { 429 }, "slow down"),
            false => script(ask, turn),
        };
        let (bench, model) = (Bench::new(CASES), Model::start(api, limited));
        let report = bench.report(&model, "", 0);
        let eval = &report["eval"];
        let figures = [
            ("selection_accuracy", 0.7),
            ("argument_accuracy", 0.5),
            ("invalid_call_rate", 3.0 / 14.0),
            ("needless_calls_per_task", 0.5),
            ("mean_turns", 2.2),
            ("calls_per_task", 1.4),
            ("result_tokens_per_task", 11.0),
        ];
        figures.into_iter().for_each(|(name, figure)| assert_eq!(eval[name], figure, "{api}: {name}"));
        assert_eq!(eval["intervals"]["selection_accuracy"], json!([0.3968, 0.8922]));
        assert_eq!([&eval["held_out"]["selection_accuracy"], &eval["held_out"]["mean_turns"]], [0.5, 1.5]);
        assert_eq!(eval["held_out"]["argument_accuracy"], Value::Null);
        assert_eq!(
            (&eval["tokens"], &report["run"]["tokens_spent"]),
            (&json!({"input": 2500, "output": 250}), &json!(2750))
        );
        assert_eq!((model.requests().len(), bench.shop.calls().len()), (50, 12));
        let confusions = json!([
            {"expected": [], "chosen": "list", "count": 1},
            {"expected": ["get"], "chosen": "list", "count": 1},
            {"expected": ["get", "list"], "chosen": "find", "count": 1},
        ]);
        assert_eq!(eval["confusions"], confusions);
    }
}

#[test]
fn every_format_shows_the_confusion_and_none_a_held_out_case() {
    let (bench, model) = (Bench::new(CASES), Model::start("openai", script));
    let ran =
        bench.run(&model, "-v --json a.json --junit a.xml --sarif a.sarif --markdown a.md --html a.html").exits(0);
    let ran = ran.says("Fell short: the right tool in 7 of 10 cases").says("sending 12 cases").says("with no key");
    let is_side_by_side =
        |line: &str| line.contains("Returns one order.") && line.contains("Returns the newest orders.");
    assert!(ran.stdout.lines().any(is_side_by_side), "{}", ran.stdout);
    let files = ["a.json", "a.xml", "a.sarif", "a.md", "a.html"].map(|name| bench.folder.read(name));
    for text in files.iter().chain([&ran.stdout]) {
        assert!(text.contains("wrong, then right") && text.contains("it called list, and not get"), "{text}");
        assert!(!text.contains("held back"), "{text}");
    }
    assert_eq!(bench.folder.run("render a.json -v").stdout, ran.stdout);
    bench.run(&model, "--show-held-out").says("held back");
    bench.run(&model, "--only 'held back'").exits(2).says("matches no case");
}

#[test]
fn thresholds_gate() {
    let (bench, model) = (Bench::new(CASES), Model::start("openai", script));
    let held =
        "--threshold 'selection_accuracy>=70%' --threshold 'mean_turns<2.3' --threshold 'held_out:selection>0.4'";
    bench.run(&model, held).exits(0).says("Passed: 3 thresholds held");
    bench.run(&model, "--threshold 'selection_accuracy>70%'").exits(1).says("70.0% (7 of 10)");
    bench.run(&model, "--threshold 'held_out:arguments>50%'").exits(3).says("nothing that this threshold covers");
    bench.run(&model, "--threshold 'p99<5ms'").exits(2).says("the measures are selection_accuracy");
    bench.run(&model, "--fail-on advice").exits(1).says("FAIL advice eval/right-tool");
    bench
        .folder
        .write("cases.toml", "thresholds = ['invalid_call_rate<20%']\n".to_owned() + &bench.folder.read("cases.toml"));
    assert_eq!(statuses(&bench.report(&model, "", 1), "eval/threshold"), ["fail"]);
}

#[test]
fn order_counts_between_turns_and_not_within_one() {
    let steps = "step = [{ tool = 'get', arguments = { id = 'A1' } }, { tool = 'list' }]";
    let cases = format!(
        "ask = 'at once'\n{steps}\n\nask = 'reversed'\n{steps}\n\nask = 'reversed'\nany_order = true\n{steps}\n\n\
         ask = 'half'\n{steps}\n\nask = 'reversed'\ntool = 'get'\nmay_call = 'list'\n\nask = 'half'\ntool = ['list', 'get']"
    );
    let model = Model::start("anthropic", |ask, turn| match (ask, turn) {
        ("at once", 0) => Turn::Calls(vec![("list", "{}"), ("get", A1)]),
        ("reversed", 0) => calls("list", "{}"),
        ("reversed", 1) | ("half", 0) => calls("get", A1),
        _ => done(),
    });
    let report = Bench::new(&cases).report(&model, "", 0);
    assert_eq!(outcomes(&report), ["right", "wrong-tool", "right", "wrong-tool", "right", "right"]);
    assert_eq!(report["eval"]["counts"]["needless_calls"], 1);
}

#[test]
fn earlier_turns_and_given_results_reach_the_model() {
    let case = "history = [{ user = 'Hi' }, { tool = 'list', result = { id = 'A7' } }, { assistant = 'A7' }]\n\
                ask = 'And?'\ntool = 'get'\nresult = 'a given result'";
    for api in APIS {
        let model = Model::start(api, |_, turn| if turn == 0 { calls("get", A1) } else { done() });
        let bench = Bench::new(case);
        bench.run(&model, "--temperature 0.5").exits(0).says("Passed");
        let last = model.bodies().pop().unwrap();
        let roles = Vec::from_iter(last["messages"].as_array().unwrap().iter().map(|it| it["role"].as_str().unwrap()));
        let result = if api == "openai" { "tool" } else { "user" };
        assert_eq!(roles, ["user", "assistant", result, "assistant", "user", "assistant", result]);
        assert!(
            last["messages"][2].to_string().contains("A7")
                && last["messages"][6].to_string().contains("a given result")
        );
        assert_eq!((&last["temperature"], bench.shop.calls().len()), (&json!(0.5), 0));
    }
}

#[test]
fn each_repeat_is_asked_once_and_a_rerun_is_free_and_the_same() {
    let mut asked = 0;
    let model = Model::choosing(move |_| {
        asked += 1;
        if asked % 4 == 0 { done() } else { calls("list", "{}") }
    });
    let bench = Bench::new(&numbered(3));
    let first = bench.report(&model, "--repeat 4 --jobs 1", 0);
    assert_eq!((&first["eval"]["selection_accuracy"], model.requests().len()), (&json!(0.75), 21));
    assert_eq!(first["eval"]["intervals"]["selection_accuracy"], json!([0.4677, 0.9111]));
    let second = bench.report(&model, "--repeat 4", 0);
    assert_eq!(
        (&second["eval"], &second["run"]["tokens_spent"], model.requests().len()),
        (&first["eval"], &json!(0), 21)
    );

    let mut reworded = tools();
    reworded[0]["description"] = "Another".into();
    let changed = Bench { shop: Shop::start(reworded, |request| answer(request, "")), ..bench };
    assert_eq!(changed.report(&model, "", 0)["run"]["cached_answers"], 0);
}

#[test]
fn a_client_s_names_go_to_the_model_and_the_server_s_come_back() {
    let model = Model::choosing(|_| calls("mcp__shop__list", "{}"));
    let bench = Bench::new(&numbered(1));
    bench.folder.write("shop.toml", "name = 'shop'");
    let report = bench.report(&model, "--client claude-code --target shop.toml", 0);
    assert_eq!(model.bodies()[0]["tools"][1]["function"]["name"], "mcp__shop__list");
    assert_eq!((outcomes(&report), &bench.shop.calls()[0]["name"]), (vec!["right"], &json!("list")));
}

#[test]
fn the_demo_has_thirty_cases_and_says_how_to_start_a_model() {
    let (folder, model) = (Folder::new(), Model::choosing(|_| calls("get_order", r#"{"id":"ORD-00000001"}"#)));
    folder.run("eval --demo").exits(2).says("llama-server --jinja").says("--base-url");
    let report = folder.run(&format!("eval --demo {} --json -", model.flags())).exits(0).json();
    assert_eq!(
        (report["eval"]["cases"].as_array().unwrap().len(), &report["eval"]["model_labelled"]),
        (30, &json!(30))
    );
    assert_eq!((&report["eval"]["counts"]["right_tool"], &report["called"]), (&json!(4), &json!(["get_order"])));
}
