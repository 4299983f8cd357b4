//! The pages that show a real server's output, followed block by block.

use libtest_mimic::Trial;

use crate::support::{Folder, Ran};
use crate::{real, trial};

const TUTORIAL: &str = include_str!("../../../../docs/tutorial.md");
const README: &str = include_str!("../../../../README.md");

pub fn trials() -> Vec<Trial> {
    vec![
        trial("manual/tutorial".to_owned(), || follow(TUTORIAL, "fastmcp")),
        trial("manual/readme".to_owned(), || follow(README, "mcp-1.30.0")),
    ]
}

/// The programs of the Python `environment` are on the PATH.
fn follow(page: &str, environment: &str) {
    let folder = Folder::new();
    let blocks = page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    for (kind, text) in blocks {
        match kind {
            "python" => _ = folder.write("server.py", text),
            "toml" => _ = folder.write("mcpgrill/quotes.toml", text),
            "diff" => {
                let (old, new) = text[1..].split_once("\n+").unwrap();
                assert!(folder.read("server.py").contains(old), "{old}");
                folder.write("server.py", folder.read("server.py").replace(old, new.trim_end()));
            }
            "console" => text.split("$ mcpgrill ").skip(1).for_each(|step| type_in(&folder, environment, step)),
            _ => {}
        }
    }
}

/// Runs the step's first line. Its output must have the rest, in order.
fn type_in(folder: &Folder, environment: &str, step: &str) {
    let (command, shown) = step.split_once('\n').unwrap();
    let path = format!("{}:{}", real(&format!(".envs/{environment}/bin")).display(), std::env::var("PATH").unwrap());
    let ran = Ran::of(folder.command(command).env("PATH", path).output().unwrap());
    let ran = ran.exits(i32::from(shown.contains("Failed:")));
    shown.split('…').map(str::trim).fold(ran.stdout.as_str(), |rest, part| {
        rest.split_once(part).unwrap_or_else(|| panic!("`{command}` does not print `{part}`:\n{}", ran.stdout)).1
    });
}
