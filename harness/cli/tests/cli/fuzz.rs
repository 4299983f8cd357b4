//! `fuzz` and `replay` against the reference server and its planted bugs.

use serde_json::{Value, json};

use crate::support::{Folder, MCPGRILL, Running, statuses};

/// A planted bug: its fault, the check and subject that it fails, and the smallest steps that show it.
struct Bug {
    fault: &'static str,
    check: &'static str,
    subject: &'static str,
    is_smallest: fn(&[Value]) -> bool,
}

fn is_one(steps: &[Value], arguments: Value) -> bool {
    matches!(steps, [only] if only["arguments"] == arguments)
}

const BUGS: [Bug; 11] = [
    Bug {
        fault: "fuzz/survives-input:non-ascii",
        check: "fuzz/survives-input",
        subject: "export_orders",
        is_smallest: |steps| is_one(steps, json!({"label": "é"})),
    },
    Bug {
        fault: "fuzz/survives-input:long-cursor",
        check: "fuzz/survives-input",
        subject: "tools/list",
        is_smallest: |steps| is_one(steps, json!({"cursor": "a".repeat(256)})),
    },
    Bug {
        fault: "fuzz/survives-input:cut-message",
        check: "fuzz/survives-input",
        subject: "cut messages",
        is_smallest: |steps| matches!(steps, [only] if only["twist"] == json!({"cut": {"at": 0}})),
    },
    Bug {
        fault: "fuzz/answers-in-time",
        check: "fuzz/answers-in-time",
        subject: "list_orders",
        is_smallest: |steps| is_one(steps, json!({"limit": 20})),
    },
    Bug {
        fault: "fuzz/session-stays-usable",
        check: "fuzz/session-stays-usable",
        subject: "create_order",
        is_smallest: |steps| is_one(steps, json!({"item": "\0", "quantity": 1})),
    },
    Bug {
        fault: "fuzz/no-internal-error",
        check: "fuzz/no-internal-error",
        subject: "create_order",
        is_smallest: |steps| is_one(steps, json!({"item": "a", "quantity": 768})),
    },
    Bug {
        fault: "fuzz/no-injection",
        check: "fuzz/no-injection",
        subject: "export_orders",
        is_smallest: |steps| is_one(steps, json!({"label": "'"})),
    },
    Bug {
        fault: "fuzz/no-stack-trace",
        check: "fuzz/no-stack-trace",
        subject: "prompt status_update",
        is_smallest: |steps| is_one(steps, json!({"id": "'"})),
    },
    Bug {
        fault: "fuzz/invalid-input-refused",
        check: "fuzz/invalid-input-refused",
        subject: "create_order",
        is_smallest: |steps| is_one(steps, json!({"item": "a"})),
    },
    Bug {
        fault: "fuzz/tool-succeeds",
        check: "fuzz/tool-succeeds",
        subject: "list_exports",
        is_smallest: |steps| is_one(steps, json!({})),
    },
    Bug {
        fault: "fuzz/output-after-write",
        check: "tools/structured-matches-schema",
        subject: "get_order",
        is_smallest: |steps| {
            matches!(steps, [write, read] if write["arguments"] == json!({"item": "a", "quantity": 1000})
                && read["arguments"].as_object().unwrap().len() == 1)
        },
    },
];

fn failures(report: &Value) -> Vec<&Value> {
    report["results"].as_array().unwrap().iter().filter(|result| result["status"] == "fail").collect()
}

/// The file that a failure's repeat command names.
fn saved_file(failure: &Value) -> String {
    shlex::split(failure["repeat"].as_str().unwrap()).unwrap().swap_remove(2)
}

fn saved(folder: &Folder, failure: &Value) -> Value {
    serde_json::from_str(&folder.read(&saved_file(failure))).unwrap()
}

/// Fuzzes the server with `bug`. The error says how the outcome differs from that one finding at its smallest.
fn hunt(bug: &Bug, flags: &str) -> Result<(Folder, String), String> {
    let folder = Folder::new();
    let line = format!("fuzz {flags} --allow-tool create_order --json - -- MCPGRILL serve --fault {}", bug.fault);
    let report = folder.run(&line).json();
    match failures(&report)[..] {
        [only] if only["id"] == bug.check && only["subject"] == bug.subject => {
            let (file, steps) = (saved_file(only), saved(&folder, only)["steps"].take());
            if (bug.is_smallest)(steps.as_array().unwrap()) {
                Ok((folder, file))
            } else {
                Err(format!("{line}: {steps}"))
            }
        }
        ref others => Err(format!("{line}: {}", json!(others))),
    }
}

/// The default cases for only the subjects that `bug` needs, which keeps a test quick, and time for a busy machine.
fn narrowed_to(bug: &Bug) -> String {
    let writer = if bug.subject == "get_order" { "--only create_order" } else { "" };
    format!("--seed 1 --cases 500 --duration 10m --timeout 2s --only '{}' {writer}", bug.subject)
}

/// Finds and shrinks the bug, and replays it with and without it.
fn find_and_replay(fault: &str) {
    let bug = BUGS.iter().find(|bug| bug.fault == fault).unwrap();
    let (folder, file) = hunt(bug, &narrowed_to(bug)).unwrap();
    let replay = format!("replay '{file}' --timeout 2s --allow-tool create_order -- MCPGRILL serve");
    folder.run(&format!("{replay} --fault {fault}")).exits(1).says(bug.subject);
    folder.run(&replay).exits(0);
}

#[test]
fn a_crash_on_non_ascii_text_shrinks_to_one_character() {
    find_and_replay("fuzz/survives-input:non-ascii");
}

#[test]
fn a_crash_on_a_long_cursor_shrinks_to_its_limit() {
    find_and_replay("fuzz/survives-input:long-cursor");
}

#[test]
fn a_crash_on_a_cut_message_shrinks_to_one_byte() {
    find_and_replay("fuzz/survives-input:cut-message");
}

#[test]
fn a_hang_is_found() {
    find_and_replay("fuzz/answers-in-time");
}

#[test]
fn a_dead_session_is_blamed_on_the_call_that_was_still_answered() {
    find_and_replay("fuzz/session-stays-usable");
}

#[test]
fn a_write_that_locks_the_server_up_is_suspected_rather_than_the_next_read() {
    let flags = "--seed 4 --cases 100 --duration 10m --timeout 2s --only '*_order' --allow-tool create_order";
    let ran = Folder::new().run(&format!("fuzz {flags} -- MCPGRILL serve --fault fuzz/session-stays-usable"));
    ran.exits(1).says("suspect: fuzz/session-stays-usable (create_order)");
}

#[test]
fn an_internal_error_shrinks_to_its_threshold() {
    find_and_replay("fuzz/no-internal-error");
}

#[test]
fn an_injection_shrinks_to_its_quote() {
    find_and_replay("fuzz/no-injection");
}

#[test]
fn a_stack_trace_from_a_prompt_is_found() {
    find_and_replay("fuzz/no-stack-trace");
}

#[test]
fn a_missing_argument_that_is_accepted_is_found() {
    find_and_replay("fuzz/invalid-input-refused");
}

#[test]
fn a_tool_that_always_throws_is_one_finding() {
    find_and_replay("fuzz/tool-succeeds");
}

#[test]
fn bad_output_after_a_write_keeps_the_write_and_follows_its_id() {
    find_and_replay("fuzz/output-after-write");
}

#[test]
#[ignore = "makes 110 default runs, which takes minutes"]
fn each_planted_bug_is_found_at_its_smallest_for_nine_seeds_of_ten() {
    let misses = BUGS.each_ref().map(|bug| {
        let misses: Vec<_> = (1..=10).filter_map(|seed| hunt(bug, &format!("--seed {seed}")).err()).collect();
        println!("{}: {} of 10 {misses:#?}", bug.fault, 10 - misses.len());
        misses.len()
    });
    assert!(misses.iter().all(|misses| *misses <= 1), "{misses:?}");
}

#[test]
fn the_clean_server_passes_every_check_on_every_transport() {
    for (transport, revision) in
        [("stdio", "2025-03-26"), ("http", "2026-07-28"), ("http", "2025-11-25"), ("sse", "2024-11-05")]
    {
        let folder = Folder::new();
        folder.reference("orders.toml", transport, &[], None);
        let line =
            format!("fuzz --target orders.toml --revision {revision} --seed 1 --cases 12 --duration 10m --json -");
        let report = folder.run(&line).exits(0).json();
        assert_eq!(json!(failures(&report)), json!([]));
        for check in mcpgrill_fuzz::CHECKS.iter().map(|check| check.id).chain(["tools/result-shape"]) {
            assert!(statuses(&report, check).contains(&"pass"), "{check} on {transport}");
        }
    }
}

/// All that a run with `flags` sends to the reference server.
#[cfg(unix)]
fn traffic(flags: &str) -> String {
    let folder = Folder::new();
    let server = format!("sh -c 'tee sent | \"$0\" serve' '{MCPGRILL}'");
    folder.run(&format!("fuzz --cases 8 --duration 10m --revision 2025-11-25 {flags} -- {server}")).exits(0);
    // The last ping may be answered, and tee stopped, before it reaches the file.
    folder.read("sent").lines().filter(|line| !line.contains("\"ping\"")).collect()
}

#[cfg(unix)]
#[test]
fn the_same_seed_gives_the_same_inputs() {
    let first = traffic("--seed 7 --allow-tool create_order");
    assert_eq!(first, traffic("--seed 7 --allow-tool create_order"));
    assert_ne!(first, traffic("--seed 8 --allow-tool create_order"));
}

#[cfg(unix)]
#[test]
fn only_harmless_and_allowed_tools_are_called() {
    let sent = traffic("--seed 1 --allow-tool 'create_*' --deny-tool list_orders");
    let called = ["get_order", "create_order", "list_orders", "toggle_season"].map(|tool| sent.contains(tool));
    assert_eq!(called, [true, true, false, false]);
}

#[test]
fn the_run_says_what_it_calls_and_sums_it_up() {
    let ran = Folder::new().run("fuzz --seed 1 --cases 16 --duration 10m --only '*_order*' -- MCPGRILL serve").exits(0);
    let line = |tool: &str| ran.stderr.lines().find(|line| line.contains(tool)).unwrap();
    assert!(line("get_order").starts_with("calling: "));
    assert!(line("create_order").starts_with("leaving alone: ") && line("create_order").contains("--allow-tool"));
    let row = ran.stdout.lines().find(|line| line.trim_start().starts_with("list_orders")).unwrap();
    assert_eq!(Vec::from_iter(row.split_whitespace()), ["list_orders", "16", "100%", "1/1"]);
}

#[test]
fn a_run_with_no_tool_to_call_is_no_pass() {
    let ran = Folder::new().run("fuzz --cases 1 --deny-tool '*' -- MCPGRILL serve");
    ran.exits(3).says("calling: no tool").says("no tool was fuzzed, since none may be called");
}

#[test]
fn a_running_server_gets_nothing_that_might_kill_it() {
    let server = Running::start(&["--fault", "fuzz/survives-input:long-cursor"]);
    let ran = Folder::new().run(&format!(
        "fuzz --seed 1 --cases 200 --duration 10m --only tools/list --only '*messages*' --url {}",
        server.url
    ));
    assert!(!ran.exits(0).says("--allow-destructive").stdout.contains("cut messages"));
}

#[test]
fn a_saved_failure_is_tried_first_and_held_to_the_rules() {
    let (folder, file) = hunt(&BUGS[5], &narrowed_to(&BUGS[5])).unwrap();
    let server = format!("-- MCPGRILL serve --fault {}", BUGS[5].fault);
    folder.run(&format!("fuzz --cases 1 --allow-tool create_order {server}")).exits(1).says("still fails");
    folder.run(&format!("fuzz --cases 1 {server}")).exits(0).says("not sent: it calls create_order");
    folder.run(&format!("replay '{file}' {server}")).exits(3).says("--allow-tool");
}

#[cfg(unix)]
#[test]
fn earlier_writes_are_kept_unless_the_state_is_made_fresh() {
    for (setting, keeps_writes) in
        [("", true), ("reset = ['touch', 'was-reset']", false), ("env.DB = '{scratch}'", false)]
    {
        let folder = Folder::new();
        let command = json!([MCPGRILL, "serve", "--fault", "fuzz/no-internal-error"]);
        folder.write("t.toml", format!("command = {command}\ntools.allow = ['create_order']\n{setting}"));
        let report = folder
            .run("fuzz --target t.toml --seed 1 --cases 100 --only create_order --duration 10m --json -")
            .exits(1)
            .json();
        let failure = failures(&report)[0];
        assert_eq!(failure["found"].as_str().unwrap().contains("earlier writes"), keeps_writes);
        assert_eq!(saved(&folder, failure)["earlier_writes"].is_array(), keeps_writes);
        assert_eq!(folder.path("was-reset").exists(), setting.starts_with("reset"));
    }
}

#[test]
fn a_file_that_is_no_finding_is_refused_with_the_cause() {
    let folder = Folder::new();
    folder.write("later.json", r#"{"format": 9}"#).write("cut.json", r#"{"format": 1, "ch"#);
    folder.run("replay later.json --demo").exits(2).says("format 9");
    folder.run("replay cut.json --demo").exits(2).says("line 1");
    folder.run("replay absent.json --demo").exits(2).says("cannot read absent.json");
    folder.run("fuzz --findings . --demo").exits(2).says("cut.json is not a saved finding");
}
