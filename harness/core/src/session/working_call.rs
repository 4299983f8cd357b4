//! Finding a quick tool call that succeeds.

use futures_util::future::join_all;
use mcpgrill_protocol::surface::Tool;

use super::{Reply, Session};
use crate::config::Probe;

const MOST_TRIED: usize = 8;
const MOST_SAMPLED: usize = 50;

impl Session {
    /// The first sample call of `tools` that succeeds, and how many calls that took.
    ///
    /// After one that is never answered the rest go at once, so that they share one time-out.
    pub async fn find_working_call(&self, tools: impl Iterator<Item = &Tool>) -> (Option<Probe>, usize) {
        let sampled = tools.take(MOST_SAMPLED).filter_map(|tool| Some((tool.is_harmless(), Probe::sample(tool)?)));
        let mut calls: Vec<_> = sampled.collect();
        // A call that echoes a marker, or at least takes an argument, tests more.
        calls.sort_by_key(|(is_harmless, call)| (!is_harmless, !call.is_marked(), call.arguments.is_empty()));
        calls.truncate(MOST_TRIED);
        let (mut tried, mut at_once) = (0, 1);
        while let Some(batch) = calls.get(tried..tried + at_once).filter(|batch| !batch.is_empty()) {
            let replies = join_all(batch.iter().map(|(_, call)| self.call_tool(call).into_future())).await;
            tried += at_once;
            if let Some(index) = replies.iter().position(Reply::is_success) {
                return (Some(batch[index].1.clone()), tried);
            }
            at_once = if replies.iter().any(Reply::is_silent) { calls.len() - tried } else { 1 };
        }
        (None, tried)
    }
}
