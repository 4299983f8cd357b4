//! Tools about what belongs to one user.

use std::collections::HashMap;

use parking_lot::Mutex;
use serde_json::json;

use crate::call::Call;
use crate::orders::tool::{Tool, failure, structured, text};
use crate::rpc::Answer;

/// The handle of each user's basket.
#[derive(Debug, Default)]
pub struct Baskets(Mutex<HashMap<String, String>>);

pub fn tools() -> Vec<Tool> {
    let handle = json!({"type": "string", "maxLength": 64, "description": "What open_basket returned"});
    vec![
        Tool::new("show_account", "Names the user who is signed in. Use it to greet them.", |call| {
            Box::pin(async { Ok(text(&format!("Signed in as {}", call.caller.subject))) })
        })
        .read_only(),
        Tool::new("open_basket", "Returns a handle on the user's basket. Use it before shopping.", |call| {
            Box::pin(open_basket(call))
        }),
        Tool::new("show_basket", "Says what a basket holds. Use it before checking out.", |call| {
            Box::pin(show_basket(call))
        })
        .taking(json!({"id": handle}), &["id"])
        .read_only(),
    ]
}

async fn open_basket(call: &Call) -> Answer {
    let mut baskets = call.server.production.baskets.0.lock();
    let handle =
        baskets.entry(call.caller.subject.clone()).or_insert_with(|| format!("{:032x}", rand::random::<u128>()));
    Ok(structured(json!({"id": handle})))
}

async fn show_basket(call: &Call) -> Answer {
    let baskets = call.server.production.baskets.0.lock();
    let is_own = baskets.get(&call.caller.subject).is_some_and(|handle| call.arguments()["id"] == *handle);
    Ok(if is_own { text("The basket is empty.") } else { failure("You have no such basket. open_basket gives yours.") })
}
