//! Each `load/` check fails on its fault, and on nothing else.

use super::{assert_diagnosis, findings, load_reference, number};
use crate::support::statuses;

/// Enough calls for a fault that shows in one of twenty, however busy the machine.
const STEADY: &str = "--revision 2025-11-25 --sessions 8 --think 40ms --duration 2s";
const LONG: &str = "--revision 2025-11-25 --sessions 8 --think 100ms --duration 9s";

#[track_caller]
fn assert_finds(transport: &str, fault: &str, flags: &str) -> serde_json::Value {
    let report = load_reference(transport, Some(fault), "", flags).exits(1).json();
    assert_eq!(findings(&report), [fault.split(':').next().unwrap()], "{report:#}");
    report
}

#[test]
fn a_run_in_which_most_calls_fail_never_passes() {
    assert_finds("http", "load/calls-succeed", STEADY);
    let ungated = format!("{STEADY} --fail-on must");
    load_reference("http", Some("load/calls-succeed"), "", &ungated).exits(3).says("most calls failed");
}

#[test]
fn refused_handshakes_are_found() {
    let report = assert_finds("http", "load/sessions-open", STEADY);
    assert!(number(&report, "/handshakes/failures/jsonrpc-32603") > 0);
}

#[test]
fn another_calls_marker_or_id_is_a_finding_and_no_success() {
    let report = assert_finds("stdio", "load/answers-match-calls", STEADY);
    assert_eq!(number(&report, "/failures/wrong-marker"), number(&report, "/operations/0/invalid"));
    let report = assert_finds("http", "load/answers-match-calls:id", STEADY);
    assert!(number(&report, "/failures/wrong-id") > 0);
    assert_finds("sse", "load/answers-match-calls:id", "--sessions 8 --think 40ms --duration 2s --timeout 3s");
}

#[test]
fn a_malformed_answer_is_found_though_no_sample_holds_it() {
    assert_finds("http", "load/answers-valid", STEADY);
}

#[test]
fn what_is_beyond_a_limit_of_ours_is_not_called_invalid_or_absent() {
    let flags = r#"--tool get_order --arguments '{"id":"ORD-00000001"}' --sessions 1 --think 100ms --duration 1s"#;
    let report = load_reference("stdio", Some("hostile/deep-json"), "", flags).exits(1).json();
    assert_eq!(findings(&report), ["load/calls-succeed"]);
    assert_eq!(number(&report, "/failures/too-large"), number(&report, "/calls"));
    load_reference("stdio", Some("hostile/endless-pages"), "", &format!("{flags} --max-pages 2")).exits(0);
}

#[test]
fn the_passive_checks_report_under_their_own_ids() {
    let report = load_reference("http", Some("tools/structured-matches-schema"), "", STEADY).exits(1).json();
    assert_eq!(statuses(&report, "tools/structured-matches-schema"), ["fail"]);
    assert_eq!(statuses(&report, "load/answers-valid"), ["untested"]);
    assert_eq!(number(&report, "/failures/off-schema"), number(&report, "/calls"));
}

#[test]
fn a_death_ends_the_run() {
    let report =
        load_reference("stdio", Some("load/server-survives"), "", "--sessions 1 --duration 10m").exits(1).json();
    assert_eq!(statuses(&report, "load/server-survives"), ["fail"]);
}

#[test]
fn memory_that_grows_with_calls_is_found() {
    assert_finds("stdio", "load/memory-growth", LONG);
}

#[test]
fn memory_that_grows_with_closed_sessions_is_found() {
    let report = assert_finds("http", "load/memory-growth:sessions", &format!("{LONG} --calls-per-session 1"));
    assert_diagnosis(&report, "load/memory-growth", "robustness", "closed sessions: 1");
}

#[test]
fn memory_that_stays_level_passes_and_a_short_run_proves_nothing() {
    let ids = ["load/memory-growth", "load/resource-growth", "load/abandoned-sessions-freed"];
    for (flags, status) in [(LONG, "pass"), (STEADY, "untested")] {
        let report = load_reference("http", None, "", &format!("{flags} --calls-per-session 4")).exits(0).json();
        assert_eq!(ids.map(|id| statuses(&report, id).concat()), [status; 3]);
    }
}

#[test]
fn a_threshold_is_a_policy_result() {
    let flags = "--duration 1s --sessions 4 --threshold 'p50<19ms' --threshold 'get_order:errors<1%'";
    let report = assert_finds("stdio", "load/threshold", flags);
    assert_eq!(statuses(&report, "load/threshold"), ["pass", "fail"]);
}
