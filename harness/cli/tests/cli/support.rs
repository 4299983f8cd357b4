//! Running the binary in a folder of its own, and the reference server beside it.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

use mcpgrill_targets::launch::Launch;
use serde_json::Value;
use tempfile::TempDir;

pub const MCPGRILL: &str = env!("CARGO_BIN_EXE_mcpgrill");

/// An empty folder in which to run commands.
pub struct Folder(TempDir);

/// What a command left behind.
#[derive(Debug)]
pub struct Ran {
    pub exit: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        std::fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Writes the reference server's target file.
    pub fn reference(&self, name: &str, transport: &str, profiles: &[&str], fault: Option<&str>) -> &Self {
        self.write(name, Launch { program: Path::new(MCPGRILL), transport, profiles, fault }.target_file().unwrap())
    }

    /// `mcpgrill` with the shell words of `line`, in which the word `MCPGRILL` is the binary itself.
    pub fn command(&self, line: &str) -> Command {
        let words = shlex::split(line).unwrap().into_iter().map(|word| word.replace("MCPGRILL", MCPGRILL));
        let mut command = Command::new(MCPGRILL);
        command.args(words).current_dir(self.0.path()).stdin(Stdio::null());
        // No test may reach a hosted model, or spend its user's key.
        for name in ["OPENAI_API_KEY", "OPENAI_BASE_URL", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "GEMINI_API_KEY"] {
            command.env_remove(name);
        }
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        Ran::of(self.command(line).output().unwrap())
    }
}

/// Runs one command that needs no files.
pub fn run(line: &str) -> Ran {
    Folder::new().run(line)
}

impl Ran {
    pub fn of(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { exit: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, exit: i32) -> Self {
        assert_eq!(self.exit, exit, "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that stdout or stderr holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no `{text}` in\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    /// The report that `--json -` printed.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}\n{}\n{}", self.stdout, self.stderr))
    }
}

/// The status of each of a report's results for the check `id`.
pub fn statuses<'a>(report: &'a Value, id: &str) -> Vec<&'a str> {
    let results = report["results"].as_array().unwrap().iter().filter(|result| result["id"] == id);
    results.map(|result| result["status"].as_str().unwrap()).collect()
}

/// The reference server, running on a free port until this is dropped.
pub struct Running {
    child: Child,
    pub url: String,
}

impl Running {
    /// `flags` are further words for `mcpgrill serve`.
    pub fn start(flags: &[&str]) -> Self {
        Self::start_with(flags, &[])
    }

    pub fn start_with(flags: &[&str], env: &[(&str, &str)]) -> Self {
        let mut serve = Command::new(MCPGRILL);
        serve.envs(env.iter().copied());
        let mut child = serve.args(["serve", "--port", "0"]).args(flags).stderr(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
        Self { child, url: line.trim().strip_prefix("serving ").expect(&line).to_owned() }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
