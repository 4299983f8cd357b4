//! Finding bubblewrap, and its command line.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use super::control::SHARED_FOLDER;
use super::credentials::{self, Hidden};
use super::layers::Layers;
use super::mounts::{self, Mount};
use crate::CannotTest;
use crate::sandbox::Folders;

const HOW_TO_GET: &str = "install bubblewrap 0.11 or later, with `apt install bubblewrap` or \
                          `conda install -c conda-forge bubblewrap`, or choose tools with --allow-tool instead";
const WHAT_IT_NEEDS: &str = "It needs Linux 5.11, unprivileged user namespaces and a writable /dev/shm. Docker and \
                             Ubuntu's AppArmor forbid user namespaces by default; docs/sandbox.md says how to allow them";
/// A new session keeps the server from typing into the user's terminal.
const ISOLATION: [&str; 7] =
    ["--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--new-session", "--die-with-parent", "--as-pid-1"];
const INIT: &str = "/dev/.mcpgrill-init";

/// The program, once it has been seen to work here.
pub(super) fn find(init: &Path) -> Result<&'static Path, CannotTest> {
    static FOUND: OnceLock<Result<PathBuf, String>> = OnceLock::new();
    let found = FOUND.get_or_init(|| {
        let program = on_path()?;
        let cannot_run = |cause| format!("{} cannot make a sandbox here ({cause}). {WHAT_IT_NEEDS}", program.display());
        try_out(&program, init).map_err(cannot_run)?;
        Ok(program)
    });
    found.as_deref().map_err(|problem| CannotTest(format!("--sandbox: {problem}")))
}

/// mcpgrill's own PATH counts, and never the target's.
fn on_path() -> Result<PathBuf, String> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let programs = std::env::split_paths(&path).map(|folder| folder.join("bwrap"));
    let programs: Vec<_> = programs.filter(|program| program.is_absolute() && program.is_file()).collect();
    let lacks_overlays = |program: &&PathBuf| {
        let help = Command::new(program).arg("--help").stdin(Stdio::null()).output();
        help.is_ok_and(|help| help.status.success() && !String::from_utf8_lossy(&help.stdout).contains("--overlay-src"))
    };
    programs.iter().find(|program| !lacks_overlays(program)).cloned().ok_or_else(|| match programs.first() {
        Some(old) => format!("{} is too old to discard a server's writes; {HOW_TO_GET}", old.display()),
        None => format!("bubblewrap (bwrap) is not on PATH; {HOW_TO_GET}"),
    })
}

fn try_out(program: &Path, init: &Path) -> io::Result<()> {
    let scratch = tempfile::tempdir()?;
    let (folders, mut layers) = (Folders { working: "/".into(), ..Folders::default() }, Layers::new(scratch.path())?);
    let trial = command(program, init, &folders, &mut layers)?.arg("--version").stdin(Stdio::null()).output()?;
    match String::from_utf8_lossy(&trial.stderr).trim() {
        _ if trial.status.success() => Ok(()),
        "" => Err(io::Error::other(trial.status.to_string())),
        words => Err(io::Error::other(words)),
    }
}

/// Runs `init` in a sandbox that suits `folders`. The server's variables are not in it, since one such as `LD_PRELOAD`
/// would act on bubblewrap, outside.
pub(super) fn command(program: &Path, init: &Path, folders: &Folders, layers: &mut Layers) -> io::Result<Command> {
    // bubblewrap would pass on any file or socket that mcpgrill itself inherited.
    close_fds::set_fds_cloexec_threadsafe(3, &[]);
    let mut command = Command::new(program);
    command.env_clear().args(ISOLATION).arg("--bind").arg(layers.root()).arg("/");
    command.args(["--proc", "/proc", "--dev", "/dev", "--ro-bind-try", "/sys", "/sys"]);
    let places = folders.own.iter().chain(&folders.home).cloned().chain(Path::new("/var/tmp").canonicalize());
    for mount in mounts::of_host(&places.collect())? {
        match mount {
            Mount::Overlay(folder) => {
                let (upper, work) = layers.add(&folder)?;
                command.arg("--overlay-src").arg(&folder).arg("--overlay").args([upper, work, folder])
            }
            Mount::Folder(folder) => command.arg("--dir").arg(folder),
            Mount::File(file) => command.arg("--ro-bind-try").args([&file, &file]),
            Mount::Link { path, to } => command.arg("--symlink").args([to, path]),
        };
    }
    for hidden in credentials::on_host(folders.home.as_deref()) {
        match hidden {
            Hidden::Folder(folder) => command.arg("--tmpfs").arg(folder),
            Hidden::File { path, shown } => command.arg("--ro-bind").args([layers.keep(&shown)?, path]),
        };
    }
    command.arg("--bind").args([layers.scratch(), layers.scratch()]);
    command.arg("--ro-bind").arg(layers.shared_folder()).arg(SHARED_FOLDER).arg("--ro-bind").arg(init).arg(INIT);
    command.arg("--chdir").arg(&folders.working).arg(INIT);
    Ok(command)
}
