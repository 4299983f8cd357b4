//! A hang is waited out once, and is no less a failure for that.

use serde_json::Value;

use crate::support::{Folder, statuses};

/// Checks the reference server in two revisions, behind a filter that does `harm` with each line that matches `pattern`.
fn check(pattern: &str, harm: &str, only: &str) -> Value {
    let script = format!(
        r#"while read -r line; do case $line in {pattern}) {harm} ;; *) printf '%s\n' "$line" ;; esac; done | "$1" serve"#
    );
    let flags = "--revision 2025-06-18 --revision 2025-11-25 --timeout 2s --fail-on must,should --json -";
    Folder::new()
        .write("server.sh", script)
        .run(&format!("check {flags} {only} -- sh server.sh MCPGRILL"))
        .exits(1)
        .json()
}

fn found(report: &Value) -> Vec<&str> {
    report["results"].as_array().unwrap().iter().filter_map(|result| result["found"].as_str()).collect()
}

#[test]
fn a_request_that_went_unanswered_fails_again_without_another_time_out() {
    let report = check("*tools/list*cursor*", ":", "--only pagination/invalid-cursor");
    assert_eq!(found(&report), ["no answer, as when it first waited out the time-out", "no answer within 2s"]);
}

#[test]
fn input_that_hung_the_server_is_not_sent_in_another_revision() {
    let id = "jsonrpc/no-reply-to-notification";
    let report = check("*notifications/mcpgrill/unknown*", "sleep 60", &format!("--only {id} --only 'ping/*'"));
    assert_eq!(statuses(&report, id), ["untested", "fail"]);
    assert_eq!(statuses(&report, "ping/empty-result"), ["pass", "pass"]);
}

#[test]
fn a_tool_is_not_excused_for_hanging_by_its_name() {
    let script = r#"while read -r line; do case $line in *tools/call*) ;; *) printf '%s\n' "$line" ;; esac; done |
        "$1" serve | sed -u s/list_exports/get_waitlist/"#;
    let line =
        "fuzz --revision 2025-11-25 --seed 1 --cases 1 --timeout 1s --only get_waitlist -- sh server.sh MCPGRILL";
    Folder::new().write("server.sh", script).run(line).exits(1).says("fuzz/answers-in-time");
}
