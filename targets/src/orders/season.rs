//! The gift season, which changes what the server lists.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use super::resources::NOTICE;
use super::tool::{Tool, text};
use crate::call::Call;
use crate::protocol::subscriptions::UPDATED;
use crate::rpc::Answer;

#[derive(Debug, Default)]
pub struct Season(AtomicBool);

impl Season {
    pub fn is_on(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    /// Whatever has "gift" in its name is offered only in season.
    pub fn offers(&self, name: &str) -> bool {
        self.is_on() || !name.contains("gift")
    }

    pub fn on_offer(&self, all: impl IntoIterator<Item = Value>) -> Vec<Value> {
        all.into_iter().filter(|item| self.offers(item["name"].as_str().unwrap_or_default())).collect()
    }
}

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new("toggle_season", "Starts or ends the holiday season. Use it twice a year.", |call| {
            Box::pin(toggle(call))
        }),
        Tool::new("gift_papers", "Names the wrapping papers. Use it when an order is a present.", |_| {
            Box::pin(async { Ok(text("red, green, gold")) })
        })
        .read_only(),
    ]
}

async fn toggle(call: &Call) -> Answer {
    let was_on = call.server.orders.season.0.fetch_not(Ordering::Relaxed);
    for list in ["tools", "prompts", "resources"].into_iter().filter(|list| call.server.settings.declares(list)) {
        call.server.announce(&format!("notifications/{list}/list_changed"), json!({}));
    }
    call.server.announce(UPDATED, json!({"uri": NOTICE}));
    Ok(text(if was_on { "The season is over." } else { "The season has begun." }))
}
