//! A tool that kills or hangs the server is blamed once, and the checks go on without it.

use serde_json::Value;

use crate::support::{Folder, statuses};

const GET_ORDER: &str = r#"*tools/call*\"get_order\"*"#;
/// Ends the script, by its id, and the filter, whose server then finds its input closed.
const CRASH: &str = "kill -9 $$; exit";

/// Checks the reference server behind a filter that does `harm` with each line that matches `pattern`.
fn check(pattern: &str, harm: &str, flags: &str) -> Value {
    let script = format!(
        r#"pass_on() {{ printf '%s\n' "$line"; }}
        while read -r line; do case $line in {pattern}) {harm} ;; *) pass_on ;; esac; done | "$1" serve"#
    );
    let line = format!("check --revision 2025-11-25 {flags} --json - -- sh server.sh MCPGRILL");
    Folder::new().write("server.sh", script).run(&line).exits(1).json()
}

fn failures(report: &Value) -> Vec<(&str, &str)> {
    let failed = report["results"].as_array().unwrap().iter().filter(|result| result["status"] == "fail");
    let failed = failed.filter(|result| result["level"] != "advice");
    failed.map(|result| (result["id"].as_str().unwrap(), result["subject"].as_str().unwrap_or_default())).collect()
}

fn assert_only_get_order_is_blamed(report: &Value) {
    assert_eq!(failures(report), [("robustness/server-survives", "a call to get_order")]);
    let shapes = statuses(report, "tools/result-shape");
    assert!(!shapes.is_empty() && shapes.iter().all(|status| *status == "pass"), "{shapes:?}");
}

#[test]
fn a_tool_that_crashes_fails_no_rule_of_the_specification() {
    let report = check(GET_ORDER, CRASH, "--revision 2025-06-18");
    assert_only_get_order_is_blamed(&report);
    assert_eq!(statuses(&report, "robustness/server-survives"), ["untested", "fail"]);
}

#[test]
fn nor_when_it_crashes_a_process_that_one_check_launched() {
    let report = check(GET_ORDER, CRASH, "--jobs 1 --only 'sampling/*' --only tools/result-shape");
    assert_only_get_order_is_blamed(&report);
}

#[test]
fn nor_when_it_answers_first() {
    let report = check(GET_ORDER, &format!("pass_on; sleep 0.02; {CRASH}"), "--only 'tools/*'");
    assert_only_get_order_is_blamed(&report);
}

#[test]
fn nor_does_a_tool_that_hangs() {
    let report = check(GET_ORDER, "sleep 120", "--timeout 3s --only tools/result-shape --only 'tools/structured-*'");
    assert_only_get_order_is_blamed(&report);
}

#[test]
fn a_crash_on_bad_arguments_is_the_failure_of_the_check_that_sends_them() {
    let report = check(r#"*tools/call*\"arguments\":{},\"name\":\"get_order\"*"#, CRASH, "--only 'tools/*'");
    let id = "tools/input-validated";
    assert_eq!(failures(&report), [("robustness/server-survives", id), (id, "")]);
}
