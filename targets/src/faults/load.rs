//! Faults for the `load/` checks.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;

use super::prelude::*;

const CALL: &str = "tools/call";
const LEAKED_BYTES: usize = 128 * 1024;
const MOST_LEAKED_BYTES: usize = 1 << 30;

pub(super) const FAULTS: &[Fault] = &[
    Fault::new("load/calls-succeed", &[Instead(CALL, |_| (count() > 3).then(exhausted))]),
    Fault::new("load/sessions-open", &[Instead("initialize", |_| (count() > 4).then(exhausted))]).only(&["http"]),
    Fault::new("load/answers-match-calls", &[Before(CALL, take_previous_arguments)]),
    Fault::new(
        "load/answers-match-calls:id",
        &[OnResponse(CALL, |_, response| now_and_then(|| response["id"] = json!(1_000_000_000)))],
    ),
    Fault::new(
        "load/answers-valid",
        &[OnResult(CALL, |result| now_and_then(|| result["content"] = json!("x".repeat(1 << 19))))],
    ),
    Fault::new("load/server-survives", &[Before(CALL, |_| now_and_then(|| crash()))]),
    Fault::new("load/memory-growth", &[Before(CALL, |_| leak())]),
    Fault::new("load/memory-growth:sessions", &[Before("initialize", |_| leak())]).only(&["http"]),
    Fault::new("load/threshold", &[Around(|call| Box::pin(one_at_a_time(call)))]),
];

/// How often this has been called. A server has only one fault, so they share the count.
fn count() -> u64 {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    COUNT.fetch_add(1, Relaxed) + 1
}

/// Too seldom for a sample to be sure of seeing it.
fn now_and_then(act: impl FnOnce()) {
    if count().is_multiple_of(20) {
        act();
    }
}

fn exhausted() -> Answer {
    Err(Error::internal("the connection pool is exhausted"))
}

/// As a server does that keeps the current request in a global variable.
fn take_previous_arguments(call: &mut Call) {
    static PREVIOUS: Mutex<Option<Value>> = Mutex::new(None);
    if let Some(arguments) = call.message.pointer_mut("/params/arguments") {
        let previous = PREVIOUS.lock().replace(arguments.clone());
        now_and_then(|| *arguments = previous.unwrap_or_default());
    }
}

fn leak() {
    if (count() as usize) < MOST_LEAKED_BYTES / LEAKED_BYTES {
        std::hint::black_box(vec![1_u8; LEAKED_BYTES].leak());
    }
}

/// Each call holds a lock for 20 ms, so no more than 50 are served in a second.
async fn one_at_a_time(call: &Call) -> Option<Value> {
    static TURN: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
    if call.method() == CALL {
        let _turn = TURN.lock().await;
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    handle(call).await
}
