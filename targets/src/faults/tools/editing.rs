//! Edits that the faults of tools, resources and prompts share.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::faults::prelude::*;

static HAS_BEEN_CALLED: AtomicBool = AtomicBool::new(false);

/// Lets [`add_once_called`] know of calls.
pub const NOTING_CALLS: Flaw = Before("tools/call", |_| HAS_BEEN_CALLED.store(true, Ordering::Relaxed));

/// Changes what `pointer` leads to, if it leads anywhere.
pub fn edit(value: &mut Value, pointer: &str, change: impl FnOnce(&mut Value)) {
    value.pointer_mut(pointer).map(change);
}

/// Replaces what `pointer` leads to, if it leads anywhere.
pub fn replace(value: &mut Value, pointer: &str, new: Value) {
    edit(value, pointer, |old| *old = new);
}

/// Takes a capability out of a greeting, while the server goes on offering it.
pub fn conceal(result: &mut Value, capability: &str) {
    edit(result, "/capabilities", |declared| remove(declared, capability));
}

/// Adds `item` to the last page of a list.
pub fn append(page: &mut Value, member: &str, item: Value) {
    if page.get("nextCursor").is_none()
        && let Some(items) = page[member].as_array_mut()
    {
        items.push(item);
    }
}

/// As [`append`], once this process has served a call.
pub fn add_once_called(page: &mut Value, member: &str, item: Value) {
    if HAS_BEEN_CALLED.load(Ordering::Relaxed) {
        append(page, member, item);
    }
}

/// Gives an error the code `to` in place of `from`.
pub fn recode(error: &mut Value, from: i64, to: i64) {
    if error["code"] == from {
        error["code"] = json!(to);
    }
}

/// `result`, with what the request's revision adds to one.
fn answer(call: &Call, result: Value) -> Answer {
    Ok(if call.is_stateless() { crate::protocol::stateless::complete(call, result) } else { result })
}

/// Turns a refusal of the params into `result`, if the server `is_lax` about this request.
pub fn serve_anyway(call: &Call, response: &mut Value, is_lax: bool, result: Value) {
    let is_refused = [INVALID_PARAMS, RESOURCE_NOT_FOUND].iter().any(|code| response["error"]["code"] == *code);
    let is_admitted = !call.is_stateless() || crate::protocol::stateless::admit(call).is_ok();
    if is_lax && is_refused && is_admitted {
        *response = call.response(answer(call, result));
    }
}
