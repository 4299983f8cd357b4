//! What a run writes.

use std::process::Stdio;

use super::{MUST_FAULT, ONE_CHECK, TWO_CHECKS, good_and_bad, valid};
use crate::support::{Folder, run};

const FILES: [&str; 5] = ["r.json", "r.xml", "r.sarif", "r.md", "r.html"];
const ALL_FORMATS: &str = "--json r.json --junit r.xml --sarif r.sarif --markdown r.md --html r.html";

#[test]
fn a_failure_is_shown_once_with_a_command_that_repeats_it() {
    let folder = good_and_bad();
    let ran = folder.run(&format!("check --target bad.toml {TWO_CHECKS} --revision 2025-03-26")).exits(1);
    let ran = ran.says("does not conform").says("https://modelcontextprotocol.io/").says(r#""jsonrpc":"1.0""#);
    assert_eq!(ran.stdout.matches(&format!("FAIL must {MUST_FAULT}  2025-03-26, 2025-06-18")).count(), 1);
    assert!(!ran.stdout.contains('\x1b') && !ran.stdout.contains("resources/not-found-error  "));
    let repeat = ran.stdout.lines().find_map(|line| line.trim().strip_prefix("repeat    mcpgrill ")).unwrap();
    folder.run(repeat).exits(1).says(MUST_FAULT);
}

#[test]
fn two_runs_differ_only_in_run() {
    for transport in ["http", "sse"] {
        let folder = Folder::new();
        folder.reference("mcpgrill.toml", transport, &[], Some(MUST_FAULT));
        let [first, second] = [(); 2].map(|()| folder.run(&format!("check {TWO_CHECKS} --json -")).exits(1).stdout);
        assert_eq!(first.split("\n  \"run\": {").next(), second.split("\n  \"run\": {").next());
        assert!(first.contains("{session}") && first.contains(r#"\"id\":{id}"#));
        assert!(valid(&first)["surface"]["tools"][0]["inputSchema"].is_object());
    }
}

#[test]
fn fuzz_and_load_reports_follow_the_schema_and_render() {
    let folder = Folder::new();
    folder.reference("mcpgrill.toml", "http", &[], None);
    for (command, shown) in [("fuzz --cases 20", "get_order"), ("load --sessions 2 --duration 1s", "<svg")] {
        folder.run(&format!("{command} {ALL_FORMATS}")).exits(0);
        valid(&folder.read("r.json"));
        assert!(folder.read("r.html").contains(shown));
        folder.run("diff r.json r.json").exits(0).says("no changes");
    }
}

#[test]
fn render_makes_from_saved_json_what_the_run_would_have() {
    let folder = good_and_bad();
    folder.run(&format!("check --target good.toml {TWO_CHECKS} --json good.json")).exits(0);
    let commands = [
        format!("check --target bad.toml {TWO_CHECKS}"),
        "diff good.json saved.json".to_owned(),
        format!("matrix good.toml bad.toml {TWO_CHECKS}"),
    ];
    for command in commands {
        let shown = folder.run(&format!("{command} {ALL_FORMATS}")).exits(1).stdout;
        let written = FILES.map(|file| folder.read(file));
        valid(&written[0]);
        assert!(written.iter().all(|text| text.contains(MUST_FAULT)), "{command}");
        folder.write("saved.json", &written[0]);
        FILES.iter().for_each(|file| std::fs::remove_file(folder.path(file)).unwrap());
        assert_eq!(folder.run(&format!("render saved.json {ALL_FORMATS}")).exits(0).stdout, shown);
        assert_eq!(FILES.map(|file| folder.read(file)), written);
    }
}

#[cfg(unix)]
#[test]
fn a_secret_that_the_server_echoes_is_in_no_output() {
    let folder = Folder::new();
    let script = r#"echo \"$KEY $1\"; \"$0\" serve | sed -u \"s/get_order/$KEY/g\""#;
    let command = format!(r#"["sh", "-c", "{script}", '{}', "${{API_TOKEN}}"]"#, crate::support::MCPGRILL);
    folder.write("mcpgrill.toml", format!("command = {command}\nenv = {{ KEY = 'hunter2-env' }}"));
    let mut check = folder.command(&format!("check --revision 2025-06-18 --only 'stdio/*' -v {ALL_FORMATS}"));
    let output = check.env("API_TOKEN", "hunter2-argument").output().unwrap();
    let printed = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap()).concat();
    for text in FILES.map(|file| folder.read(file)).into_iter().chain([printed]) {
        assert!(text.contains("{secret}") && !text.contains("hunter2"), "{text}");
    }
}

#[test]
fn a_path_that_cannot_be_written_is_refused_before_the_run() {
    for flags in ["--json absent/r.json", "--html .", "--baseline absent/known.toml --update-baseline"] {
        run(&format!("check {flags} -- no-such-server")).exits(2).says("cannot write");
    }
    for flags in ["--json - --junit -", "--json r --junit ./r"] {
        run(&format!("check {flags} -- no-such-server")).exits(2).says("two formats");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_behind_stdout_is_an_error() {
    let full = std::fs::File::create("/dev/full").unwrap();
    assert_eq!(Folder::new().command("list --json -").stdout(full).output().unwrap().status.code(), Some(2));
}

#[test]
fn a_closed_pipe_changes_neither_the_exit_code_nor_the_files() {
    let folder = good_and_bad();
    let check = format!("check --target good.toml {ONE_CHECK} --json r.json");
    for line in [&check, "render r.json --html -", "completions bash"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = folder.command(line).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert!(output.status.success(), "{line}: {output:?}");
    }
}

#[test]
fn completions_know_the_commands_and_flags() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        run(&format!("completions {shell}")).exits(0).says("matrix").says("client-config");
    }
}
