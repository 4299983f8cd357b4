//! The file of cases: its mistakes, its schema, and a model's draft of it.

use serde_json::Value;

use super::model::{Model, Turn, calls, done};
use super::{Bench, outcomes};
use crate::support::run;

#[test]
fn a_mistake_is_named_with_its_line_before_the_model_is_asked() {
    let model = Model::choosing(|_| done());
    let mistakes = [
        ("ask = 'a'\ntol = 'get'", "cases.toml:3: unknown key `tol`; did you mean `tool`?"),
        ("ask = 'a'\ntool = 'gett'", "cases.toml:3: the server lists no tool `gett`; did you mean `get`?"),
        (
            "ask = 'a'\ntool = 'get'\narguments = { id = { matchs = 'a' } }",
            "cases.toml:4: unknown key `matchs`; did you mean `matches`?",
        ),
        ("ask = 'a'\ntool = 'get'\narguments = { id = '{unique}' }", "cases.toml:4: a model makes up its own"),
        ("ask = 'a'\narguments = { id = 'a' }", "cases.toml:1: `arguments`, `expect` and `result` need a `tool`"),
        ("ask = 'a'\ntool = 'get'\nstep = [{ tool = 'get' }]", "cases.toml:1: a case has `tool` or [[case.step]]"),
        ("ask = 'a'\nhistory = [{ user = 'a', assistant = 'b' }]", "cases.toml:3: a turn has `user`, or"),
        ("ask = 'a'\ntool = []", "cases.toml:3: `tool` names none"),
        ("tool = 'get'", "missing field `ask`"),
    ];
    mistakes.into_iter().for_each(|(case, words)| drop(Bench::new(case).run(&model, "").exits(2).says(words)));
    assert!(model.requests().is_empty());
}

#[test]
fn the_schema_takes_the_demo_s_cases_and_no_misspelt_key() {
    let schema = run("schema eval").exits(0).json();
    let fits = |file: &str| jsonschema::is_valid(&schema, &toml::from_str::<Value>(file).unwrap());
    assert!(fits(mcpgrill_targets::launch::DEMO_CASES) && !fits("[[case]]\nask = 'a'\nheldout = true"));
}

#[test]
fn a_draft_is_marked_and_runs_and_replaces_nothing() {
    let written = r#"Here you are:
```json
[{"ask": "Where is ${HOME}?", "tool": "get", "arguments": {"id": "${HOME}"}},
 {"ask": "What is new?", "tool": "list", "arguments": {}},
 {"ask": "What is new?", "tool": "list"},
 {"ask": "Cancel it", "tool": "cancel", "arguments": {}},
 {"ask": "Buy some", "tool": "create", "arguments": {"quantity": "some"}},
 {"ask": "Hello", "tool": null, "arguments": null},
 {"ask": "Cut sh"#;
    let model = Model::choosing(move |ask| match ask {
        "Where is ${HOME}?" => calls("get", r#"{"id":"${HOME}"}"#),
        "What is new?" => calls("list", "{}"),
        "Hello" => done(),
        _ => Turn::Says(written.to_owned()),
    });
    let bench = Bench::new("ask = 'mine'");
    bench.run(&model, "--draft").exits(2).says("cases.toml exists");
    std::fs::remove_file(bench.folder.path("cases.toml")).unwrap();
    bench
        .run(&model, "--draft")
        .exits(0)
        .says("3 model-labelled cases")
        .says("left out 3")
        .says("no case is about create");
    assert!(bench.shop.calls().is_empty() && model.bodies()[0].to_string().contains("Returns one order."));
    let report = bench.report(&model, "", 0);
    assert_eq!((outcomes(&report), report["eval"]["model_labelled"].as_u64()), (vec!["right"; 3], Some(3)));
}
