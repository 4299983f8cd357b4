//! Each diagnosis is made of a server that has its fault, and not of one that is just as slow or busy without it.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use super::mock::{Scripted, text};
use super::{assert_diagnosis, load_reference, number, result};
use crate::support::{Running, run, statuses};

const SESSIONS: &str = "--revision 2025-11-25";
const LONG: &str = "--revision 2025-11-25 --sessions 8 --think 100ms --duration 9s";

fn load(fault: &str, flags: &str) -> Value {
    load_reference("http", Some(fault), "", flags).exits(0).json()
}

#[test]
fn a_tool_that_blocks_is_named_and_explains_the_queue() {
    let report = load("load/tool-blocks-others", "--sessions 3 --duration 1s");
    assert_diagnosis(&report, "load/tool-blocks-others", "should", "a bystander's ping");
    assert_eq!(result(&report, "load/tool-blocks-others")["subject"], "get_order");
    assert_eq!(statuses(&report, "load/concurrency-cap"), ["not-applicable"]);
}

#[test]
fn a_pool_is_found_with_its_size_and_a_sweep_has_a_knee() {
    let report = load("load/concurrency-cap", "--sweep 1,8,24 --duration 1500ms");
    assert_diagnosis(&report, "load/concurrency-cap", "advice", "get_order takes");
    // On a busy machine the estimate of four may be off by one.
    let found = result(&report, "load/concurrency-cap")["found"].to_string();
    assert!((3..=5).any(|size| found.contains(&format!("about {size} at once"))), "{found}");
    assert_eq!(statuses(&report, "load/tool-blocks-others"), ["pass"]);
    assert_eq!((number(&report, "/sweep/knee"), number(&report, "/stages/2/sessions")), (8, 24));
}

#[test]
fn a_slow_tool_that_holds_up_nothing_passes_and_is_tried_alone_only_with_leave() {
    let server = Scripted::start(|call| text(call, "hi").set_delay(Duration::from_millis(150)));
    let verdicts =
        |report| ["load/tool-blocks-others", "load/concurrency-cap"].map(|id| statuses(&report, id).concat());
    let report = server.load("--sessions 16 --duration 500ms").exits(0).json();
    assert_eq!(number(&report, "/calls"), server.count("tools/call"));
    assert_eq!(verdicts(report), ["untested"; 2]);
    assert_eq!(
        verdicts(server.load("--sessions 16 --duration 500ms --allow-destructive").exits(0).json()),
        ["pass"; 2]
    );
}

#[test]
fn one_full_core_is_found_unless_the_machine_has_none_to_spare() {
    let report = load("load/one-core", "--sessions 4 --duration 3s");
    match result(&report, "load/one-core")["reason"].as_str() {
        Some(reason) => assert!(reason.contains("every core of this machine was busy"), "{reason}"),
        None => assert_diagnosis(&report, "load/one-core", "advice", "of CPU for each call"),
    }
}

#[test]
fn files_that_pile_up_are_found_in_a_server_that_pid_names() {
    let server = Running::start(&["--fault", "load/resource-growth"]);
    let report = run(&format!("load --url {} --pid {} {LONG} --json -", server.url, server.id())).exits(1).json();
    assert_diagnosis(&report, "load/resource-growth", "robustness", "open files grew steadily");
    run(&format!("load --url {} --pid 4000000000", server.url)).exits(2).says("no process with the id");
}

#[test]
#[ignore = "takes 20 s"]
fn a_slow_leak_earns_a_warning() {
    let report = load("load/memory-growth:slowly", "--rate 100 --duration 20s");
    assert_diagnosis(&report, "load/memory-growth", "should", "an hour at this load");
}

#[test]
fn what_abandoned_sessions_keep_is_advice_and_no_other_leak() {
    let report = load("load/abandoned-sessions-freed", &format!("{SESSIONS} --arrivals 20 --duration 9s"));
    assert_diagnosis(&report, "load/abandoned-sessions-freed", "advice", "It stopped when all sent a DELETE");
    assert_eq!(statuses(&report, "load/memory-growth"), ["pass"]);
}

#[test]
fn a_promised_expiry_is_held_against_the_oldest_abandoned_session() {
    let (promise, flags) = ("[policy]\nsession_expiry = '100ms'", "--arrivals 10 --abandon 1 --duration 2500ms");
    let report = load_reference("http", None, promise, &format!("{SESSIONS} {flags}")).exits(1).json();
    assert_diagnosis(&report, "load/abandoned-sessions-freed", "policy", "still answered a ping");

    let forgets = |_: &_, message: &Value| (message["method"] == "ping").then(|| ResponseTemplate::new(404));
    let (server, folder) = (Scripted::intercepting(forgets, |call| text(call, "hi")), crate::support::Folder::new());
    let ran = folder.write("t.toml", promise).run(&format!("{} --target t.toml --json - {flags}", server.aim()));
    assert_eq!(statuses(&ran.exits(0).json(), "load/abandoned-sessions-freed"), ["pass"]);
}

#[test]
fn an_idle_session_has_its_price() {
    let flags = format!("{SESSIONS} --sessions 40 --rate 10 --duration 500ms");
    let report = load("load/idle-session-memory", &flags);
    assert_diagnosis(&report, "load/idle-session-memory", "advice", "40 sessions that had made no call");
    assert!((1 << 20..2 << 20).contains(&number(&report, "/idle_session_bytes")));
    assert_eq!(statuses(&load_reference("http", None, "", &flags).json(), "load/idle-session-memory"), ["pass"]);
}

#[test]
fn a_session_that_only_one_replica_knows_differs_from_one_that_has_ended() {
    let turn = AtomicUsize::new(0);
    let alternates = move |_: &_, message: &Value| {
        let is_in_turn = [json!("ping"), json!("tools/call")].contains(&message["method"]);
        (is_in_turn && turn.fetch_add(1, Relaxed) % 3 == 1).then(|| ResponseTemplate::new(404))
    };
    let flags = "--sessions 1 --think 20ms --duration 500ms";
    let report = Scripted::intercepting(alternates, |call| text(call, "hi")).load(flags).exits(1).json();
    assert_diagnosis(&report, "load/sessions-stay-known", "robustness", "replicas that do not share their sessions");
    let report = Scripted::start(|_| ResponseTemplate::new(404)).load(flags).json();
    assert_eq!(statuses(&report, "load/sessions-stay-known"), ["pass"]);
}
