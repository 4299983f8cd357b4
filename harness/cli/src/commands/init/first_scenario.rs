//! A first scenario, from calls that were seen to succeed.

use std::path::Path;

use mcpgrill_core::BadInput;
use mcpgrill_core::config::Probe;
use mcpgrill_core::config::scenario::FOLDER;
use mcpgrill_core::config::scenario::draft::{self, DraftStep};
use mcpgrill_core::supervisor::Supervisor;
use mcpgrill_reports::file;
use serde_json::{Map, Value, json};

use crate::console;

const MOST_TRIED: usize = 8;
const PREAMBLE: &str = "\
# `mcpgrill test` runs each file in this folder. These calls succeeded when `mcpgrill init` looked at the server.
# Add what only you can know, such as: expect = { \"$.total\" = 30 }

";

/// Calls that only read. They expect no value, since what a server holds today may be private, and gone tomorrow.
pub async fn steps(supervisor: &Supervisor) -> Vec<DraftStep> {
    let Supervisor { session, surface, policy, .. } = supervisor;
    let scrubber = &session.target().scrubber;
    let readers = policy.quick_tools(&surface.tools).filter(|tool| tool.is_read_only());
    let mut steps = Vec::new();
    for (tool, call) in readers.filter_map(|tool| Some((tool, Probe::sample(tool)?))).take(MOST_TRIED) {
        let reply = session.call_tool(&call).await;
        if reply.is_silent() {
            break;
        }
        let params = draft::spell(&json!({"name": call.tool, "arguments": call.arguments}), scrubber);
        let Some((_, mut step)) = DraftStep::sending("tools/call", &params) else { continue };
        let promised = tool["outputSchema"]["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let present = promised.filter(|name| reply.result()["structuredContent"].get(name).is_some());
        let expected = Map::from_iter(present.map(|name| (draft::member_path("$", name), json!({"exists": true}))));
        step.0.extend((!expected.is_empty()).then(|| ("expect", expected.into())));
        steps.extend(reply.is_success().then_some(step));
    }
    steps
}

/// Writes it beside `target_file`, unless the author has scenarios already.
pub fn write(target_file: &Path, steps: &[DraftStep]) -> Result<(), BadInput> {
    let folder = target_file.with_file_name(FOLDER);
    if folder.exists() {
        return Ok(());
    }
    if steps.is_empty() {
        console::tell("wrote no scenario, since no harmless tool worked; `mcpgrill call TOOL --save FILE` writes one");
        return Ok(());
    }
    std::fs::create_dir(&folder).map_err(|error| BadInput(format!("cannot make {}: {error}", folder.display())))?;
    let steps: String = steps.iter().map(DraftStep::to_toml).collect();
    let path = folder.join("first.toml");
    file::write(&path, &[PREAMBLE, &draft::heading("The tools that only read still answer", &[]), &steps].concat())?;
    console::tell(&format!("wrote {}, a first scenario for `mcpgrill test`", path.display()));
    Ok(())
}
