//! The memory that all transcripts of one server may take together, and what else they share.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::Value;

use super::Frame;
use super::stalls::Stalls;
use super::unread::Unread;

/// The transcripts may hold this many messages of the largest size.
const BUDGET_IN_MESSAGES: usize = 4;
/// Roughly what a frame, a JSON object and any other JSON value cost in memory beside their text.
const FRAME_COST: usize = 256;
const OBJECT_COST: usize = 640;
const VALUE_COST: usize = 32;
/// A transcript up to this cost is not what spent the budget, so it goes on when others have.
const ALLOWANCE: usize = 1 << 20;
/// A response from this cost on is worth releasing.
const LARGE: usize = 64 * 1024;
const LONGEST_OUTLINED_TEXT: usize = 1024;

#[derive(Debug)]
pub struct Budget {
    limit: usize,
    spent: AtomicUsize,
    pub unread: Unread,
    pub stalls: Stalls,
}

impl Budget {
    pub fn new(max_message: usize) -> Self {
        let limit = max_message.saturating_mul(BUDGET_IN_MESSAGES);
        Self { limit, spent: AtomicUsize::new(0), unread: Unread::default(), stalls: Stalls::default() }
    }
}

/// One transcript's part of the budget, which it gives back when it is dropped.
#[derive(Debug)]
pub(super) struct Account {
    budget: Arc<Budget>,
    spent: usize,
    is_overdrawn: bool,
}

impl Account {
    pub fn new(budget: Arc<Budget>) -> Self {
        Self { budget, spent: 0, is_overdrawn: false }
    }

    pub fn unread(&self) -> &Unread {
        &self.budget.unread
    }

    /// Pays for a frame if it can. Once it could not, the transcript has a gap and takes no more.
    pub fn admits(&mut self, cost: usize) -> bool {
        self.is_overdrawn |=
            self.spent + cost > ALLOWANCE && self.budget.spent.load(Relaxed) + cost > self.budget.limit;
        if !self.is_overdrawn {
            self.spent += cost;
            self.budget.spent.fetch_add(cost, Relaxed);
        }
        !self.is_overdrawn
    }

    /// Why the transcript takes no more, if it does not.
    pub fn overdraft(&self) -> Option<String> {
        let limit = self.budget.limit >> 20;
        self.is_overdrawn
            .then(|| format!("the server sent more than the {limit} MiB that are kept (--max-message-mib raises it)"))
    }

    /// Large responses are kept for the monitors until they take a quarter of the budget.
    pub fn should_release(&self, frame: &Frame) -> bool {
        let (spent, share) = (self.budget.spent.load(Relaxed), self.budget.limit / 4);
        spent > share && matches!(cost_of(&frame.bytes), cost @ LARGE.. if spent.saturating_sub(cost) > share)
    }

    /// Whether a frame of this cost is large, and would take the transcripts past their share for large ones.
    pub fn is_crowded_by(&self, cost: usize) -> bool {
        cost >= LARGE && self.budget.spent.load(Relaxed) + cost > self.budget.limit / 4
    }

    pub fn release(&mut self, frame: &Frame) {
        self.refund(cost_of(&frame.bytes).min(self.spent));
    }

    pub fn clear(&mut self) {
        self.refund(self.spent);
        self.is_overdrawn = false;
    }

    fn refund(&mut self, cost: usize) {
        self.spent -= cost;
        self.budget.spent.fetch_sub(cost, Relaxed);
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        self.clear();
    }
}

pub(super) fn cost_of(bytes: &[u8]) -> usize {
    let count = |byte| memchr::memchr_iter(byte, bytes).count();
    FRAME_COST + 2 * bytes.len() + OBJECT_COST * count(b'{') + VALUE_COST * (count(b',') + count(b'['))
}

pub(super) fn is_large(frame: &Frame) -> bool {
    frame.bytes.len() >= LARGE
}

/// A lone result's frame, with only the short scalars of the result.
pub(super) fn outline(frame: &Frame) -> Option<Frame> {
    let response = frame.json.as_ref()?;
    let is_short = |(_, value): &(&String, &Value)| match value {
        Value::String(text) => text.len() <= LONGEST_OUTLINED_TEXT,
        other => !other.is_array() && !other.is_object(),
    };
    let members = response.get("result")?.as_object()?.iter().filter(is_short).take(16);
    let result: serde_json::Map<_, _> = members.map(|(name, value)| (name.clone(), value.clone())).collect();
    let json = serde_json::json!({"jsonrpc": response["jsonrpc"], "id": response["id"], "result": result});
    let (event, stream) = (frame.event.clone(), frame.stream.clone());
    Some(Frame { bytes: json.to_string().into(), json: Some(json), event, stream, ..*frame })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_spends_what_all_share_but_leaves_a_quiet_client_its_allowance() {
        let budget = Arc::new(Budget::new(1 << 20));
        let [mut flooded, mut busy, mut quiet] = [(); 3].map(|()| Account::new(Arc::clone(&budget)));
        let large = 1800 * 1024;
        assert!(flooded.admits(large) && flooded.admits(large));
        assert!(!busy.admits(large) && busy.overdraft().is_some());
        assert!(quiet.admits(ALLOWANCE));
        drop(flooded);
        assert!(quiet.admits(large));
    }
}
