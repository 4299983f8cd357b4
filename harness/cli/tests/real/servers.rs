//! Real servers fail exactly the checks that `targets/real/expected` records.

use libtest_mimic::Trial;

use crate::support::{Folder, Ran};
use crate::{real, trial};

pub fn trials() -> Vec<Trial> {
    let baselines = std::fs::read_dir(real("expected")).unwrap().map(|entry| entry.unwrap().path());
    let mut names: Vec<_> = baselines.map(|path| path.file_stem().unwrap().to_str().unwrap().to_owned()).collect();
    names.sort();
    names.into_iter().map(|name| trial(format!("check {name}"), move || fails_as_expected(&name))).collect()
}

fn fails_as_expected(name: &str) {
    let baseline = real(&format!("expected/{name}.toml"));
    grill(&format!("check --fail-on must,should,robustness,policy --baseline '{}'", baseline.display()), name).exits(0);
}

/// Runs a command on the target file called `name`.
pub fn grill(line: &str, name: &str) -> Ran {
    let (folder, target) = (Folder::new(), real(&format!("{name}.toml")));
    let mut command = folder.command(line);
    let output =
        command.arg("--target").arg(target).env("RMCP_SERVER", std::env::current_exe().unwrap()).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { exit: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}
