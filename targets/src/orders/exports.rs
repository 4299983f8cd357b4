//! A tool that takes time, reports progress and can be cancelled.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::json;
use tokio::time::{Instant, sleep_until};

use super::tool::{Tool, text};
use crate::call::Call;
use crate::rpc::Answer;

const STEPS: u32 = 4;
const REMEMBERED: usize = 100;

/// The labels of the latest exports that ran to their end.
#[derive(Debug, Default)]
pub struct Exports(Mutex<VecDeque<String>>);

pub fn tools() -> Vec<Tool> {
    let label = json!({"type": "string", "maxLength": 200, "description": "A name for the export"});
    let delay = json!({"type": "integer", "minimum": 0, "maximum": 5000, "description": "How long the export takes"});
    vec![
        Tool::new("export_orders", "Exports all orders. Use it for accounting.", |call| Box::pin(export(call)))
            .taking(json!({"label": label, "delay_ms": delay}), &["label"])
            .read_only(),
        Tool::new("list_exports", "Names finished exports. Use it to see if one is done.", |call| Box::pin(list(call)))
            .read_only(),
    ]
}

async fn export(call: &Call) -> Answer {
    let delay = Duration::from_millis(call.arguments()["delay_ms"].as_f64().unwrap_or(0.0) as u64);
    let start = Instant::now();
    for step in 1..=STEPS {
        if !delay.is_zero() {
            sleep_until(start + delay * step / STEPS).await;
        }
        call.progress(step.into(), STEPS.into());
    }
    let label = call.arguments()["label"].as_str().unwrap_or_default();
    let mut finished = call.server.orders.exports.0.lock();
    finished.push_front(label.to_owned());
    finished.truncate(REMEMBERED);
    Ok(text(&format!("Exported as {label}")))
}

async fn list(call: &Call) -> Answer {
    Ok(text(&json!(*call.server.orders.exports.0.lock()).to_string()))
}
