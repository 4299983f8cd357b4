//! The GitHub Action, and the recipes in the docs.

use std::process::Command;

use super::{MUST_FAULT, TWO_CHECKS, good_and_bad};
use crate::support::{Folder, MCPGRILL, Ran};

const ACTION: &str = include_str!("../../../../../action.yml");
const DOCS: &str = include_str!("../../../../../docs/ci.md");
const DOWNLOAD: &str = include_str!("../../../../../packaging/download");
const SCENARIO: &str = "[[scenario]]\nname = 'Orders are listed'\n[[scenario.step]]\ntool = 'list_orders'\n";

fn bash(folder: &Folder, script: &str, variables: &[(&str, &str)]) -> Ran {
    let runner = [("MCPGRILL", MCPGRILL), ("GITHUB_STEP_SUMMARY", "summary"), ("GITHUB_OUTPUT", "output")];
    let mut bash = Command::new("bash");
    bash.args(["-eo", "pipefail", "-c", script]).current_dir(folder.path("")).envs(runner);
    Ran::of(bash.envs(variables.iter().copied()).output().unwrap())
}

fn script_of(step: &str) -> &'static str {
    let step = ACTION.split("\n    - ").find(|text| text.starts_with(&format!("id: {step}\n"))).unwrap();
    step.split_once("run: |\n").unwrap().1
}

fn act(folder: &Folder, command: &str, arguments: &str, reports: &str, previous: &str) -> Ran {
    let inputs = [("COMMAND", command), ("ARGUMENTS", arguments), ("REPORTS", reports), ("PREVIOUS", previous)];
    bash(folder, script_of("run"), &inputs)
}

/// Makes `repository/` a checkout with a release, whose binary starts the one under test, and returns its address.
fn release(folder: &Folder) -> String {
    let script = r#"
        mkdir -p repository/{packaging,harness,reports,suites,targets/src,releases/download/v0.1.0}
        install -m 755 download repository/packaging && cd repository && touch Cargo.toml
        git init -q && git add . && git -c user.name=test -c user.email=test -c commit.gpgsign=false commit -qm one
        git -c tag.gpgsign=false tag v0.1.0 && cd releases/download/v0.1.0
        printf '#!/bin/sh\nexec "$MCPGRILL" "$@"\n' > mcpgrill && chmod +x mcpgrill
        sum=$(command -v sha256sum || echo shasum -a 256)
        for archive in mcpgrill-{x86_64,aarch64}-{unknown-linux-musl,apple-darwin}.tar.gz; do
            tar -czf $archive mcpgrill && $sum $archive > $archive.sha256
        done"#;
    bash(folder.write("download", DOWNLOAD), script, &[]).exits(0);
    format!("file://{}", folder.path("repository").display())
}

#[test]
fn the_action_s_script_summarises_a_run_and_its_diff_and_keeps_the_exit_code() {
    let folder = good_and_bad();
    let check = |target: &str, reports: &str, previous: &str| {
        act(&folder, "check", &format!("--target {target} {TWO_CHECKS}\n--skip 'no such check'"), reports, previous)
    };
    check("good.toml", "main", "absent.json").exits(0);
    check("bad.toml", "branch", "main/report.json").exits(1);
    assert!(folder.read("summary").contains(&format!("1 regression: {MUST_FAULT}")));
    assert_eq!(folder.read("output"), "exit-code=0\nexit-code=1\n");
    check("absent.toml", "branch", "main/report.json").exits(2);
}

#[test]
fn the_action_reviews_and_runs_scenarios() {
    let folder = good_and_bad();
    folder.write("s.toml", SCENARIO);
    for (command, arguments) in [("review", TWO_CHECKS), ("test", "s.toml")] {
        let arguments = format!("{arguments} --target good.toml");
        act(&folder, command, &arguments, command, "").exits(0);
        act(&folder, command, &arguments, "again", &format!("{command}/report.json")).exits(0);
        assert!(folder.read("summary").ends_with(&(folder.read("again/diff.md") + &folder.read("again/report.md"))));
    }
}

#[test]
#[ignore = "needs git and curl"]
fn the_action_builds_only_where_there_is_no_release_and_refuses_a_damaged_one() {
    let folder = Folder::new();
    let repository = release(&folder);
    let [temporary, output, binary] = ["", "output", "mcpgrill/bin/mcpgrill"].map(|name| folder.path(name));
    let find = |tag: &str| {
        let release = format!("{repository}/releases/download/{tag}");
        let runner = [("RUNNER_TEMP", temporary.to_str().unwrap()), ("GITHUB_OUTPUT", output.to_str().unwrap())];
        let action = [("GITHUB_ACTION_PATH", "repository"), ("RELEASE", &release), ("REF", tag)];
        bash(folder.write("output", ""), script_of("find"), &[&runner[..], &action].concat())
    };
    find("v0.1.0").exits(0);
    assert!(binary.exists() && folder.read("output").is_empty());
    for tag in ["v0.0.1", "main"] {
        find(tag).exits(0);
        assert!(!binary.exists() && folder.read("output").starts_with("source="), "{tag}");
    }
    bash(&folder, "for archive in repository/releases/*/*/*.gz; do echo >> $archive; done", &[]).exits(0);
    find("v0.1.0").exits(1).says("does not match its checksum");
    assert!(!binary.exists());
}

#[test]
#[ignore = "needs git and curl"]
fn the_gitlab_recipe_downloads_a_release_and_runs_each_command() {
    let folder = Folder::new();
    let repository = release(&folder);
    std::fs::create_dir(folder.path("mcpgrill")).unwrap();
    folder.reference("mcpgrill.toml", "stdio", &[], None).write("mcpgrill/s.toml", SCENARIO);
    let recipe = DOCS.split("```yaml\n").find(|block| block.contains("mcpgrill-binary:")).unwrap();
    let lines = recipe.split("```").next().unwrap().lines().filter_map(|line| line.strip_prefix("    - "));
    let lines: Vec<_> = lines.filter(|line| *line != "npm ci").collect();
    let (job, install) = lines.split_last().unwrap();
    bash(&folder, &install.join("\n"), &[("MCPGRILL_REPOSITORY", &repository), ("MCPGRILL_TAG", "v0.1.0")]).exits(0);
    for command in recipe.split_once("COMMAND: [").unwrap().1.split_once(']').unwrap().0.split(", ") {
        bash(folder.write("report.xml", ""), job, &[("COMMAND", command)]).exits(0);
        assert!(folder.read("report.xml").contains("<testcase"), "{command}");
    }
}

#[test]
#[ignore = "needs actionlint"]
fn actionlint_accepts_the_action_and_the_workflows() {
    let folder = Folder::new();
    [".git", ".github/workflows"].iter().for_each(|path| std::fs::create_dir_all(folder.path(path)).unwrap());
    let blocks = DOCS.split("```yaml\n").skip(1).filter_map(|rest| rest.split("```").next());
    let mut workflows: Vec<_> = blocks.filter(|block| block.contains("runs-on")).map(str::to_owned).collect();
    assert!(!workflows.is_empty());
    // actionlint reads the inputs of an action but not its steps, so these are also linted as a workflow's.
    let inputs = ACTION.split_once("inputs:\n").unwrap().1.split_once("outputs:").unwrap().0;
    let inputs = inputs.replace("    description:", "    type: string\n    description:").replace("\n", "\n    ");
    let steps = ACTION.split_once("  steps:\n").unwrap().1;
    workflows.push(format!(
        "on:\n  workflow_call:\n    inputs:\n    {inputs}\njobs:\n  action:\n    runs-on: ubuntu-latest\n    steps:\n{steps}"
    ));
    folder.write("action.yml", ACTION);
    for (number, workflow) in workflows.iter().enumerate() {
        folder.write(&format!(".github/workflows/{number}.yml"), workflow.replace("OWNER/mcpgrill@v0.1.0", "./"));
    }
    let output = Command::new("actionlint").current_dir(folder.path("")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
}
