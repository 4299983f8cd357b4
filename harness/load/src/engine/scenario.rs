//! One pass of one session through a scenario.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use mcpgrill_protocol::scenario::Step;

use super::calling::{Called, Calling, Due};
use super::seat::Seat;
use crate::calls::Ticket;
use crate::link::Link;

const BEFORE_RETRY: Duration = Duration::from_millis(100);

impl Calling {
    /// Runs the scenario at `place`, whose first call is `first`. How its last call ended comes back, with the count
    /// of its steps. A user in a `seat` thinks, and breaks off when the load ends; a trial does neither.
    pub async fn run_scenario(
        &mut self,
        link: &mut Link,
        (place, first): (usize, Ticket),
        due: Due,
        mut seat: Option<&mut Seat>,
    ) -> (Option<Called>, u64) {
        let shared = Arc::clone(&self.shared);
        let script = &shared.mix.scripts[place];
        self.values = script.begin();
        shared.scratch.iter().for_each(|folder| self.values.set_scratch(folder));
        let (mut last, mut made, mut took) = (None::<Called>, 0, Duration::ZERO);
        let (mut has_failed, mut is_cut_short) = (false, false);
        for (index, (step, operation)) in script.scenario.all_steps().zip(script.operations.clone()).enumerate() {
            let is_cleanup = index >= script.scenario.steps.len();
            if !is_cleanup && index > 0 && !has_failed {
                is_cut_short |= seat.as_ref().is_some_and(|seat| shared.is_resting.load(Relaxed) || !seat.is_wanted());
            }
            if (has_failed || is_cut_short) && !(is_cleanup && step.params.is_ready(&self.values)) {
                continue;
            }
            let (ticket, due) = if index == 0 { (first, due) } else { (shared.mix.ticket(operation), None) };
            let called = match step.parallel > 1 || step.retry.is_some() {
                true => Box::pin(self.run_step(link, step, ticket, due)).await,
                false => self.call(link, ticket, due).await,
            };
            took += called.ended_at - due.unwrap_or(called.sent_at);
            (last, made, has_failed) = (Some(called), made + 1, has_failed || called.failure.is_some());
            let is_over = operation + 1 == script.operations.end;
            if is_over && !is_cut_short {
                self.state.counts.lock().record_scenario(place, took, has_failed);
                (has_failed, is_cut_short) = (false, true);
            }
            if !called.goes_on {
                break;
            }
            let think = step.think.unwrap_or(shared.workload.think);
            if let Some(seat) = seat.as_mut().filter(|_| !think.is_zero() && !shared.is_resting.load(Relaxed)) {
                seat.think(think).await;
            }
        }
        if has_failed {
            self.state.counts.lock().record_scenario(place, took, true);
        }
        (last, made)
    }

    /// A step that is made several times at once, or until it succeeds. The first call that fails stands for all.
    async fn run_step(&mut self, link: &mut Link, step: &Step, mut ticket: Ticket, mut due: Due) -> Called {
        let (sent_at, shared) = (Instant::now(), Arc::clone(&self.shared));
        let mut siblings = std::mem::take(&mut self.siblings);
        while siblings.len() + 1 < step.parallel {
            siblings.push((Self::new(&shared, &self.state), link.sibling()));
        }
        self.retry_until = step.retry.and_then(|time| sent_at.checked_add(time));
        let called = loop {
            let others = siblings[..step.parallel - 1].iter_mut().map(|(calling, link)| {
                (calling.values, calling.retry_until) = (self.values.clone(), self.retry_until);
                calling.call(link, shared.mix.ticket(ticket.operation), due)
            });
            let others = join_all(others);
            let (own, others) = tokio::join!(self.call(link, ticket, due), others);
            let all = || others.iter().chain([&own]);
            let gravest = all().max_by_key(|called| (!called.goes_on, called.failure.is_some(), called.is_to_retry));
            let ended_at = all().map(|called| called.ended_at).max().unwrap_or(own.ended_at);
            let called = Called { sent_at, ended_at, ..*gravest.unwrap_or(&own) };
            if !called.is_to_retry {
                break called;
            }
            tokio::time::sleep(BEFORE_RETRY).await;
            (ticket, due) = (shared.mix.ticket(ticket.operation), None);
        };
        (self.siblings, self.retry_until) = (siblings, None);
        called
    }
}
