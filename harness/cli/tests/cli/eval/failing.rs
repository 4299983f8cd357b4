//! An API that fails, a limit or an interruption leaves a case untested, and never wrong.

use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use super::model::{APIS, Model, Turn, calls, done, refusal};
use super::{Bench, numbered, outcomes, tools};
use crate::mock::Shop;
use crate::support::statuses;

fn right(turn: usize) -> Turn {
    if turn == 0 { calls("list", "{}") } else { done() }
}

#[test]
fn a_failed_case_is_left_out_of_the_figures_and_asked_again_next_time() {
    for api in APIS {
        let model = Model::start(api, |ask, turn| match (ask, turn) {
            ("1", 0) => refusal(500, "it broke"),
            ("2", 1) => refusal(400, "too long"),
            ("3", 0) => Turn::Http(ResponseTemplate::new(200).set_body_string("<html>Sign in")),
            ("4", 0) | ("5", 1) => Turn::Cut,
            _ => right(turn),
        });
        let bench = Bench::new(&numbered(6));
        let report = bench.report(&model, "--threshold 'turns<1'", 3);
        assert_eq!(outcomes(&report), ["right", "untested", "untested", "untested", "untested", "right"]);
        assert_eq!(
            (&report["eval"]["selection_accuracy"], &report["eval"]["counts"]["untested"]),
            (&json!(1.0), &json!(4))
        );
        assert_eq!(statuses(&report, "eval/threshold"), ["untested"]);
        assert_eq!(model.requests().len(), 2 + 6 + 2 + 1 + 1 + 2);
        let ran = bench.run(&model, "").exits(3).says("HTTP 500: it broke").says("HTTP 400: too long");
        ran.says("<html>Sign in").says("raise --max-tokens");
        assert_eq!(model.requests().len(), 14 + 6 + 1 + 1);
    }
}

#[test]
fn what_would_fail_every_request_is_not_tried_for_each_case() {
    let spent = ResponseTemplate::new(429).set_body_json(json!({"error": {"code": "insufficient_quota"}}));
    let failures = [
        (refusal(401, "bad key"), 1, "is the right key in OPENAI_API_KEY?"),
        (Turn::Http(spent), 1, "insufficient_quota"),
        (Turn::Http(ResponseTemplate::new(429).insert_header("retry-after", "3600")), 1, "a wait of 3600 s"),
        (refusal(503, "down"), 4 * 6, "HTTP 503: down"),
    ];
    for (failure, requests, words) in failures {
        let model = Model::choosing(move |_| failure.clone());
        Bench::new(&numbered(9)).run(&model, "--jobs 1").exits(3).says("9 of 9 attempts went untested").says(words);
        assert_eq!(model.requests().len(), requests);
    }
}

#[test]
fn turns_and_tokens_are_limited() {
    let (bench, endless) = (Bench::new(&numbered(3)), Model::start("openai", |_, _| calls("list", "{}")));
    let report = bench.report(&endless, "--max-turns 3 --no-cache", 0);
    assert_eq!([&report["eval"]["mean_turns"], &report["eval"]["needless_calls_per_task"]], [3.0, 2.0]);

    let model = Model::start("openai", |_, turn| right(turn));
    assert_eq!(outcomes(&bench.report(&model, "--token-budget 330 --jobs 1", 3)), ["right", "untested", "untested"]);
    assert_eq!(bench.report(&model, "--token-budget 330 --jobs 1", 0)["eval"]["selection_accuracy"], 1.0);
    assert_eq!(model.requests().len(), 6);
}

#[test]
fn a_server_that_does_not_answer_leaves_its_case_untested() {
    let bench = Bench::with(&numbered(1), Shop::start(tools(), |_| ResponseTemplate::new(502)));
    let report = bench.report(&Model::start("openai", |_, turn| right(turn)), "", 3);
    assert_eq!((outcomes(&report), &report["eval"]["selection_accuracy"]), (vec!["untested"], &Value::Null));
}

#[cfg(unix)]
#[test]
fn an_interrupted_run_goes_on_where_it_stopped() {
    use std::process::{Command, Stdio};
    use std::time::Duration;

    let (stalling, stalled) = std::sync::mpsc::channel();
    let mut stalling = Some(stalling);
    let model = Model::start("openai", move |ask, turn| match stalling.take_if(|_| ask == "2") {
        Some(stalling) => {
            stalling.send(()).unwrap();
            Turn::Http(ResponseTemplate::new(500).set_delay(Duration::from_secs(60)))
        }
        None => right(turn),
    });
    let bench = Bench::new(&numbered(3));
    let mut command = bench.folder.command(&bench.line(&model, "--jobs 1 --json -"));
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    stalled.recv_timeout(Duration::from_secs(60)).unwrap();
    Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap();
    let partial = crate::support::Ran::of(child.wait_with_output().unwrap()).exits(130).json();
    assert_eq!((outcomes(&partial), &partial["partial"]), (vec!["right"; 2], &json!(true)));
    let run = &bench.report(&model, "", 0)["run"];
    assert_eq!([&run["cached_answers"], &run["answers"]], [4, 2]);
}
