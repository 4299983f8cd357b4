//! Finding a quick tool call that succeeds.

use futures_util::future::join_all;
use mcpgrill_protocol::surface::Tool;

use super::{Reply, Session};
use crate::config::Probe;

const MOST_TRIED: usize = 5;
const MOST_SAMPLED: usize = 50;

impl Session {
    /// A sample call of one of `tools` that succeeds. One that echoes a marker, or at least takes an argument, tests more.
    pub async fn find_working_call(&self, tools: impl Iterator<Item = &Tool>) -> Option<Probe> {
        let mut calls: Vec<_> = tools.take(MOST_SAMPLED).filter_map(Probe::sample).collect();
        calls.sort_by_key(|call| (!call.is_marked(), call.arguments.is_empty()));
        calls.truncate(MOST_TRIED);
        self.first_to_succeed(&calls).await.0.cloned()
    }

    /// Makes the calls in turn, and also tells how many it made. After one that is never answered the rest go at once,
    /// so that they share one time-out.
    pub async fn first_to_succeed<'a>(&self, calls: &'a [Probe]) -> (Option<&'a Probe>, usize) {
        let (mut tried, mut at_once) = (0, 1);
        while let Some(batch) = calls.get(tried..tried + at_once).filter(|batch| !batch.is_empty()) {
            let replies = join_all(batch.iter().map(|call| self.call_tool(call).into_future())).await;
            tried += at_once;
            if let Some(index) = replies.iter().position(Reply::is_success) {
                return (batch.get(index), tried);
            }
            at_once = if replies.iter().any(Reply::is_silent) { calls.len() - tried } else { 1 };
        }
        (None, tried)
    }
}
