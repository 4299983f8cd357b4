//! Opening pages in Chromium.

use std::process::Command;

use serde::Deserialize;
use serde_json::{Value, json};

use super::writing::ROOT;
use crate::{Document, Format};

pub const DESK: (u32, u32) = (1280, 720);
pub const PHONE: (u32, u32) = (360, 640);

/// One page, and what is done on it.
pub struct Visit {
    html: String,
    size: (u32, u32),
    is_dark: bool,
    steps: Vec<Value>,
}

#[derive(Deserialize)]
struct Seen {
    values: Vec<Value>,
    requests: Vec<String>,
}

impl Visit {
    pub fn to(document: &Document, size: (u32, u32)) -> Self {
        Self { html: document.render(Format::Html), size, is_dark: false, steps: Vec::new() }
    }

    pub fn dark(self, is_dark: bool) -> Self {
        Self { is_dark, ..self }
    }

    /// The keys are parted by spaces.
    pub fn press(mut self, keys: &str) -> Self {
        self.steps.extend(keys.split(' ').map(|key| json!({"press": key})));
        self
    }

    /// Notes the value of a JavaScript expression, in which `all(selector)` lists elements.
    pub fn read(mut self, expression: &str) -> Self {
        self.steps.push(json!({"read": expression}));
        self
    }
}

/// What each visit read, as an array. No page may make a request.
pub fn browse(visits: impl IntoIterator<Item = Visit>) -> Vec<Value> {
    let folder = tempfile::tempdir().unwrap();
    let plan = visits.into_iter().enumerate().map(|(number, Visit { html, size, is_dark, steps })| {
        let file = folder.path().join(format!("{number}.html"));
        std::fs::write(&file, html).unwrap();
        json!({"file": file, "width": size.0, "height": size.1, "dark": is_dark, "steps": steps})
    });
    let file = folder.path().join("plan.json");
    std::fs::write(&file, Value::from_iter(plan).to_string()).unwrap();
    let path = std::env::var_os("PATH").unwrap();
    let chromium = std::env::split_paths(&path).map(|folder| folder.join("chromium")).find(|it| it.exists());
    let mut node = Command::new("node");
    node.arg(format!("{ROOT}/targets/real/clients/page_reader.js")).arg(chromium.expect("no chromium on the PATH"));
    let output = node.arg(file).env("HOME", folder.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let seen: Vec<Seen> = serde_json::from_slice(&output.stdout).unwrap();
    seen.iter().for_each(|seen| assert_eq!(seen.requests, [""; 0]));
    seen.into_iter().map(|seen| seen.values.into()).collect()
}
