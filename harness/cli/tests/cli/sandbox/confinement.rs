//! What a server in the sandbox can and cannot reach, and what unlocks its tools.

use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::process::Command;

use super::{PING, lacks_sandbox};
use crate::support::{Folder, MCPGRILL, Running, run, statuses};

#[test]
fn a_server_cannot_write_outside_or_reach_a_socket_or_credentials() {
    if lacks_sandbox() {
        return;
    }
    let (folder, home, other) = (Folder::new(), Folder::new(), Folder::new());
    std::fs::create_dir(home.path(".ssh")).unwrap();
    home.write(".ssh/id", "private").write("notes", "kept");
    home.write(".npmrc", "registry=https://npm.invalid/\n//npm.invalid/:_authToken=private\n");
    other.write("old", "kept");
    folder.write("attempts.py", include_str!("attempts.py"));
    let name = format!("mcpgrill-test-{}", std::process::id());
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let unix = UnixListener::bind(folder.path("socket")).unwrap();
    let unnamed = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    tcp.set_nonblocking(true).and(unix.set_nonblocking(true)).and(unnamed.set_nonblocking(true)).unwrap();

    let env = [
        format!("--env=PORT={}", tcp.local_addr().unwrap().port()),
        format!("--env=ABSTRACT={name}"),
        format!("--env=HOME={}", home.path("").display()),
        format!("--env=OTHER={}", other.path("").display()),
    ];
    let worked = |flag: &str| {
        let line = format!(r#"exec "$0" check {flag} {PING} "$@" -- python3 attempts.py 7>inherited"#);
        let ran = Command::new("sh").args(["-c", &line, MCPGRILL]).args(&env).current_dir(folder.path("")).output();
        let stderr = String::from_utf8(ran.unwrap().stderr).unwrap();
        stderr.split("worked: ").nth(1).expect(&stderr).split('.').next().unwrap().to_owned()
    };
    let reached = || [tcp.accept().is_ok(), unix.accept().is_ok(), unnamed.accept().is_ok()];
    let files = || (folder.path("new").exists(), home.read("notes"), other.path("old").exists());

    assert_eq!(worked("--sandbox"), "registry read create overwrite remove");
    assert_eq!((reached(), files()), ([false; 3], (false, "kept".to_owned(), true)));
    assert_eq!(folder.read("inherited"), "");

    assert_eq!(worked(""), "tcp unix abstract inherited key token registry read create overwrite remove");
    assert_eq!((reached(), files()), ([true; 3], (true, "written".to_owned(), false)));
}

#[test]
fn an_http_server_is_reached_and_reaches_the_stand_ins() {
    if lacks_sandbox() {
        return;
    }
    let checks = ["auth/no-token-passthrough", "downstream/failure-as-iserror", "audit/call-recorded"];
    let only = checks.map(|id| format!("--only {id}")).join(" ");
    let report = run(&format!("check --demo --sandbox --revision 2025-11-25 {only} --json -")).exits(0).json();
    assert_eq!(checks.map(|id| statuses(&report, id)), [["pass"]; 3]);
}

#[test]
fn a_death_by_signal_and_a_missing_command_are_told() {
    if lacks_sandbox() {
        return;
    }
    run(&format!("check --sandbox {PING} -- sh -c 'kill -KILL $$'")).exits(3).says("SIGKILL");
    run(&format!("check --sandbox {PING} -- no-such-program"))
        .exits(3)
        .says("not found in the sandbox: no-such-program");
}

#[test]
fn only_a_launched_server_on_loopback_can_be_unlocked() {
    let server = Running::start(&[]);
    run(&format!("check --sandbox --url {}", server.url)).exits(2).says("only a server that mcpgrill launches");
    run("check --sandbox --url http://shop.invalid/mcp -- sleep 9").exits(2).says("the launched server's own");
    run("check --sandbox --proxy http://127.0.0.1:9 -- sleep 9").exits(2).says("a proxy cannot reach");
    run(&format!("check --sandbox --url {} -- sleep 9", server.url)).exits(3).says("something else already listens");
    let folder = Folder::new();
    folder
        .write("mcpgrill.toml", "command = ['true']\nsandbox = '/bin/true'\n")
        .run("check")
        .exits(2)
        .says("`sandbox`");
}

#[test]
fn without_a_bubblewrap_that_works_nothing_is_launched() {
    let folder = Folder::new();
    let refusal = || {
        let mut command = folder.command("check --sandbox -- /bin/sh -c ': > launched'");
        let ran = command.env("PATH", folder.path("")).output().unwrap();
        assert_eq!((ran.status.code(), folder.path("launched").exists()), (Some(3), false));
        String::from_utf8(ran.stderr).unwrap()
    };
    assert!(refusal().contains("not on PATH; install bubblewrap"));
    for (script, reason) in [("echo usage", "too old"), ("echo no namespaces >&2; exit 1", "(no namespaces)")] {
        folder.write("bwrap", format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(folder.path("bwrap"), PermissionsExt::from_mode(0o755)).unwrap();
        let refusal = refusal();
        assert!(refusal.contains(reason), "{refusal}");
    }
}

#[test]
fn a_finding_about_an_unlocked_tool_replays_only_in_the_sandbox() {
    if lacks_sandbox() {
        return;
    }
    let folder = Folder::new();
    let step = serde_json::json!({"number": 1, "method": "tools/call", "name": "create_order", "arguments": {"item": "a", "quantity": 1}});
    let finding =
        serde_json::json!({"format": 1, "check": "fuzz/survives-input", "revision": "2025-11-25", "steps": [step]});
    folder.write("finding.json", finding.to_string());
    folder.run("replay finding.json --sandbox -- MCPGRILL serve").exits(0);
    folder.run("replay finding.json -- MCPGRILL serve").exits(3).says("may not be called");
    folder.run("replay finding.json --sandbox --deny-tool 'create_*' -- MCPGRILL serve").exits(3);
}

#[test]
fn init_writes_no_probe_that_only_the_sandbox_made_safe() {
    if lacks_sandbox() {
        return;
    }
    let init = |flag| run(&format!("init -o - {flag} --revision 2025-11-25 -- MCPGRILL serve")).exits(0).stdout;
    assert_eq!(init("--sandbox"), init(""));
}
