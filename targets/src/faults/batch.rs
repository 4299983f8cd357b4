//! Faults for the `batch/` checks.

use super::prelude::*;

pub(super) const FAULTS: &[Fault] = &[
    Fault::new(
        "batch/accepted",
        &[OnOutgoing(|message| {
            if message.is_array() {
                *message = refusal(Error::new(INVALID_REQUEST, "Batches are not supported"));
            }
        })],
    ),
    Fault::new("batch/response-per-request", &[OnInput(|bytes| rewrite_batch(bytes, |batch| give_null_ids(batch)))]),
    Fault::new(
        "batch/no-empty-array-reply",
        &[
            // A request stands in for the batch, so that there is a response to turn into an empty array.
            OnInput(|bytes| {
                rewrite_batch(bytes, |batch| {
                    if !batch.is_empty() && batch.iter().all(|member| member.get("id").is_none()) {
                        *batch = vec![json!({"jsonrpc": "2.0", "id": "nothing", "method": "ping"})];
                    }
                });
            }),
            OnOutgoing(|message| {
                if message[0]["id"] == "nothing" {
                    *message = json!([]);
                }
            }),
        ],
    ),
    Fault::new("batch/empty-batch-error", &[OnInput(|bytes| rewrite_batch(bytes, fill_if_empty))]),
    Fault::new("batch/never-sent", &[OnSent("notifications/progress", |progress| *progress = json!([progress]))]),
];

fn rewrite_batch(bytes: &mut Vec<u8>, rewrite: fn(&mut Vec<Value>)) {
    if let Ok(mut batch) = serde_json::from_slice(bytes) {
        rewrite(&mut batch);
        *bytes = Value::Array(batch).to_string().into_bytes();
    }
}

/// Makes the notifications of a mixed batch get errors.
fn give_null_ids(batch: &mut [Value]) {
    if batch.len() > 1 {
        for member in batch.iter_mut().filter_map(Value::as_object_mut) {
            member.entry("id").or_insert(Value::Null);
        }
    }
}

/// Makes an empty batch get its error within an array.
fn fill_if_empty(batch: &mut Vec<Value>) {
    if batch.is_empty() {
        batch.push(Value::Null);
    }
}
