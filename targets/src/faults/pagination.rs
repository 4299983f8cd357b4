//! Faults for the `pagination/` checks.

use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;

use super::prelude::*;
use super::tools::editing::*;

const TEMPLATES: &str = "resources/templates/list";

static PAGES_SERVED: AtomicUsize = AtomicUsize::new(0);

pub(super) const FAULTS: &[Fault] = &[
    Fault::new("pagination/cursor-continues", &[OnResult("prompts/list", |page| page["nextCursor"] = json!("from-0"))]),
    Fault::new(
        "pagination/cursor-continues:ever-new-cursors",
        &[
            Before(TEMPLATES, |call| {
                if call.params()["cursor"].as_str().is_some_and(|cursor| cursor.starts_with("page-")) {
                    remove(&mut call.message["params"], "cursor");
                }
            }),
            OnResult(TEMPLATES, |page| page["nextCursor"] = json!(format!("page-{}", next_page()))),
        ],
    ),
    Fault::new("pagination/cursor-stable", &[OnResponse(TEMPLATES, with_cursors_for_one_use)]),
    Fault::new(
        "pagination/invalid-cursor",
        &[Before("tools/list", |call| {
            if call.params()["cursor"].as_str().is_some_and(|cursor| !cursor.starts_with("from-")) {
                replace(&mut call.message, "/params/cursor", json!("from-0"));
            }
        })],
    ),
];

fn next_page() -> usize {
    PAGES_SERVED.fetch_add(1, Ordering::Relaxed)
}

/// Adds a second page, behind a cursor that is used up by reading it.
fn with_cursors_for_one_use(call: &Call, response: &mut Value) {
    static UNUSED: Mutex<Vec<Value>> = Mutex::new(Vec::new());
    let mut unused = UNUSED.lock();
    let position = unused.iter().position(|cursor| *cursor == call.params()["cursor"]);
    let is_first_use = position.map(|position| unused.swap_remove(position)).is_some();
    edit(response, "/result", |page| {
        page["nextCursor"] = json!(format!("page-{}", next_page()));
        unused.push(page["nextCursor"].clone());
    });
    serve_anyway(call, response, is_first_use, json!({"resourceTemplates": []}));
}
