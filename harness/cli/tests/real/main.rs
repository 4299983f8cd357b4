//! Tests against real servers and clients. They show as ignored until `targets/real/install` has run.

mod background;
mod clients;
mod deployed;
mod infrastructure;
mod load;
mod locust;
mod manual;
mod production;
mod rmcp_server;
mod scenarios;
mod servers;
#[expect(dead_code, reason = "the command-line tests use the rest")]
#[path = "../cli/support.rs"]
mod support;
mod tracing;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Trial};

fn main() -> ExitCode {
    if std::env::args().any(|word| word == "--serve-rmcp") {
        return rmcp_server::serve();
    }
    let is_installed = real(".envs/installed.json").exists();
    let groups = [servers::trials, clients::trials, production::trials, load::trials, locust::trials, tracing::trials];
    let trials = groups.into_iter().flat_map(|group| group()).chain(scenarios::trials());
    let trials = trials.chain(infrastructure::trials()).chain(deployed::trials()).chain(manual::trials());
    let trials = trials.map(|trial| trial.with_ignored_flag(!is_installed));
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

/// A trial that fails by panicking, as an ordinary test does.
fn trial(name: String, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        test();
        Ok(())
    })
}

/// A path in `targets/real`.
fn real(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../targets/real").join(path)
}

/// The Python of an installed environment, about to run a script in `targets/real`.
fn python(environment: &str, script: &str) -> Command {
    let mut command = Command::new(real(&format!(".envs/{environment}/bin/python")));
    command.arg(real(script));
    command
}
