//! A server and all that it starts, as a job object.

use std::any::Any;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::Arc;

use parking_lot::Mutex;
use process_wrap::tokio::{
    ChildWrapper, CommandWrap, CreationFlags, JobObject, JobObjectChild, JobObjectHandle, KillOnDrop,
};
use tokio::process::Command;

use super::Pipes;

/// Keeps the console's Ctrl-C from the server, whose death would otherwise be reported as its own fault.
const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;

/// Windows itself tries only the ending `.exe`, and `npx` is `npx.cmd`. A shell tries each ending in `PATHEXT`.
pub(super) fn locate(program: &str, path: Option<&str>, folder: &Path) -> PathBuf {
    let path = path.map(OsString::from).or_else(|| std::env::var_os("PATH"));
    let found = std::path::absolute(folder).ok().and_then(|folder| which::which_in(program, path, folder).ok());
    found.unwrap_or_else(|| program.into())
}

#[derive(Debug)]
pub(super) struct Group {
    /// The id of the first process.
    pub id: u32,
    job: JobObjectHandle,
    /// The first process once it has ended, through which the job tells whether it is empty.
    ended: Arc<Mutex<Option<Box<dyn ChildWrapper>>>>,
}

impl Group {
    /// The future ends with the first process, which others may outlive.
    pub fn spawn(command: Command) -> io::Result<(Self, Pipes, impl Future<Output = io::Result<ExitStatus>>)> {
        let flags = CreationFlags(CREATE_NEW_PROCESS_GROUP);
        // With `KillOnDrop`, Windows ends the job even when mcpgrill is killed.
        let mut child = CommandWrap::from(command).wrap(flags).wrap(KillOnDrop).wrap(JobObject).spawn()?;
        let job = (child.as_ref() as &dyn Any).downcast_ref().map(JobObjectChild::job_handle).cloned();
        let (id, job) = child.id().zip(job).ok_or_else(|| io::Error::other("it has no job object"))?;
        let pipes = (child.stdin().take(), child.stdout().take(), child.stderr().take());
        let ended = Arc::default();
        let group = Self { id, job, ended: Arc::clone(&ended) };
        Ok((group, pipes, async move {
            let status = child.inner_mut().wait().await;
            *ended.lock() = Some(child);
            status
        }))
    }

    pub fn is_alive(&self) -> bool {
        self.ended.lock().as_mut().is_none_or(|child| matches!(child.try_wait(), Ok(None)))
    }

    pub fn is_running(&self) -> bool {
        self.is_alive()
    }

    /// Windows has no signal that asks a process to end, so the end of its stdin has to do.
    pub fn terminate(&self) {}

    pub fn kill(&self) {
        let _ = self.job.terminate(1);
    }
}
