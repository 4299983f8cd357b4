//! `init`, and the default target.

use mcpgrill_core::target::Target;

use super::ONE_CHECK;
use crate::support::{Folder, Running};

#[test]
fn what_init_writes_is_the_default_target() {
    let folder = Folder::new();
    folder.run("check").exits(2).says("no mcpgrill.toml here");
    folder.run("init -- MCPGRILL serve").exits(0).says("wrote mcpgrill.toml");
    let target = Target::from_file(&folder.path("mcpgrill.toml")).unwrap();
    assert_eq!((target.name.as_deref(), target.revisions.len()), (Some("orders"), 5));
    assert!(target.probes.contains_key("ok") && target.tools.allow.is_empty());
    folder.run(&format!("check {ONE_CHECK}")).exits(0);
    folder.run("init -- MCPGRILL serve").exits(2).says("--force");
}

#[test]
fn every_suggestion_can_be_switched_on_and_no_secret_is_written() {
    let (folder, running) = (Folder::new(), Running::start(&[]));
    let ran = folder.run(&format!("init -o - --url '{}?key=hunter2' -H 'X-Api-Key: hunter3'", running.url)).exits(0);
    let text = ran.says("set these environment variables: URL_SECRET, X_API_KEY").stdout;
    assert!(text.contains("?key=${URL_SECRET}") && !text.contains("hunter"), "{text}");
    let is_setting = |line: &&str| line.starts_with('[') || line.split(' ').nth(1) == Some("=");
    let lines: Vec<_> = text.lines().map(|line| line.trim_start_matches("# ")).filter(is_setting).collect();
    let target = Target::from_toml(&lines.join("\n").replace('$', ""), "suggested").unwrap();
    assert!(target.policy.tenants.is_some() && target.probes["slow"].tool.as_deref() != Some("…"));
}

#[test]
fn a_file_in_another_folder_runs_the_command_where_init_did() {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("ci")).unwrap();
    folder.run("init -o ci/t.toml --deny-tool 'get_*' -- MCPGRILL serve").exits(0).says("--target ci/t.toml");
    let text = folder.read("ci/t.toml");
    assert!(text.contains("\ncwd = \"..\"\n") && text.contains("\ndeny = [\"get_order\""), "{text}");
    assert!(!text.contains("\nok = { tool = \"get_"), "{text}");
}
