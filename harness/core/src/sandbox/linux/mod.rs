//! One launch in the sandbox.

mod bubblewrap;
mod control;
mod credentials;
mod init;
mod layers;
mod mounts;
mod relay;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use control::{Control, Launch, Request};
pub use init::init;
use layers::Layers;
use tokio::process::Command;
use tokio::task::JoinSet;

use super::{Folders, INIT_COMMAND, Ports, Snapshot};
use crate::CannotTest;
use crate::config::Config;

/// Without these, `npx` and `uvx` retry the registry for a minute before they use what they have fetched.
const OFFLINE: [(&str, &str); 2] = [("npm_config_offline", "true"), ("UV_OFFLINE", "1")];
/// Shells and bubblewrap report a death by signal as this much more than the signal's number.
const SIGNALLED: i32 = 128;
const LAST_SIGNAL: i32 = 31;

/// What surrounds one process. Dropping it discards all that the process wrote.
#[derive(Debug)]
pub struct Sandbox {
    control: Control,
    _tasks: JoinSet<()>,
    layers: Layers,
    folders: Folders,
}

impl Sandbox {
    /// The command that runs `server` confined.
    pub(crate) fn around(
        server: &Command,
        target: &Config,
        scratch: &Path,
        ports: &Ports,
    ) -> Result<(Command, Self), CannotTest> {
        let failed = |error: io::Error| CannotTest(format!("cannot set up the sandbox: {error}"));
        let init = target.sandbox.as_deref().ok_or_else(|| CannotTest("the target has no sandbox".to_owned()))?;
        let bubblewrap = bubblewrap::find(init)?;
        let launch = launch_of(server.as_std(), target.inherit_env);
        let folders = Folders::of(server.as_std()).map_err(failed)?;
        let mut layers = Layers::new(scratch).map_err(failed)?;
        let mut command = bubblewrap::command(bubblewrap, init, &folders, &mut layers).map_err(failed)?;
        command.arg(INIT_COMMAND);

        let mut tasks = JoinSet::new();
        let (control, conversation) = Control::listen(&layers.shared_folder()).map_err(failed)?;
        let entrances = relay::reserve(&ports.server)?;
        let relays = relay::serve(control.clone(), launch, entrances, ports.stand_ins.clone());
        // The end of the conversation is the end of the sandbox, and closes the server's port.
        tasks.spawn(async move {
            tokio::select! { () = conversation => {}, () = relays => {} }
        });
        let mut command = Command::from(command);
        command.kill_on_drop(true);
        Ok((command, Self { control, _tasks: tasks, layers, folders }))
    }

    /// Why there can be no sandbox here, if so. `init` is the `mcpgrill` program.
    pub fn try_out(init: &Path) -> Result<(), CannotTest> {
        bubblewrap::find(init).map(drop)
    }

    pub fn folders(&self) -> &Folders {
        &self.folders
    }

    /// How the server ended, given how bubblewrap did.
    pub(crate) fn servers_status(status: ExitStatus) -> ExitStatus {
        let signal = status.code().map(|code| code - SIGNALLED).filter(|signal| (1..=LAST_SIGNAL).contains(signal));
        signal.map_or(status, ExitStatus::from_raw)
    }

    /// `None` where the server has written too many files to compare.
    pub fn snapshot(&self) -> Option<Snapshot> {
        self.layers.snapshot()
    }

    /// Where the host finds what the server writes to `path`, which need not exist yet.
    pub fn written_copy(&self, path: &Path) -> Option<PathBuf> {
        self.layers.written_copy(path)
    }

    /// Puts files where the server sees them, and the host does not.
    pub async fn write(&self, paths: &[PathBuf], text: &str) -> io::Result<()> {
        self.control.ask(Request::Write { paths: paths.to_owned(), text: text.to_owned() }).await.map(drop)
    }

    /// Takes files out of the server's sight, if they are there.
    pub async fn remove(&self, paths: &[PathBuf]) -> io::Result<()> {
        self.control.ask(Request::Remove(paths.to_owned())).await.map(drop)
    }

    /// As [`Self::write`], for a symbolic link.
    pub async fn link(&self, path: &Path, to: &Path) -> io::Result<()> {
        self.control.ask(Request::Link { path: path.to_owned(), to: to.to_owned() }).await.map(drop)
    }
}

fn launch_of(server: &std::process::Command, inherits_env: bool) -> Launch {
    let mut env = BTreeMap::from(OFFLINE.map(|(name, value)| (OsString::from(name), OsString::from(value))));
    env.extend(std::env::vars_os().filter(|_| inherits_env));
    for (name, value) in server.get_envs() {
        match value {
            Some(value) => env.insert(name.to_owned(), value.to_owned()),
            None => env.remove(name),
        };
    }
    Launch {
        program: server.get_program().to_owned(),
        arguments: server.get_args().map(ToOwned::to_owned).collect(),
        env: env.into_iter().collect(),
    }
}
