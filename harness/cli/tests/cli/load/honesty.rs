//! What a run says of itself: whether it passed, whose limit it met, and how to repeat it.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use serde_json::Value;
use wiremock::ResponseTemplate;

use super::mock::{Scripted, text};
use super::{load_reference, number, result};
use crate::support::{Folder, run, statuses};

#[test]
fn failed_calls_fall_short_unless_a_threshold_accepts_them() {
    let turn = AtomicUsize::new(0);
    let server = Scripted::start(move |call| match turn.fetch_add(1, Relaxed) % 10 {
        0 => ResponseTemplate::new(500),
        _ => text(call, "hi"),
    });
    let flags = "--sessions 2 --think 10ms --duration 1s";
    let ran =
        server.load(flags).exits(0).says("Fell short").says("calls failed (--threshold 'errors<1%' would gate that)");
    assert!(!ran.stderr.contains("Passed"));
    server.load(&format!("{flags} --threshold 'errors<40%'")).exits(0).says("Passed");
}

#[test]
fn sessions_that_did_not_open_fall_short() {
    let opened = AtomicUsize::new(0);
    let is_full = move |_: &_, message: &Value| {
        (message["method"] == "initialize" && opened.fetch_add(1, Relaxed) >= 12)
            .then(|| ResponseTemplate::new(503).set_delay(Duration::from_secs(60)))
    };
    let server = Scripted::intercepting(is_full, |call| text(call, "hi"));
    let flags = "--sessions 12 --think 20ms --duration 100ms --timeout 2s";
    server.load(flags).exits(0).says("of 12 sessions opened (--threshold 'sessions>=12'");
    Scripted::start(|call| text(call, "hi")).load(&format!("{flags} --threshold 'sessions>=13'")).exits(1);
}

#[test]
fn too_few_sessions_of_our_own_are_not_held_against_the_server() {
    let server = Scripted::start(|call| text(call, "hi").set_delay(Duration::from_millis(300)));
    let ran = server
        .load("--sessions 2 --rate 10 --duration 1500ms")
        .exits(0)
        .says("mcpgrill's own 2 sessions held the load back");
    assert!((3..=8).contains(&number(&ran.json(), "/needed_sessions")));
    let report = server.load("--sessions 2 --rate 40 --duration 1s --threshold 'p99<600ms'").exits(3).json();
    assert_eq!(["load/calls-succeed", "load/threshold"].map(|id| statuses(&report, id).concat()), ["pass", "untested"]);
    server
        .load("--sessions 1 --find-capacity --rate 2 --duration 1s")
        .exits(0)
        .says("ended the search, not the server");
}

#[test]
fn the_last_second_has_its_length_and_each_stage_its_figures() {
    let stages =
        "[load]\nrate = 20\nstages = [{ duration = '700ms' }, { duration = '0s', rate = 100 }, { duration = '600ms' }]";
    let report = load_reference("stdio", None, stages, "").exits(0).json();
    let (first, second) = (number(&report, "/stages/0/calls"), number(&report, "/stages/1/calls"));
    assert!(second > 2 * first && first + second == number(&report, "/calls"), "{report:#}");
    let (last, whole) = (&report["load"]["series"][1]["seconds"], &report["load"]["seconds"]);
    assert!((1.0 + last.as_f64().unwrap() - whole.as_f64().unwrap()).abs() < 0.002);
}

#[test]
fn the_stateless_default_says_what_it_leaves_out() {
    let has_note = |flags| load_reference("http", None, "", flags).exits(0).stdout.contains("sessions stay untested");
    assert!(has_note("--rate 10 --duration 300ms") && !has_note("--rate 10 --duration 300ms --revision 2026-07-28"));
}

#[test]
fn the_repeat_line_keeps_every_flag() {
    let flags =
        "--progress --abandon 0.25 --arrivals 20 --duration 300ms --csv s.csv --fail-on policy --revision 2025-06-18";
    let report = load_reference("http", None, "", &format!("{flags} --threshold 'max<1ns'")).exits(1).json();
    let repeat = result(&report, "load/threshold")["repeat"].as_str().unwrap();
    assert!(flags.split("--").all(|flag| repeat.contains(&format!("--{}", flag.trim()))), "{repeat}");
}

#[test]
fn a_diff_always_shows_the_figures_and_its_floor_can_be_set() {
    let folder = Folder::new();
    let mut report = run("load --demo --sessions 1 --think 10ms --duration 200ms --json -").json();
    for (name, ms) in [("old.json", 10.0), ("new.json", 11.0)] {
        let latency = serde_json::json!({"p50": ms, "p99": ms});
        report["load"]["series"] = vec![serde_json::json!({"calls": 100, "latency_ms": latency}); 5].into();
        report["load"]["latency_ms"] = latency;
        folder.write(name, report.to_string());
    }
    folder.run("diff old.json new.json").exits(0).says("11.0 ms").says("+10.0%");
    folder.run("diff old.json new.json --floor 5%").exits(1).says("1 regression: latency p50");
}
