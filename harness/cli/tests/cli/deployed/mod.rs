//! Servers as they are deployed: behind TLS, a proxy and OAuth, and listed in a client's configuration.

mod configurations;
mod connecting;
mod front;
mod issuer;
mod signing_in;

use std::process::Command;

use crate::support::{Folder, Ran};

const ONE_CHECK: &str = "check --revision 2025-11-25 --only ping/empty-result";
const SHORT_LOAD: &str = "load --revision 2025-11-25 --sessions 2 --think 20ms --json -";

/// `mcpgrill` with the folder as its home, and none of the user's proxies.
fn command(folder: &Folder, line: &str) -> Command {
    let mut command = folder.command(line);
    for name in ["ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"] {
        command.env_remove(name).env_remove(name.to_lowercase());
    }
    command.env("HOME", folder.path("")).env("XDG_STATE_HOME", folder.path("state"));
    command
}

fn run_with(folder: &Folder, line: &str, env: &[(&str, &str)]) -> Ran {
    Ran::of(command(folder, line).envs(env.iter().copied()).output().unwrap())
}

fn run(folder: &Folder, line: &str) -> Ran {
    run_with(folder, line, &[])
}

#[track_caller]
fn hides(ran: Ran, secret: &str) -> Ran {
    assert!(!ran.stdout.contains(secret) && !ran.stderr.contains(secret), "{secret} in {ran:?}");
    ran
}
