//! A launched server: its own process group, gone when this value is.

use std::collections::VecDeque;
use std::io::ErrorKind;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{ChildStdin, ChildStdout, Command};
use tokio::sync::watch;
use tokio::time::timeout;

use crate::CannotTest;
use crate::sandbox::{Ports, Sandbox};
use crate::target::Target;

/// The variables that MCP clients pass on to a server.
const INHERITED: &[&str] = if cfg!(windows) {
    &[
        "APPDATA",
        "HOMEDRIVE",
        "HOMEPATH",
        "LOCALAPPDATA",
        "PATH",
        "PATHEXT",
        "PROCESSOR_ARCHITECTURE",
        "PROGRAMFILES",
        "SYSTEMDRIVE",
        "SYSTEMROOT",
        "TEMP",
        "USERNAME",
        "USERPROFILE",
    ]
} else {
    &["HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER"]
};
/// Enough to reach back past a long usage text.
const TAIL_BYTES: usize = 64 * 1024;
const TERM_GRACE: Duration = Duration::from_millis(500);
const GROUP_POLL: Duration = Duration::from_millis(5);
/// A pipe or socket closes a moment before the exit status and the last output can be read.
const EXIT_LAG: Duration = Duration::from_millis(300);

type Tail = Arc<Mutex<VecDeque<u8>>>;

#[derive(Debug)]
pub struct Process {
    id: u32,
    exit: watch::Receiver<Option<ExitStatus>>,
    tail: Tail,
    sandbox: Option<Box<Sandbox>>,
    scratch: TempDir,
    is_killed: AtomicBool,
}

impl Process {
    /// Launches the target's command with `placeholders` and `{scratch}` filled in.
    pub(crate) fn launch(
        target: &Target,
        placeholders: &[(&str, String)],
        ports: &Ports,
    ) -> Result<(Self, ChildStdin, ChildStdout), CannotTest> {
        let scratch = tempfile::Builder::new().prefix("mcpgrill-").tempdir();
        let scratch = scratch.map_err(|error| CannotTest(format!("cannot make a scratch folder: {error}")))?;
        let scratch_path = scratch.path().display().to_string();
        target.scrubber.stand_in(&scratch_path, "{scratch}");
        let fill = |text: &String| {
            let text = text.replace("{scratch}", &scratch_path);
            placeholders.iter().fold(text, |text, (placeholder, value)| text.replace(placeholder, value))
        };

        let mut command = command(target, target.command.iter().map(fill))?;
        command.envs(target.env.iter().map(|(name, value)| (name, fill(value))));
        let (mut command, sandbox) = match target.sandbox {
            Some(_) => Sandbox::around(&command, target, scratch.path(), ports)
                .map(|(it, sandbox)| (it, Some(sandbox.into())))?,
            None => (command, None),
        };
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(if target.shares_stderr {
            Stdio::inherit()
        } else {
            Stdio::piped()
        });
        group::lead(&mut command);
        let mut child = command.spawn().map_err(|error| launch_error(target, &error))?;
        let (Some(id), Some(stdin), Some(stdout), stderr) =
            (child.id(), child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(CannotTest("the server's pipes could not be opened".to_owned()));
        };

        let (exited, exit) = watch::channel(None);
        let servers_status = if sandbox.is_some() { Sandbox::servers_status } else { std::convert::identity };
        tokio::spawn(async move { exited.send(child.wait().await.ok().map(servers_status)) });
        let process = Self { id, exit, tail: Tail::default(), sandbox, scratch, is_killed: AtomicBool::new(false) };
        stderr.into_iter().for_each(|stderr| process.keep_tail_of(stderr));
        Ok((process, stdin, stdout))
    }

    /// Drains `output`, keeping its end to explain a death.
    pub(crate) fn keep_tail_of(&self, mut output: impl AsyncRead + Unpin + Send + 'static) {
        let tail = Arc::clone(&self.tail);
        tokio::spawn(async move {
            let mut chunk = vec![0; TAIL_BYTES];
            while let Ok(length @ 1..) = output.read(&mut chunk).await {
                let mut tail = tail.lock();
                tail.extend(&chunk[..length]);
                let excess = tail.len().saturating_sub(TAIL_BYTES);
                tail.drain(..excess);
            }
        });
    }

    /// The id of the process, and of its group.
    pub fn id(&self) -> u32 {
        self.id
    }

    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    pub fn sandbox(&self) -> Option<&Sandbox> {
        self.sandbox.as_deref()
    }

    /// The exit status, if the process ends within `wait`.
    pub async fn exit_within(&self, wait: Duration) -> Option<ExitStatus> {
        *timeout(wait, self.exit.clone().wait_for(Option::is_some)).await.ok()?.ok()?
    }

    /// Whether the server has ended. A launcher that succeeds and leaves its child running has not.
    pub fn is_gone(&self) -> bool {
        self.has_crashed() || (self.exit.borrow().is_some() && !group::is_alive(self.id))
    }

    /// Whether it has ended with a failure status or by a signal.
    pub fn has_crashed(&self) -> bool {
        self.exit.borrow().is_some_and(|status| !status.success())
    }

    /// The lines of its stderr that tell why it ended.
    pub fn last_words(&self) -> String {
        let mut tail = self.tail.lock();
        // A line whose start was dropped might begin in the middle of a secret.
        let cut_lines = usize::from(tail.len() == TAIL_BYTES);
        let text = String::from_utf8_lossy(tail.make_contiguous());
        let lines: Vec<_> = text.lines().skip(cut_lines).filter(|line| !line.trim().is_empty()).collect();
        crate::stderr::excerpt(&lines)
    }

    /// How the process ended, such as "exit status: 1", if it has.
    pub async fn death(&self) -> Option<String> {
        let status = self.exit_within(EXIT_LAG).await?;
        tokio::task::yield_now().await;
        self.is_gone().then(|| status.to_string())
    }

    /// `problem`, followed by the last lines of stderr.
    pub fn explain(&self, problem: &str) -> String {
        match self.last_words() {
            words if words.is_empty() => problem.to_owned(),
            words => format!("{problem}; its last output:\n  {}", words.replace('\n', "\n  ")),
        }
    }

    /// Asks the whole group to end, then makes it.
    pub async fn stop(&self) {
        if self.is_killed.load(Ordering::Relaxed) {
            return;
        }
        group::terminate(self.id);
        // A launcher such as sh or npm ends at once, while the server behind it still cleans up.
        let all_gone = async {
            self.exit_within(TERM_GRACE).await;
            while group::is_running(self.id) {
                tokio::time::sleep(GROUP_POLL).await;
            }
        };
        let _ = timeout(TERM_GRACE, all_gone).await;
        self.kill();
        self.exit_within(TERM_GRACE).await;
    }

    /// Only once, since the id of a group that has gone may be given to another.
    fn kill(&self) {
        if !self.is_killed.swap(true, Ordering::Relaxed) {
            group::kill(self.id);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

/// A command that runs in the target's folder and sees only the variables that the target allows.
pub fn command(target: &Target, mut words: impl Iterator<Item = String>) -> Result<Command, CannotTest> {
    let mut command = Command::new(words.next().ok_or_else(|| CannotTest("the command is empty".to_owned()))?);
    command.args(words).kill_on_drop(true);
    if !target.inherit_env {
        command.env_clear().envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    }
    if let Some(folder) = &target.cwd {
        if !folder.is_dir() {
            return Err(CannotTest(format!("the working folder {} does not exist", folder.display())));
        }
        command.current_dir(folder);
    }
    Ok(command)
}

fn launch_error(target: &Target, error: &std::io::Error) -> CannotTest {
    let program = target.command.first().map_or("", String::as_str);
    CannotTest(match error.kind() {
        ErrorKind::NotFound if program.contains(' ') => {
            format!("command not found: {program} (give the program and each argument as separate words)")
        }
        ErrorKind::NotFound => format!("command not found: {program}"),
        _ => format!("cannot launch {program}: {error}"),
    })
}

#[cfg(unix)]
mod group {
    use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

    pub fn lead(command: &mut tokio::process::Command) {
        command.process_group(0);
    }

    pub fn is_alive(id: u32) -> bool {
        Pid::from_raw(id.cast_signed()).is_some_and(|group| test_kill_process_group(group).is_ok())
    }

    /// As [`is_alive`], without the processes that have ended and wait to be reaped, which in a container may be for good.
    pub fn is_running(id: u32) -> bool {
        let runs_in_group = |entry: std::fs::DirEntry| {
            let stat = std::fs::read_to_string(entry.path().join("stat")).unwrap_or_default();
            let fields: Vec<_> = stat.rsplit(") ").next().unwrap_or_default().splitn(4, ' ').collect();
            matches!(fields[..], [state, _, group, _] if state != "Z" && group.parse() == Ok(id))
        };
        is_alive(id) && std::fs::read_dir("/proc").map_or(true, |all| all.flatten().any(runs_in_group))
    }

    pub fn terminate(id: u32) {
        signal(id, Signal::TERM);
    }

    pub fn kill(id: u32) {
        signal(id, Signal::KILL);
    }

    fn signal(id: u32, signal: Signal) {
        // The only expected error is that the group has already gone.
        let _ = Pid::from_raw(id.cast_signed()).map(|group| kill_process_group(group, signal));
    }
}

#[cfg(not(unix))]
mod group {
    pub fn lead(_: &mut tokio::process::Command) {}

    pub fn is_alive(_: u32) -> bool {
        false
    }

    pub fn is_running(_: u32) -> bool {
        false
    }

    pub fn terminate(id: u32) {
        kill(id);
    }

    pub fn kill(id: u32) {
        let _ = std::process::Command::new("taskkill").args(["/T", "/F", "/PID", &id.to_string()]).output();
    }
}
