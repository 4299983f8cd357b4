//! Walking a paged list to its end.

use std::collections::HashSet;
use std::time::Instant;

use serde_json::{Value, json};

use super::{Reply, Session};

/// A whole list may take this many time-outs.
const TIMEOUTS_FOR_A_LIST: u32 = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Listing {
    pub method: &'static str,
    /// The member of the result that holds the items.
    pub member: &'static str,
    pub capability: &'static str,
    /// The member of an item that names it.
    pub key: &'static str,
}

impl Listing {
    pub const TOOLS: Self = Self { method: "tools/list", member: "tools", capability: "tools", key: "name" };
    pub const PROMPTS: Self = Self { method: "prompts/list", member: "prompts", capability: "prompts", key: "name" };
    pub const RESOURCES: Self =
        Self { method: "resources/list", member: "resources", capability: "resources", key: "uri" };
    pub const TEMPLATES: Self = Self {
        method: "resources/templates/list",
        member: "resourceTemplates",
        capability: "resources",
        key: "uriTemplate",
    };
    pub const ALL: [Self; 4] = [Self::TOOLS, Self::PROMPTS, Self::RESOURCES, Self::TEMPLATES];
}

#[derive(Debug, Clone)]
pub struct Pages {
    pub listing: Listing,
    /// At least one. The last is the error, if one ended the walk.
    pub replies: Vec<Reply>,
    /// A cursor came back a second time, so the list has no end.
    pub loops: bool,
    /// The walk stopped at the limit on pages or time.
    pub unfinished: bool,
}

impl Pages {
    pub fn items(&self) -> impl Iterator<Item = &Value> {
        self.replies.iter().filter_map(|reply| reply.result()[self.listing.member].as_array()).flatten()
    }

    /// The name or URI of each item, in order.
    pub fn keys(&self) -> Vec<&str> {
        self.items().filter_map(|item| item[self.listing.key].as_str()).collect()
    }
}

impl Session {
    pub async fn list(&self, listing: Listing) -> Pages {
        let limits = self.target().limits;
        let deadline = Instant::now() + limits.timeout * TIMEOUTS_FOR_A_LIST;
        let mut pages = Pages { listing, replies: Vec::new(), loops: false, unfinished: false };
        let mut cursors = HashSet::new();
        let mut params = json!({});
        while !pages.loops && !pages.unfinished {
            let reply = self.request(listing.method, params).await;
            let cursor = reply.result()["nextCursor"].as_str().map(str::to_owned);
            pages.replies.push(reply);
            let Some(cursor) = cursor else { break };
            params = json!({"cursor": cursor});
            pages.loops = !cursors.insert(cursor);
            pages.unfinished = pages.replies.len() >= limits.max_pages || Instant::now() > deadline;
        }
        pages
    }
}
