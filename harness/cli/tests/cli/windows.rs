//! Launching and stopping servers on Windows.

use std::net::{TcpListener, TcpStream};
use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::support::{Folder, MCPGRILL, statuses};

const PING: &str = "check --revision 2025-11-25 --only ping/empty-result --json -";

/// A folder whose `bin` holds `launcher.cmd`, and beside it a shell script without an ending, as npm's does.
fn with_launcher(script: &str) -> Folder {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("bin")).unwrap();
    let script = script.replace("MCPGRILL", &format!("\"{}\"", std::path::absolute(MCPGRILL).unwrap().display()));
    folder.write("bin/launcher.cmd", format!("@echo off\n{script}\n").replace('\n', "\r\n"));
    folder.write("bin/launcher", "#!/bin/sh\nexit 1\n");
    folder
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

#[track_caller]
fn wait_until(port: u16, is_open: bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while TcpStream::connect(("127.0.0.1", port)).is_ok() != is_open {
        assert!(Instant::now() < deadline, "port {port} was never {}", if is_open { "opened" } else { "closed" });
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn a_batch_file_is_found_without_its_ending() {
    let folder = with_launcher("MCPGRILL %1");
    let on_the_path = folder.command(&format!("{PING} -- launcher serve")).env("PATH", folder.path("bin")).output();
    assert!(on_the_path.as_ref().unwrap().status.success(), "{on_the_path:?}");
    let own_path = format!("command = ['launcher', 'serve']\nenv.Path = '{}'", folder.path("bin").display());
    for target in [&own_path, "command = ['./launcher', 'serve']\ncwd = 'bin'"] {
        let report = folder.write("mcpgrill.toml", target).run(PING).exits(0).json();
        assert_eq!(statuses(&report, "ping/empty-result"), ["pass"]);
    }
}

#[test]
fn a_server_that_outlives_its_launcher_is_tested_and_then_stopped() {
    let port = free_port();
    let folder = with_launcher(&format!("start /b \"\" MCPGRILL serve --port {port}"));
    let report = folder.run(&format!("{PING} --url http://127.0.0.1:{port}/mcp -- bin/launcher")).exits(0).json();
    assert_eq!(statuses(&report, "ping/empty-result"), ["pass"]);
    wait_until(port, false);
}

#[test]
fn a_server_ends_even_when_mcpgrill_is_killed() {
    let port = free_port();
    let folder = with_launcher(&format!("MCPGRILL serve --port {port}"));
    // It serves HTTP, so mcpgrill waits in vain for an answer on stdio.
    let mut check = folder.command(&format!("{PING} --startup-timeout 100s -- bin/launcher"));
    let mut check = check.stdout(Stdio::null()).spawn().unwrap();
    wait_until(port, true);
    check.kill().unwrap();
    check.wait().unwrap();
    wait_until(port, false);
}

#[test]
fn a_launcher_that_fails_is_quoted() {
    let folder = with_launcher("echo DATABASE_URL is not set 1>&2\nexit 7");
    folder.run("check -- bin/launcher").exits(3).says("died at start (exit code: 7)").says("DATABASE_URL is not set");
}
