//! Results on stdout, and progress bars.

use std::io::{ErrorKind, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use indicatif::{ProgressBar, ProgressStyle};
use mcpgrill_core::BadInput;
use mcpgrill_reports::file;

/// What stands for stdout in place of a file.
pub const STDOUT: &str = "-";

static IS_STDOUT_TAKEN: AtomicBool = AtomicBool::new(false);

/// Sends results to stderr from now on, since a client reads the protocol from stdout.
pub fn keep_off_stdout() {
    IS_STDOUT_TAKEN.store(true, Ordering::Relaxed);
}

/// Writes results to stdout. A reader that has seen enough and closes the pipe is no error, but a full disk is.
pub fn print(text: &str) -> Result<(), BadInput> {
    if IS_STDOUT_TAKEN.load(Ordering::Relaxed) {
        let _ = anstream::stderr().write_all(text.as_bytes());
        return Ok(());
    }
    match anstream::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(BadInput(format!("cannot write to stdout: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn print_or_save(path: &Path, text: &str) -> Result<(), BadInput> {
    if is_stdout(path) { print(text) } else { file::write(path, text) }
}

/// Whether `path` is `-`, or another name for where stdout goes. Opening that anew would write over what it holds.
pub fn is_stdout(path: &Path) -> bool {
    path == STDOUT || path == "/dev/stdout" || is_the_file_behind_stdout(path).unwrap_or(false)
}

#[cfg(unix)]
fn is_the_file_behind_stdout(path: &Path) -> std::io::Result<bool> {
    use std::os::fd::AsFd;
    use std::os::unix::fs::MetadataExt;

    let (named, own) =
        (path.metadata()?, std::fs::File::from(std::io::stdout().as_fd().try_clone_to_owned()?).metadata()?);
    Ok(own.is_file() && (named.dev(), named.ino()) == (own.dev(), own.ino()))
}

#[cfg(not(unix))]
fn is_the_file_behind_stdout(_: &Path) -> std::io::Result<bool> {
    Ok(false)
}

pub fn progress_bar(template: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::no_length().with_style(style)
}
