//! Mixes, pacing, tokens, the capacity search, and how a run starts and ends.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use super::mock::{Scripted, text};
use super::{BRIEFLY, load_reference, number};
use crate::support::{Folder, MCPGRILL, Running, run};

#[test]
fn a_mix_is_called_by_its_weights() {
    let mix = r#"
        [load]
        rate = 100
        duration = "1s"
        idle_streams = true
        mix = [
            { tool = "get_order", arguments = { id = "ORD-00000001", note = "{unique}" }, weight = 6 },
            { tool = "list_orders", generate = true },
            { resource = "orders://notice" },
            { prompt = "status_update", arguments = { id = "ORD-00000001" } },
            { list = "tools" },
        ]"#;
    for revision in ["2025-06-18", "2026-07-28"] {
        let report = load_reference("http", None, mix, &format!("--revision {revision}")).exits(0).json();
        let calls = |index| number(&report, &format!("/operations/{index}/calls"));
        assert!((1..5).all(|index| calls(index) > 0 && calls(0) > 4 * calls(index)), "{report:#}");
        assert_eq!(number(&report, "/failed"), 0, "{report:#}");
        assert_eq!(number(&report, "/handshakes/streams"), number(&report, "/sessions"));
    }
}

#[test]
fn with_no_workload_it_picks_a_read_only_tool_and_says_so() {
    let ran = run(&format!("load {BRIEFLY} -- MCPGRILL serve")).exits(0).says("get_order, which is read-only");
    assert_eq!(ran.stderr, "");
}

#[test]
fn an_open_loop_times_each_call_from_when_it_was_due() {
    let server = Scripted::start(|call| text(call, "hi").set_delay(Duration::from_millis(100)));
    let report = server.load("--sessions 1 --rate 50 --duration 1s").says("raise --sessions").json();
    assert!(number(&report, "/calls") >= 45, "{report:#}");
    assert_eq!(number(&report, "/calls") - number(&report, "/failures/not-sent"), server.count("tools/call"));
    assert!(report["load"]["rate"].as_f64().unwrap() < 11.0, "the rate is the one served, not the one asked for");
    assert!(report["load"]["latency_ms"]["p90"].as_f64().unwrap() > 900.0);
    assert!(report["load"]["pacing"]["send_lag_ms"]["p90"].as_f64().unwrap() > 800.0);
}

#[test]
fn stages_add_sessions_and_take_them_away() {
    let stages = [("0s", 6), ("1500ms", 6), ("0s", 2), ("1500ms", 2)];
    let stages = stages.map(|(time, sessions)| format!("{{ duration = '{time}', sessions = {sessions} }}")).join(",");
    let report =
        load_reference("http", None, &format!("[load]\nthink = '20ms'\nstages = [{stages}]"), "").exits(0).json();
    assert_eq!((number(&report, "/series/0/sessions"), number(&report, "/series/2/sessions")), (6, 2));
}

#[test]
fn the_capacity_search_stays_below_what_the_server_can_serve() {
    let flags = "--find-capacity --rate 10 --duration 1s --sessions 4 --threshold 'p50<300ms'";
    let report = load_reference("stdio", Some("load/threshold"), "", flags).exits(0).json();
    let capacity = &report["load"]["capacity"];
    assert!((1.0..60.0).contains(&capacity["rate"].as_f64().unwrap()), "{capacity:#}");
    assert_eq!(capacity["steps"].as_array().unwrap().last().unwrap()["held"], false);
    assert_eq!(capacity["objective"], json!(["p50<300ms", "errors<1%"]));
}

#[test]
fn a_pool_of_tokens_is_shared_out_and_never_shown() {
    let server =
        Scripted::start(|_| wiremock::ResponseTemplate::new(403).set_body_string("not token-one or token-two"));
    let folder = Folder::new();
    folder.write("t.toml", "auth.pool = ['token-one', 'token-two']");
    let ran =
        folder.run(&format!("{} --target t.toml {BRIEFLY}", server.aim())).exits(1).says("not {secret} or {secret}");
    assert!(!ran.stdout.contains("token-"));
    let bearer = |request: &wiremock::Request| Some(request.headers.get("authorization")?.to_str().ok()?.to_owned());
    let used: BTreeSet<_> = server.requests().iter().filter_map(bearer).collect();
    assert_eq!(used, ["Bearer token-one", "Bearer token-two"].map(str::to_owned).into());
}

#[test]
fn minted_tokens_are_renewed_before_they_expire() {
    let (server, folder) = (Scripted::start(|call| text(call, "hi")), Folder::new());
    folder.write("t.toml", "auth.issuer = { algorithm = 'ES256', lifetime = '1s' }");
    folder.run(&format!("{} --target t.toml --sessions 1 --rate 20 --duration 2s", server.aim())).exits(0);
    let calls = server
        .requests()
        .into_iter()
        .filter(|request| request.body_json().is_ok_and(|m: Value| m["method"] == "tools/call"));
    let tokens: BTreeSet<_> = calls.map(|call| call.headers["authorization"].as_bytes().to_vec()).collect();
    assert!(tokens.len() > 1);
}

#[test]
fn a_mistake_in_the_workload_is_named() {
    let server = Running::start(&[]);
    let mistakes = [
        ("--tool get_ordr", "did you mean `get_order`?"),
        ("--tool get_order --deny-tool 'get_*'", "is denied"),
        ("--tool get_order --arguments '[1]'", "not a JSON object"),
        ("--rate 0", "a rate must be above 0"),
        ("--rate 5 --think 1s", "think time is for a closed loop"),
        ("--duration 0s", "must be above 0"),
        ("--threshold 'p99<5'", "with a unit"),
        ("--threshold 'other:p99<5ms'", "a threshold names `other`"),
    ];
    for (flags, words) in mistakes {
        run(&format!("load --url {} {flags}", server.url)).exits(2).says(words);
    }
}

#[cfg(unix)]
#[test]
fn too_few_open_files_is_told_what_to_raise() {
    let server = Running::start(&[]);
    let script = format!("ulimit -n 100 && exec '{MCPGRILL}' load --url {} --sessions 500", server.url);
    let output = Command::new("sh").args(["-c", &script]).output().unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert!(str::from_utf8(&output.stderr).unwrap().contains("ulimit -n 564"));
}

#[cfg(unix)]
#[test]
fn an_interrupted_run_closes_its_sessions_and_gives_a_partial_report() {
    for signal in ["-INT", "-TERM"] {
        let (server, folder) = (Scripted::start(|call| text(call, "hi")), Folder::new());
        let mut command =
            folder.command(&format!("{} --json - --sessions 2 --think 10ms --duration 60s", server.aim()));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        while server.count("tools/call") < 5 && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(20));
        }
        Command::new("kill").args([signal, &child.id().to_string()]).status().unwrap();
        let output = child.wait_with_output().unwrap();
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!((output.status.code(), &report["partial"]), (Some(130), &json!(true)));
        assert_eq!(number(&report, "/calls"), server.count("tools/call"));
        assert_eq!(server.count("DELETE"), server.count("initialize"));
    }
}
