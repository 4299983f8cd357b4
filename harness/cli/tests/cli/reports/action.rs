//! The GitHub Action, and the workflows in the docs.

use std::process::Command;

use super::{MUST_FAULT, TWO_CHECKS, good_and_bad};
use crate::support::{Folder, MCPGRILL};

const ACTION: &str = include_str!("../../../../../action.yml");
const DOCS: &str = include_str!("../../../../../docs/ci.md");

#[cfg(unix)]
#[test]
fn the_action_s_script_summarises_a_run_and_its_diff_and_keeps_the_exit_code() {
    let folder = good_and_bad();
    let script = ACTION.rsplit_once("run: |\n").unwrap().1;
    let act = |target: &str, reports: &str, previous: &str| {
        let arguments = format!("--target {target} {TWO_CHECKS}\n--skip 'no such check'");
        let inputs = [("COMMAND", "check"), ("ARGUMENTS", &arguments), ("REPORTS", reports), ("PREVIOUS", previous)];
        let runner = [("MCPGRILL", MCPGRILL), ("GITHUB_STEP_SUMMARY", "summary"), ("GITHUB_OUTPUT", "output")];
        let mut bash = Command::new("bash");
        bash.args(["-eo", "pipefail", "-c", script]).current_dir(folder.path("")).envs(inputs).envs(runner);
        bash.output().unwrap().status.code().unwrap()
    };
    assert_eq!(act("good.toml", "main", "absent.json"), 0);
    assert_eq!(act("bad.toml", "branch", "main/report.json"), 1);
    assert!(folder.read("summary").contains(&format!("1 regression: {MUST_FAULT}")));
    assert_eq!(folder.read("output"), "exit-code=0\nexit-code=1\n");
    assert_eq!(act("absent.toml", "branch", "main/report.json"), 2);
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
