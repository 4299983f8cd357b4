//! Returning a server's stored state to its start.

use std::process::Stdio;

use crate::target::Target;
use crate::{CannotTest, process};

/// Runs the target's `reset` command, if it has one.
pub async fn reset(target: &Target) -> Result<(), CannotTest> {
    // Each launch in the sandbox starts from the host's files, which the command would change for good.
    if target.reset.is_empty() || target.is_sandboxed() {
        return Ok(());
    }
    let mut command = process::command(target, target.reset.iter().cloned())?;
    command.envs(&target.env).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let timeout = target.limits.startup_timeout;
    let problem = match tokio::time::timeout(timeout, command.status()).await {
        Ok(Ok(status)) if status.success() => return Ok(()),
        Ok(Ok(status)) => format!("failed ({status})"),
        Ok(Err(error)) => format!("could not be run: {error}"),
        Err(_) => format!("did not end within {timeout:?} (--startup-timeout)"),
    };
    Err(CannotTest(format!("the reset command `{}` {problem}", target.reset.join(" "))))
}
