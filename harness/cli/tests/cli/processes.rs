//! Seeing that launched processes end.

use std::process::Command;
use std::time::{Duration, Instant};

use crate::support::Folder;

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Asserts that every process whose id the script wrote to `pids` ends. One that is not yet reaped has ended.
#[track_caller]
pub fn all_end(folder: &Folder) {
    let pids = folder.read("pids");
    assert!(!pids.trim().is_empty());
    for pid in pids.split_whitespace() {
        eventually(&format!("process {pid} ended"), || {
            let state = Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout;
            matches!(state.trim_ascii().first(), None | Some(b'Z'))
        });
    }
}
