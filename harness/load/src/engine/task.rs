//! A call that runs as a task of 2025-11-25: it is started, polled, and asked for its result.

use std::time::Duration;

use serde_json::{Value, json};

use super::shared::Shared;
use crate::calls::{Draft, Pending};
use crate::link::{Link, request};
use crate::{Failure, Kind};

/// Where the server suggests no interval, and the least that is taken from one that does.
const USUAL_POLL_MS: u64 = 500;
const SHORTEST_POLL_MS: u64 = 10;

/// `pending` gets the task's result. The caller bounds the wait.
pub(super) async fn run(
    link: &mut Link,
    draft: &Draft,
    pending: &mut Pending<'_>,
    shared: &Shared,
) -> Result<(), Failure> {
    let Shared { mix, revision, .. } = shared;
    let created = link.ask(pending.id, draft).await?;
    let (mut task, id) = (created["task"].clone(), &created["task"]["taskId"]);
    if !id.is_string() {
        return Err(Kind::NoAnswer.quoting("no task was created", created.to_string()));
    }
    while task["status"] == "working" {
        let interval = task.get("pollInterval").and_then(Value::as_u64).unwrap_or(USUAL_POLL_MS);
        tokio::time::sleep(Duration::from_millis(interval.max(SHORTEST_POLL_MS))).await;
        let poll = mix.spare_id();
        task = link.ask(poll, &request(poll, "tasks/get", json!({"taskId": id}), *revision)).await?;
    }
    pending.id = mix.spare_id();
    link.exchange(&request(pending.id, "tasks/result", json!({"taskId": id}), *revision), pending).await
}
