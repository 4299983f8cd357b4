//! Faults for the `load/` checks.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use axum::extract::Request;
use axum::middleware::Next;
use axum::response::Response;
use parking_lot::Mutex;

use super::prelude::*;

const CALL: &str = "tools/call";
const LEAKED_BYTES: usize = 128 * 1024;
const MOST_LEAKED_BYTES: usize = 1 << 30;
const MOST_LEAKED_FILES: u64 = 900;
const SLOW_CALL: Duration = Duration::from_millis(150);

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
    Fault::new("load/memory-growth:slowly", &[Before(CALL, |_| keep(LEAKED_BYTES / 64))]),
    Fault::new("load/resource-growth", &[Before(CALL, |_| leave_a_file_open())]),
    Fault::new(
        "load/abandoned-sessions-freed",
        &[AroundHttp(|request, next| Box::pin(free_only_on_delete(request, next)))],
    )
    .only(&["http"]),
    Fault::new("load/idle-session-memory", &[Before("initialize", |_| keep(8 * LEAKED_BYTES))]).only(&["http"]),
    Fault::new("load/tool-blocks-others", &[Around(|call| Box::pin(stop_everything(call)))]),
    Fault::new("load/concurrency-cap", &[Around(|call| Box::pin(four_at_a_time(call)))]),
    Fault::new("load/one-core", &[Before(CALL, |_| compute_under_a_lock())]),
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
    keep(LEAKED_BYTES);
}

fn keep(bytes: usize) {
    if (count() as usize) < MOST_LEAKED_BYTES / bytes {
        std::hint::black_box(vec![1_u8; bytes].leak());
    }
}

fn leave_a_file_open() {
    if count() < MOST_LEAKED_FILES {
        std::mem::forget(std::env::current_exe().and_then(std::fs::File::open));
    }
}

async fn free_only_on_delete(request: Request, next: Next) -> Response {
    static HELD: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());
    if request.method() == http::Method::DELETE {
        HELD.lock().pop();
    } else if !request.headers().contains_key("mcp-session-id")
        && HELD.lock().len() < MOST_LEAKED_BYTES / (4 * LEAKED_BYTES)
    {
        HELD.lock().push(vec![1; 4 * LEAKED_BYTES]);
    }
    next.run(request).await
}

/// As blocking code does on an event loop: nothing else is served during a call.
async fn stop_everything(call: &Call) -> Option<Value> {
    static LOOP: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
    let _turn = LOOP.lock().await;
    if call.method() == CALL {
        tokio::time::sleep(SLOW_CALL).await;
    }
    handle(call).await
}

async fn four_at_a_time(call: &Call) -> Option<Value> {
    static POOL: tokio::sync::Semaphore = tokio::sync::Semaphore::const_new(4);
    if call.method() == CALL {
        let _connection = POOL.acquire().await;
        tokio::time::sleep(SLOW_CALL).await;
    }
    handle(call).await
}

fn compute_under_a_lock() {
    static INTERPRETER: Mutex<()> = Mutex::new(());
    let (_turn, started_at) = (INTERPRETER.lock(), Instant::now());
    while started_at.elapsed() < Duration::from_millis(5) {
        std::hint::spin_loop();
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
