//! Scenarios against a server on the Python SDK, and recordings of the LangChain adapter.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use libtest_mimic::Trial;

use crate::support::{Folder, MCPGRILL};
use crate::{python, real, trial};

const WRONG_TOTAL: &str = r#"[[scenario]]
name = "The total is price times quantity"
[[scenario.step]]
tool = "open_cart"
capture = { cart = "$.id" }
[[scenario.step]]
tool = "add_item"
arguments = { cart = "{cart}", cents = 250, quantity = 3 }
expect = { "$.total" = 750 }
"#;
const LOST_UPDATE: &str = r#"[[scenario]]
name = "No addition is lost"
step = [
  { tool = "open_cart", capture = { cart = "$.id" } },
  { tool = "add_item", arguments = { cart = "{cart}", cents = 1 }, parallel = 20 },
  { tool = "get_cart", arguments = { cart = "{cart}" }, expect = { "$.total" = 20 } },
]
"#;

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for transport in ["stdio", "http"] {
        for revision in ["2025-11-25", "2026-07-28"] {
            trials.push(trial(format!("scenario faults {transport} {revision}"), move || catch(transport, revision)));
        }
        trials.push(trial(format!("scenario recorded langchain {transport}"), move || record_langchain(transport)));
    }
    trials
}

fn cart(transport: &str, folder: &Folder) -> String {
    let (python, script) = (real(".envs/mcp-2.4.1/bin/python"), real("servers/python_cart.py"));
    let command =
        format!("--env 'CARTS={}' -- '{}' '{}'", folder.path("").display(), python.display(), script.display());
    if transport == "stdio" { command } else { format!("--url http://127.0.0.1:{{port}}/mcp {command} {{port}}") }
}

fn catch(transport: &str, revision: &str) {
    let folder = Folder::new();
    folder.write("wrong-total.toml", WRONG_TOTAL).write("lost-update.toml", LOST_UPDATE);
    let test = |words: &str| folder.run(&format!("test {words} --revision {revision} {}", cart(transport, &folder)));
    test(".").exits(0).says("2 of 2 scenarios passed");
    test("wrong-total.toml --env FAULT=wrong-total").exits(1).says("$.total is 253");
    test("lost-update.toml --env FAULT=lost-update").exits(1).says("$.total is 20 (get_cart, lost-update.toml:6)");
}

fn record_langchain(transport: &str) {
    let folder = Folder::new();
    let mut record =
        folder.command(&format!("record -o '{}' {}", folder.path("r.toml").display(), cart(transport, &folder)));
    let mut client = python("langchain", "clients/langchain_cart.py");
    let output = if transport == "stdio" {
        client.arg(MCPGRILL).args(record.get_args()).output()
    } else {
        let mut recorder = record.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let first = BufReader::new(recorder.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
        let output = client.arg(first.trim_start_matches("recording at ")).output();
        Command::new("kill").args(["-INT", &recorder.id().to_string()]).status().unwrap();
        assert_eq!(recorder.wait().unwrap().code(), Some(0));
        output
    };
    assert!(output.as_ref().is_ok_and(|it| String::from_utf8_lossy(&it.stdout).contains("500")), "{output:?}");
    assert_eq!(folder.read("r.toml").matches("cart = \"{id}\"").count(), 2, "{}", folder.read("r.toml"));
    let fresh = Folder::new();
    folder.run(&format!("test r.toml {}", cart(transport, &folder))).exits(3).says("--allow-tool add_item");
    folder.run(&format!("test r.toml --allow-tool '*' {}", cart(transport, &fresh))).exits(0);
}
