//! A server and all that it starts, as a process group.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use tokio::process::Command;

use super::Pipes;

/// The system itself searches for a program.
pub(super) fn locate(program: &str, _: Option<&str>, _: &Path) -> PathBuf {
    program.into()
}

#[derive(Debug)]
pub(super) struct Group {
    /// Also the id of the first process.
    pub id: u32,
}

impl Group {
    /// The future ends with the first process, which others may outlive.
    pub fn spawn(mut command: Command) -> io::Result<(Self, Pipes, impl Future<Output = io::Result<ExitStatus>>)> {
        let mut child = command.process_group(0).spawn()?;
        let group = Self { id: child.id().ok_or_else(|| io::Error::other("it has no process id"))? };
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        Ok((group, pipes, async move { child.wait().await }))
    }

    pub fn is_alive(&self) -> bool {
        Pid::from_raw(self.id.cast_signed()).is_some_and(|group| test_kill_process_group(group).is_ok())
    }

    /// As `is_alive`, without the processes that have ended and wait to be reaped, which in a container may be for good.
    pub fn is_running(&self) -> bool {
        let runs_in_group = |entry: std::fs::DirEntry| {
            let stat = std::fs::read_to_string(entry.path().join("stat")).unwrap_or_default();
            let fields: Vec<_> = stat.rsplit(") ").next().unwrap_or_default().splitn(4, ' ').collect();
            matches!(fields[..], [state, _, group, _] if state != "Z" && group.parse() == Ok(self.id))
        };
        self.is_alive() && std::fs::read_dir("/proc").map_or(true, |all| all.flatten().any(runs_in_group))
    }

    pub fn terminate(&self) {
        self.signal(Signal::TERM);
    }

    pub fn kill(&self) {
        self.signal(Signal::KILL);
    }

    fn signal(&self, signal: Signal) {
        // The only expected error is that the group has already gone.
        let _ = Pid::from_raw(self.id.cast_signed()).map(|group| kill_process_group(group, signal));
    }
}
