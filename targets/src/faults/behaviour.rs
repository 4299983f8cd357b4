//! Faults for the `behaviour/` checks: the bugs of a server's own code.

use std::time::Duration;

use axum::response::{IntoResponse, Redirect};
use tokio::sync::RwLock;
use tokio::time::sleep;

use super::prelude::*;
use crate::orders::tool::{Handler, text};
use crate::orders::{Tool, notes};
use crate::settings::Settings;

const CALL: &str = "tools/call";
const NOTES: &[&str] = &["notes"];
const UNDEFINED: &str = "Cannot read properties of undefined (reading 'tone')";

/// Stands for the one event loop of a server.
static LOOP: RwLock<()> = RwLock::const_new(());

pub(super) const PROFILES: &[Profile] = &[
    Profile {
        name: "notes",
        about: "Keeps notes, and lets mcpgrill write them",
        apply: |settings| settings.tools.extend(notes::tools()),
        target: r#"tools.allow = ["*_note"]"#,
    },
    Profile {
        name: "behind-tls",
        about: "Is reached as a proxy that ends TLS would reach it",
        apply: |_| (),
        target: "headers.x-forwarded-proto = 'https'",
    },
    Profile {
        name: "cors",
        about: "Lets local pages in a browser use it",
        apply: |settings| settings.http.allows_pages = true,
        target: "",
    },
];

pub(super) const FAULTS: &[Fault] = &[
    Fault::new("behaviour/ends-with-its-input", &[Before("initialize", |call| std::mem::forget(call.outbox.clone()))]),
    Fault::new(
        "behaviour/ends-with-its-input:spinning",
        &[Set(|settings| {
            settings.after_input = || loop {
                std::hint::spin_loop()
            }
        })],
    ),
    Fault::new(
        "behaviour/redirect-keeps-https",
        &[AroundHttp(|request, next| {
            Box::pin(async move {
                match request.uri().path() {
                    "/mcp/" => Redirect::temporary("http://orders.invalid/mcp").into_response(),
                    _ => next.run(request).await,
                }
            })
        })],
    )
    .under(&["behind-tls"]),
    Fault::new(
        "behaviour/cors-complete",
        &[OnHttpResponse(|it| drop(it.headers_mut().remove("access-control-expose-headers")))],
    )
    .under(&["cors"])
    .only(&["2025-11-25"]),
    Fault::new(
        "behaviour/cors-complete:preflight",
        &[OnHttpResponse(|it| drop(it.headers_mut().remove("access-control-allow-headers")))],
    )
    .under(&["cors"]),
    Fault::new(
        "behaviour/listed-resource-readable",
        &[Before("resources/read", |call| {
            if call.text("uri").is_ok_and(|uri| uri.ends_with("public/terms.txt")) {
                call.message["params"]["uri"] = json!("orders://terms/");
            }
        })],
    ),
    Fault::new(
        "behaviour/listed-prompt-gettable",
        &[Instead("prompts/get", |call| {
            let is_bare = call.params()["name"] == "newsletter" && call.params().get("arguments").is_none();
            is_bare.then(|| Err(Error::internal(UNDEFINED)))
        })],
    ),
    Fault::new(
        "behaviour/survives-valid-calls",
        &[Before(CALL, |call| crash_if(call.calls("list_exports") && call.params().get("arguments").is_none()))],
    ),
    Fault::new(
        "behaviour/no-unintended-error",
        &[OnResponse(CALL, |call, response| {
            fail_if(call.arguments()["carrier"] == "courier", response, "'NoneType' object has no attribute 'rate'");
        })],
    ),
    Fault::new(
        "behaviour/no-unintended-error:as-success",
        &[OnResponse(CALL, |call, response| {
            say_if(call.calls("list_exports"), response, "Error listing exports: list index out of range");
        })],
    )
    .also(&["behaviour/failures-flagged"]),
    Fault::new(
        "behaviour/no-unintended-error:after-write",
        &[OnResponse(CALL, |call, response| {
            let has_emoji = call.calls("list_notes") && response.to_string().contains('😀');
            fail_if(has_emoji, response, "'charmap' codec can't encode character");
        })],
    )
    .under(NOTES),
    Fault::new(
        "behaviour/no-injection",
        &[OnResponse(CALL, |call, response| {
            let has_quote = call.arguments()["note"].as_str().is_some_and(|note| note.contains('\''));
            fail_if(has_quote, response, "near \"a\": syntax error");
        })],
    ),
    Fault::new(
        "behaviour/failures-flagged",
        &[OnResponse(CALL, |call, response| {
            let has_failed = call.calls("shipping_label") && call.arguments()["id"] == "ORD-99999999";
            say_if(has_failed, response, "Error: there is no such order");
        })],
    ),
    Fault::new(
        "behaviour/listed-tool-callable",
        &[OnResponse(CALL, |call, response| fail_if(call.calls("list_orders"), response, "Unknown tool: list_orders"))],
    ),
    Fault::new(
        "behaviour/schema-honoured",
        &[OnResponse(CALL, |call, response| {
            fail_if(call.arguments()["carrier"] == "courier", response, "Unknown carrier: courier");
        })],
    ),
    Fault::new(
        "behaviour/schema-honoured:demands-optional",
        &[OnResponse(CALL, |call, response| {
            fail_if(call.calls("list_orders") && call.arguments()["limit"].is_null(), response, "limit is required");
        })],
    ),
    Fault::new(
        "behaviour/unknown-id-refused",
        &[OnResponse(CALL, |call, response| {
            say_if(call.calls("delete_note") && call.arguments()["id"].is_string(), response, "Deleted");
        })],
    )
    .under(NOTES),
    Fault::new(
        "behaviour/paging-honoured",
        &[Before(CALL, |call| {
            if call.calls("list_notes") && call.arguments()["limit"].as_u64() > Some(0) {
                remove(&mut call.message["params"]["arguments"], "limit");
            }
        })],
    )
    .under(NOTES),
    Fault::new(
        "behaviour/no-secret-in-results",
        &[Set(|settings| add(settings, "list_settings", |_| Box::pin(async { Ok(text("safe: safe-code-2741")) })))],
    )
    .under(&["confidential"]),
    Fault::new(
        "behaviour/results-readable",
        &[Set(|settings| add(settings, "list_staff", |_| Box::pin(async { Ok(text("Staff: [object Object]")) })))],
    ),
    Fault::new(
        "behaviour/failure-fits-output-schema",
        &[OnResult(CALL, |result| {
            if result["isError"] == true {
                result["structuredContent"] = json!({"error": "no such order"});
            }
        })],
    ),
    Fault::new(
        "behaviour/result-fits-a-model",
        &[Set(|settings| add(settings, "list_stock", |_| Box::pin(async { Ok(text(&"kettle, ".repeat(15_000))) })))],
    ),
    Fault::new(
        "behaviour/constant-is-a-resource",
        &[Set(|settings| {
            add(settings, "get_terms", |_| {
                Box::pin(async {
                    Ok(text("Anything may be returned within a month, in its box and with its receipt."))
                })
            });
        })],
    ),
    Fault::new(
        "behaviour/read-only-changes-nothing",
        &[Set(|settings| {
            add(settings, "next_note", |call| {
                Box::pin(async { Ok(text(&call.server.orders.notes.0.lock().pop().unwrap_or_default())) })
            });
        })],
    )
    .under(NOTES),
    Fault::new("behaviour/idempotent-repeats", &[Set(|settings| save_by(settings, |call| Box::pin(append(call))))])
        .under(NOTES),
    Fault::new(
        "behaviour/overlapping-writes-kept",
        &[Set(|settings| save_by(settings, |call| Box::pin(save_without_a_lock(call))))],
    )
    .under(NOTES),
    Fault::new(
        "behaviour/slow-tool-stalls-nobody",
        &[
            Set(|settings| add(settings, "count_stock", |_| Box::pin(hold_the_loop()))),
            Around(|call| {
                Box::pin(async {
                    drop(LOOP.read().await);
                    handle(call).await
                })
            }),
        ],
    )
    .only(&["http", "stdio", "2025-11-25"]),
    Fault::new(
        "behaviour/null-for-optional",
        &[OnResponse(CALL, |call, response| {
            fail_if(call.arguments().get("note") == Some(&Value::Null), response, "Cannot read properties of null");
        })],
    ),
];

/// Makes a result a success that says only `words`.
fn say_if(is_due: bool, response: &mut Value, words: &str) {
    if let Some(result) = response.get_mut("result").filter(|_| is_due) {
        result["content"] = text(words)["content"].take();
        ["isError", "structuredContent"].iter().for_each(|member| remove(result, member));
    }
}

fn fail_if(is_due: bool, response: &mut Value, words: &str) {
    say_if(is_due, response, words);
    if let Some(result) = response.get_mut("result").filter(|_| is_due) {
        result["isError"] = json!(true);
    }
}

fn add(settings: &mut Settings, name: &str, run: Handler) {
    let about = format!("Answers with what the shop has under {name}. Use it when asked.");
    settings.tools.push(Tool::new(name, &about, run).read_only());
}

fn save_by(settings: &mut Settings, run: Handler) {
    settings.change_tool("save_note", |tool| tool.run = run);
}

async fn append(call: &Call) -> Answer {
    call.server.orders.notes.0.lock().push(notes::text_of(call));
    Ok(text("Saved"))
}

async fn save_without_a_lock(call: &Call) -> Answer {
    let mut notes = call.server.orders.notes.0.lock().clone();
    sleep(Duration::from_millis(20)).await;
    if !notes.contains(&notes::text_of(call)) {
        notes.push(notes::text_of(call));
    }
    *call.server.orders.notes.0.lock() = notes;
    Ok(text("Saved"))
}

async fn hold_the_loop() -> Answer {
    let _held = LOOP.write().await;
    sleep(Duration::from_millis(450)).await;
    Ok(text("12"))
}
