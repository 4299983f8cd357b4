//! Real clients list and call the reference server's tools.

use std::process::Command;

use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::support::Running;
use crate::{python, real, trial};

pub fn trials() -> Vec<Trial> {
    vec![
        trial("client python-sdk handshake".into(), || python_sdk("legacy", "2025-11-25")),
        trial("client python-sdk stateless".into(), || python_sdk("auto", "2026-07-28")),
        trial("client typescript-sdk http".into(), || typescript_sdk("/mcp")),
        trial("client typescript-sdk sse".into(), || typescript_sdk("/sse")),
        trial("client langchain".into(), || {
            drop(served(&mut python("langchain", "clients/langchain_adapter.py"), "/mcp"))
        }),
    ]
}

fn python_sdk(mode: &str, revision: &str) {
    assert_eq!(served(python("mcp-2.4.1", "clients/python_sdk.py").arg(mode), "/mcp")["revision"], revision);
}

fn typescript_sdk(path: &str) {
    served(Command::new("node").arg(real("clients/typescript_sdk.js")), path);
}

/// Runs a client against the reference server, and checks the tools and the order that it printed.
fn served(client: &mut Command, path: &str) -> Value {
    let server = Running::start(&[]);
    let output = client.arg(server.url.replace("/mcp", path)).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let seen: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(seen["tools"].as_array().unwrap().contains(&json!("create_order")), "{seen}");
    assert_eq!(seen["order"]["item"], "kettle");
    seen
}
