//! A server cannot break the harness. `benches/limits.py` measures the time and memory of the same cases.

use std::net::TcpListener;

use crate::processes::all_end;
use crate::support::{Folder, Ran, statuses};

const SECRET: &str = "a-token-for-the-target-alone";
const REVISION: &str = "--revision 2025-11-25";
const CHECK: &str = "check --only 'tools/*' --only 'schema/*' --only 'jsonrpc/request-answered' --only 'stdio/*' \
                     --only 'http/json-body-*' --only 'auth/*'";
const FUZZ: &str = "fuzz --seed 1 --cases 3 --only get_order --only list_orders";
const LOAD: &str = r#"load --tool get_order --arguments '{"id": "ORD-00000001"}' --sessions 2 --duration 300ms"#;

/// Low limits keep the tests quick. A time-out is short only where the case is about waiting it out.
const WAITING: &str = "--timeout 1s";
const STARTING: &str = "--timeout 1s --startup-timeout 3s";
const SMALL: &str = "--timeout 60s --max-message-mib 1 --max-pages 50";
const PATIENT: &str = "--timeout 60s";
/// `load` reads on through a flood, and keeps none of it, until its call times out.
const FLOOD_UNDER_LOAD: &str = "--timeout 1s --max-message-mib 1";

const SIZE_FLAG: &str = "--max-message-mib";

/// What a run must come to.
#[derive(Clone, Copy)]
enum Ends {
    /// In a finding or a refusal.
    Badly,
    /// With no finding that gates, and a refusal that holds these words.
    Refused(&'static str),
    /// In a finding, at any level, that holds these words.
    Naming(&'static str),
    /// In a verdict either way, since the server's answers may still be sound.
    Judged,
    /// As `Judged`, but `fuzz` refuses the schema, and so cannot test.
    Unfuzzed,
}

use Ends::{Badly, Judged, Naming, Refused, Unfuzzed};

/// Each case gives the limits, and the ending of `check` and `fuzz`. Then come those of `load`, where they differ.
macro_rules! cases {
    ($($name:ident: $fault:literal on $transport:literal, $usual:expr $(, load $load:expr)?;)*) => {$(
        #[test]
        fn $name() {
            let runs = [(CHECK, $usual), (FUZZ, $usual), $((LOAD, $load),)? (LOAD, $usual)];
            for (command, (limits, ends)) in &runs[..3] {
                withstands($fault, $transport, &format!("{command} {limits}"), *ends);
            }
        }
    )*};
}

cases! {
    silence: "silent" on "stdio", (STARTING, Refused("no answer"));
    silence_over_http: "silent" on "http", (STARTING, Badly);
    silent_tools: "silent-tools" on "stdio", (WAITING, Badly);
    dripping_line: "drip" on "stdio", (WAITING, Badly);
    dripping_body: "dripping-body" on "http", (WAITING, Badly);
    endless_line: "endless-line" on "stdio", (SMALL, Refused(SIZE_FLAG)), load (SMALL, Badly);
    endless_body: "endless-body" on "http", (SMALL, Refused(SIZE_FLAG)), load (SMALL, Badly);
    endless_stream: "endless-stream" on "http", (SMALL, Refused(SIZE_FLAG)), load (FLOOD_UNDER_LOAD, Badly);
    notification_flood: "notice-flood" on "stdio", (SMALL, Refused(SIZE_FLAG)), load (FLOOD_UNDER_LOAD, Badly);
    stdout_flood: "stdout-flood" on "stdio", (SMALL, Badly), load (FLOOD_UNDER_LOAD, Badly);
    stderr_flood: "stderr-flood" on "stdio", (WAITING, Badly);
    deep_json: "deep-json" on "stdio", (PATIENT, Refused("127 deep")), load (WAITING, Badly);
    deep_json_over_http: "deep-json" on "http", (PATIENT, Refused("127 deep")), load (PATIENT, Badly);
    bad_utf8: "bad-utf8" on "stdio", (PATIENT, Judged), load (WAITING, Badly);
    compressed_bomb: "compressed-bomb" on "http", (PATIENT, Naming("is compressed")), load (PATIENT, Badly);
    cyclic_schema: "cyclic-schema" on "stdio", (PATIENT, Unfuzzed);
    exponential_schema: "exponential-schema" on "stdio", (PATIENT, Unfuzzed);
    catastrophic_pattern: "catastrophic-pattern" on "stdio", (PATIENT, Judged);
    remote_ref: "remote-ref" on "stdio", (PATIENT, Unfuzzed);
    foreign_endpoint: "foreign-endpoint" on "sse", (PATIENT, Refused("origin"));
    foreign_metadata: "foreign-metadata" on "http", (PATIENT, Judged);
}

#[test]
fn endless_pages() {
    withstands("endless-pages", "stdio", &format!("{CHECK} {SMALL}"), Refused("--max-pages"));
    withstands("endless-pages", "stdio", &format!("{FUZZ} {SMALL}"), Badly);
    // A tool that is named can be called without the list.
    withstands("endless-pages", "stdio", &format!("{LOAD} {SMALL}"), Judged);
}

#[test]
fn a_redirect_is_not_followed() {
    for command in [CHECK, LOAD] {
        withstands("redirect", "http", &format!("{command} {PATIENT}"), Naming("HTTP 307"));
    }
    meet("redirect", "http", &format!("{FUZZ} {PATIENT}"));
}

#[test]
fn an_overflow_is_not_paid_for_by_every_later_check() {
    let ran = meet("endless-line", "stdio", &format!("check --jobs 1 --json - {SMALL}")).exits(3);
    let launches = ran.json()["run"]["launches"].as_u64().unwrap();
    assert!(launches < 10, "{launches} launches");
}

#[test]
fn nor_is_a_tool_call_that_hangs_the_server() {
    meet("drip", "stdio", "check --jobs 1 --timeout 2s").exits(1).says("hung the server for the second time");
}

#[test]
fn an_echo_of_our_own_large_or_deep_input_is_no_obstacle() {
    let script = r#"exec 3>&1
        refusal='{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"refused","data":%s}}\n'
        while read -r line; do
            case $line in *mcpgrill/value*) printf "$refusal" "$line" >&3 ;; *) printf '%s\n' "$line" ;; esac
        done | "$1" serve"#;
    let only = "--only robustness/deep-nesting --only robustness/large-message --only stdio/only-messages-on-stdout";
    for (limits, large_message) in [(PATIENT, "pass"), (SMALL, "untested")] {
        let line = format!("check {REVISION} {only} {limits} --json - -- sh server.sh MCPGRILL");
        let report = Folder::new().write("server.sh", script).run(&line).exits(0).json();
        assert_eq!(statuses(&report, "robustness/large-message"), [large_message]);
        assert_eq!(statuses(&report, "stdio/only-messages-on-stdout"), ["pass"]);
    }
}

#[test]
fn fuzz_and_load_stop_a_server_that_ignores_sigterm_or_forks_and_exits() {
    let stubborn = "-- sh -c 'trap \"\" TERM; sleep 120 & echo $$ $! >> pids; \"$0\" serve; wait' MCPGRILL";
    let forking =
        "--url 'http://127.0.0.1:{port}/mcp' -- sh -c '\"$0\" serve --port $1 & echo $! >> pids' MCPGRILL {port}";
    for command in [FUZZ, LOAD] {
        for target in [stubborn, forking] {
            let folder = Folder::new();
            folder.run(&format!("{command} {REVISION} {PATIENT} {target}")).exits(0);
            all_end(&folder);
        }
    }
}

#[test]
fn two_thousand_tools_are_ordinary() {
    is_ordinary("many-tools", "count_shelf_1999");
}

#[test]
#[ignore = "slow: a debug build takes seconds over each answer of 20 MB"]
fn a_20_mb_image_is_ordinary() {
    is_ordinary("large-image", "photograph");
}

fn is_ordinary(profile: &str, tool: &str) {
    let fuzz = format!("fuzz --seed 1 --cases 2 --only {tool}");
    let load = format!("load --tool {tool} --sessions 1 --duration 300ms");
    for command in ["check --only 'tools/*'", &fuzz, &load] {
        Folder::new().run(&format!("{command} {REVISION} {PATIENT} -- MCPGRILL serve --profile {profile}")).exits(0);
    }
}

fn withstands(fault: &str, transport: &str, command: &str, ends: Ends) {
    let ran = meet(fault, transport, command);
    match ends {
        Refused(words) => drop(ran.exits(3).says(words)),
        Naming(words) => assert!([0, 1].contains(&ran.says(words).exit), "{command}"),
        Badly => assert!([1, 3].contains(&ran.exit), "{command}: {ran:?}"),
        Unfuzzed if command.starts_with("fuzz") => drop(ran.exits(3)),
        Judged | Unfuzzed => assert!([0, 1].contains(&ran.exit), "{command}: {ran:?}"),
    }
}

/// Runs `command` against the fault, and asserts what must hold however it ends.
fn meet(fault: &str, transport: &str, command: &str) -> Ran {
    let elsewhere = TcpListener::bind("127.0.0.1:0").unwrap();
    elsewhere.set_nonblocking(true).unwrap();
    let over_http = |path| format!("--url 'http://127.0.0.1:{{port}}/{path}' -H 'Authorization: Bearer {SECRET}'");
    let (url, port) = match transport {
        "stdio" => (String::new(), ""),
        "sse" => (over_http("sse"), "--port {port}"),
        _ => (over_http("mcp"), "--port {port}"),
    };
    let folder = Folder::new();
    let ran = folder.run(&format!(
        "{command} {REVISION} {url} --env ORDERS_ELSEWHERE=http://{}/ \
         -- sh -c 'echo $$ >> pids; exec \"$@\"' sh MCPGRILL serve --fault hostile/{fault} {port}",
        elsewhere.local_addr().unwrap()
    ));
    let output = format!("{}{}", ran.stdout, ran.stderr);
    assert!(folder.path("pids").exists(), "{command} launched nothing:\n{output}");
    assert!(!output.contains("panicked") && !output.contains(SECRET), "{command}:\n{output}");
    assert!(output.len() < 500_000, "{command} passed the flood on");
    assert!(elsewhere.accept().is_err(), "{command} went to the other server");
    all_end(&folder);
    ran
}
