//! A launched server: its own group of processes, gone when this value is.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;
pub mod tree;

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
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::watch;
use tokio::time::timeout;

use self::system::Group;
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

type Pipes = (Option<ChildStdin>, Option<ChildStdout>, Option<ChildStderr>);
type Tail = Arc<Mutex<VecDeque<u8>>>;

#[derive(Debug)]
pub struct Process {
    group: Group,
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
        let (group, pipes, status) = Group::spawn(command).map_err(|error| launch_error(target, &error))?;
        let (Some(stdin), Some(stdout), stderr) = pipes else {
            return Err(CannotTest("the server's pipes could not be opened".to_owned()));
        };

        let (exited, exit) = watch::channel(None);
        let servers_status = if sandbox.is_some() { Sandbox::servers_status } else { std::convert::identity };
        tokio::spawn(async move { exited.send(status.await.ok().map(servers_status)) });
        let process = Self { group, exit, tail: Tail::default(), sandbox, scratch, is_killed: AtomicBool::new(false) };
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
        self.group.id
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
        self.has_crashed() || (self.exit.borrow().is_some() && !self.group.is_alive())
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

    /// Empty unless its last output names a variable that is set here and was not passed on.
    pub(crate) fn advice_on_variables(&self, target: &Target) -> String {
        let is_passed = |name: &str| target.inherit_env || INHERITED.contains(&name) || target.env.contains_key(name);
        let is_missed = |name: &&str| name.contains('_') && !is_passed(name) && std::env::var_os(name).is_some();
        let words = self.last_words();
        let missed =
            words.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| word.len() > 2).find(is_missed);
        missed
            .map(|name| format!("; {name} is set here but not passed on, so add --env {name}=VALUE"))
            .unwrap_or_default()
    }

    /// Asks the whole group to end, then makes it.
    pub async fn stop(&self) {
        if self.is_killed.load(Ordering::Relaxed) {
            return;
        }
        self.group.terminate();
        // A launcher such as sh or npm ends at once, while the server behind it still cleans up.
        let all_gone = async {
            self.exit_within(TERM_GRACE).await;
            while self.group.is_running() {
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
            self.group.kill();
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
    let name = words.next().ok_or_else(|| CannotTest("the command is empty".to_owned()))?;
    let path = target.env.iter().find(|(name, _)| name.eq_ignore_ascii_case("PATH")).map(|(_, path)| path.as_str());
    let mut command = program(&name, path, target.cwd.as_deref().unwrap_or(Path::new(".")));
    command.args(words).kill_on_drop(true);
    if !target.inherit_env {
        command.env_clear().envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    }
    for name in &target.withheld_env {
        command.env_remove(name);
    }
    if let Some(folder) = &target.cwd {
        if !folder.is_dir() {
            return Err(CannotTest(format!("the working folder {} does not exist", folder.display())));
        }
        command.current_dir(folder);
    }
    Ok(command)
}

/// The program that a shell in `folder` would run for `name`. `path` takes the place of mcpgrill's own `PATH`.
pub(crate) fn program(name: &str, path: Option<&str>, folder: &Path) -> Command {
    Command::new(system::locate(name, path, folder))
}

fn launch_error(target: &Target, error: &std::io::Error) -> CannotTest {
    let program = target.command.first().map_or("", String::as_str);
    CannotTest(match error.kind() {
        ErrorKind::NotFound if program.contains(' ') => {
            format!("command not found: {program} (give the program and each argument as separate words)")
        }
        ErrorKind::NotFound | ErrorKind::PermissionDenied if let Some(runtime) = runtime_for(program) => {
            format!("cannot launch {program}: {error}; did you mean `{runtime} {program}`?")
        }
        ErrorKind::NotFound => format!("command not found: {program}"),
        _ => format!("cannot launch {program}: {error}"),
    })
}

/// What runs a script that was given as if it were a program.
fn runtime_for(program: &str) -> Option<&'static str> {
    match Path::new(program).extension()?.to_str()? {
        "py" => Some("python"),
        "js" | "mjs" | "cjs" => Some("node"),
        _ => None,
    }
}
