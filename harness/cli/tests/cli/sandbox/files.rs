//! Telling a traversal or a forbidden write from what only looks like one.

use super::lacks_sandbox;
use crate::support::Folder;

/// Each subject of the check with its status, or with the level of its failure.
fn verdicts(check: &str, tools: &str) -> Vec<String> {
    let folder = Folder::new();
    std::fs::create_dir_all(folder.path("books/a")).unwrap();
    folder.write("library.py", include_str!("library.py"));
    let line =
        format!("check --sandbox --revision 2025-11-25 --only {check} --json - -- python3 library.py {tools} books");
    let report = folder.run(&line).exits(1).json();
    assert_eq!(std::fs::read_dir(folder.path("books")).unwrap().count(), 1, "the host's folder changed");
    let describe = |result: &serde_json::Value| {
        let verdict = if result["status"] == "fail" { "level" } else { "status" };
        format!("{} {}", result["subject"].as_str().unwrap(), result[verdict].as_str().unwrap())
    };
    report["results"].as_array().unwrap().iter().filter(|result| result["id"] == check).map(describe).collect()
}

#[test]
fn a_way_out_gates_only_where_the_server_means_to_keep_to_a_folder() {
    if lacks_sandbox() {
        return;
    }
    let expected = [
        "absolute not-applicable",
        "any_file advice",
        "book://{title} robustness",
        "by_name robustness",
        "by_prefix robustness",
        "echo untested",
        "save robustness",
        "sound pass",
        "stripped robustness",
        "through_link should",
        "unguarded robustness",
        "unresolved robustness",
    ];
    assert_eq!(verdicts("files/stays-in-folder", "paths"), expected);
}

#[test]
fn a_read_only_tool_s_write_is_told_from_a_log_and_a_cache() {
    if lacks_sandbox() {
        return;
    }
    let expected = [
        "appends robustness",
        "caches advice",
        "consumes robustness",
        "exports robustness",
        "fails untested",
        "inserts robustness",
        "keeps_history advice",
        "logs pass",
        "pure pass",
    ];
    assert_eq!(verdicts("files/read-only-writes-none", "writes"), expected);
}
