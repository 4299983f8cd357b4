//! Walking a paged list to its end, and listing all that a server offers.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use mcpgrill_protocol::jsonrpc::METHOD_NOT_FOUND;
use mcpgrill_protocol::listing::Listing;
use mcpgrill_protocol::meta;
use mcpgrill_protocol::surface::{Surface, Tool};
use serde_json::{Value, json};

use super::{Reply, Session};

/// A whole list may take this many time-outs.
const TIMEOUTS_FOR_A_LIST: u32 = 3;
/// What is read of one list, in proportion to the largest message, so that an endless one cannot fill the transcript.
const ITEMS_FOR_EACH_MIB: usize = 320;
const LISTS_IN_A_MESSAGE: usize = 4;
/// What is read again of a list that was too long for the survey.
const PAGES_OF_AN_OVERLONG_LIST: usize = 3;
/// A list has no end after this many pages in a row that only repeat items, or that are empty.
const MOST_REPEATING_PAGES: usize = 3;
const MOST_EMPTY_PAGES: usize = 200;

#[derive(Debug, Clone)]
pub struct Pages {
    pub listing: Listing,
    /// At least one. The last is the error, if one ended the walk.
    pub replies: Vec<Reply>,
    /// Pages kept coming and brought nothing new, so the list has no end.
    pub loops: bool,
    /// The walk stopped at a limit on pages, size or time.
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

    /// Whether the walk reached the list's end, with an array on every page.
    pub fn is_whole(&self) -> bool {
        let has_items = |reply: &Reply| reply.result()[self.listing.member].is_array();
        !self.loops && !self.unfinished && self.replies.iter().all(has_items)
    }
}

/// What a walk has met so far.
#[derive(Debug, Default)]
struct Trail {
    cursors: HashSet<String>,
    keys: HashSet<String>,
    items: usize,
    bytes: usize,
    repeating_pages: usize,
    empty_pages: usize,
}

impl Trail {
    /// Notes a page, and says whether the list is going round. A server may keep its place behind one cursor.
    fn goes_round(&mut self, items: &[Value], key: &str, cursor: &str) -> bool {
        let known = self.keys.len();
        self.keys.extend(items.iter().map(|item| item.get(key).unwrap_or(item).to_string()));
        self.items += items.len();
        let is_cursor_new = self.cursors.insert(cursor.to_owned());
        if self.keys.len() > known {
            (self.repeating_pages, self.empty_pages) = (0, 0);
            return false;
        }
        *if items.is_empty() { &mut self.empty_pages } else { &mut self.repeating_pages } += 1;
        !is_cursor_new || self.repeating_pages >= MOST_REPEATING_PAGES || self.empty_pages >= MOST_EMPTY_PAGES
    }
}

impl Session {
    /// Lists all that the server declares, and tells the session. A list that fails is left as far as it got.
    pub async fn survey(&self) -> Arc<Surface> {
        let greeting = self.greeting();
        let result = greeting.as_ref().map_or(&Value::Null, |greeting| greeting.result());
        let mut surface = Surface {
            server: result.get("serverInfo").unwrap_or(&result["_meta"][meta::SERVER_INFO]).clone(),
            capabilities: self.capabilities(),
            instructions: result["instructions"].clone(),
            ..Surface::default()
        };
        surface.tools = self.items(Listing::TOOLS, &mut surface).await.into_iter().map(Tool).collect();
        surface.prompts = self.items(Listing::PROMPTS, &mut surface).await;
        surface.resources = self.items(Listing::RESOURCES, &mut surface).await;
        surface.resource_templates = self.items(Listing::TEMPLATES, &mut surface).await;
        let surface = Arc::new(surface);
        self.set_surface(Arc::clone(&surface));
        surface
    }

    async fn items(&self, listing: Listing, surface: &mut Surface) -> Vec<Value> {
        if !surface.declares(listing.capability) {
            return Vec::new();
        }
        let pages = self.list(listing).await;
        surface.overlong.extend(pages.unfinished.then_some(listing));
        // Many servers with resources have no templates, and say so with an error.
        let is_absent = |last: &Reply| listing == Listing::TEMPLATES && last.error_code() == Some(METHOD_NOT_FOUND);
        let failure = pages.replies.last().filter(|last| !last.result()[listing.member].is_array() && !is_absent(last));
        surface.failed.extend(failure.map(|last| (listing, last.to_string())));
        if listing == Listing::TOOLS {
            let lists = pages.replies.iter().filter_map(|reply| reply.result()[listing.member].as_array());
            surface.tool_pages = lists.map(Vec::len).collect();
        }
        let mut seen = HashSet::new();
        pages.items().filter(|item| !pages.loops || seen.insert(&item[listing.key])).cloned().collect()
    }

    pub async fn list(&self, listing: Listing) -> Pages {
        let limits = self.target().limits;
        let deadline = Instant::now() + limits.timeout * TIMEOUTS_FOR_A_LIST;
        let is_overlong = self.read(|transcript| transcript.surface.overlong.contains(&listing));
        let most_pages = if is_overlong { PAGES_OF_AN_OVERLONG_LIST } else { limits.max_pages };
        let mut pages = Pages { listing, replies: Vec::new(), loops: false, unfinished: false };
        let mut trail = Trail::default();
        let mut params = json!({});
        while !pages.loops && !pages.unfinished {
            let reply = self.request(listing.method, params).await;
            pages.replies.push(reply.clone());
            let Some(cursor) = reply.result()["nextCursor"].as_str() else { break };
            params = json!({"cursor": cursor});
            let items = reply.result()[listing.member].as_array().map_or(&[][..], Vec::as_slice);
            pages.loops = trail.goes_round(items, listing.key, cursor);
            trail.bytes += reply.message.as_ref().map_or(0, |message| message.frame.bytes.len());
            let is_full = pages.replies.len() >= most_pages
                || trail.items >= limits.max_message_mib.saturating_mul(ITEMS_FOR_EACH_MIB)
                || trail.bytes >= limits.max_message_bytes() / LISTS_IN_A_MESSAGE;
            pages.unfinished = !pages.loops && (is_full || Instant::now() > deadline);
        }
        pages
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many pages are read before the list is taken to go round. `page` gives the names and cursor of each.
    fn pages_until_round(page: fn(usize) -> (Vec<usize>, usize)) -> Option<usize> {
        let mut trail = Trail::default();
        (1..=1000).find(|number| {
            let (names, cursor) = page(*number);
            let items: Vec<_> = names.iter().map(|name| json!({"name": name})).collect();
            trail.goes_round(&items, "name", &cursor.to_string())
        })
    }

    #[test]
    fn a_list_that_brings_nothing_new_goes_round() {
        assert_eq!(pages_until_round(|_| (vec![1], 1)), Some(2));
        assert_eq!(pages_until_round(|number| (vec![number % 2], number)), Some(2 + MOST_REPEATING_PAGES));
        assert_eq!(pages_until_round(|number| (vec![], number)), Some(MOST_EMPTY_PAGES));
    }

    #[test]
    fn empty_pages_and_a_cursor_that_never_changes_may_lead_on() {
        assert_eq!(pages_until_round(|number| (vec![number], 1)), None);
        assert_eq!(pages_until_round(|number| (Vec::from_iter((number % 50 == 0).then_some(number)), number)), None);
    }
}
