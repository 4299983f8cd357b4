//! The small experiments, once measuring has ended, that tell why a server was slow, grew or forgot its sessions.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use parking_lot::Mutex;
use serde_json::json;
use tokio::time::{sleep, timeout};

use super::calling::Calling;
use super::departures::Churn;
use super::{Engine, GRACE};
use crate::checks::{Controls, Growth, Reading, Trial, slow_operations};
use crate::link::{Link, request};
use crate::{Failure, Kind, Level, Peak};

/// Each control lasts a third as long as the growth that it explains, within these bounds.
const CONTROL_SECONDS: (u64, u64) = (3, 60);
const DELETES_AT_ONCE: usize = 16;
/// An operation is called so often, or the fewest times if that takes too long.
const TRIAL_CALLS: (usize, usize) = (3, 12);
const TIME_FOR_AN_OPERATION: Duration = Duration::from_millis(1500);
const TIME_FOR_THE_TRIAL: Duration = Duration::from_secs(15);
const IDLE_PINGS: usize = 5;
const BETWEEN_PINGS: Duration = Duration::from_millis(10);
const REPLICA_PINGS: usize = 16;

impl Engine {
    /// Runs the load again with no session abandoned, and then with no churn, to see what `growth` depends on.
    pub(super) async fn run_controls(&mut self, growth: &Growth, has_abandoned: bool) -> Controls {
        let seconds = (growth.seconds as u64 / 3).clamp(CONTROL_SECONDS.0, CONTROL_SECONDS.1);
        let mut controls = Controls::default();
        if has_abandoned {
            controls.all_deleted = self.hold(growth.level, Churn::AllDelete, seconds).await;
        }
        if !has_abandoned || growth.goes_on_in(&controls.all_deleted) != Some(false) {
            let sessions = growth.level.sessions.min(self.shared.users.most_open.load(Relaxed));
            controls.no_churn = self.hold(Level { sessions, ..growth.level }, Churn::None, seconds).await;
        }
        self.settle().await;
        controls
    }

    async fn hold(&mut self, level: Level, churn: Churn, seconds: u64) -> Vec<Reading> {
        self.shared.departures.set_churn(churn);
        self.steer(level);
        for second in 0..=seconds {
            if self.must_stop() {
                break;
            }
            // The first moments still belong to the load before.
            sleep(Duration::from_millis(if second == 0 { 300 } else { 1000 })).await;
            self.take();
        }
        std::mem::take(&mut self.readings)
    }

    /// The age of the oldest abandoned session, and whether the server still serves it.
    pub(super) async fn revisit_abandoned(&self) -> Option<(Duration, Result<(), Failure>)> {
        let (left_at, session) = self.shared.departures.abandoned.lock().first().cloned()?;
        let mut link = Link::new(&self.shared.route, 0);
        if let Link::Http(link) = &mut link {
            link.take_over(session);
        }
        Some((left_at.elapsed(), self.ping(&mut link).await))
    }

    /// It gives up on a server that does not answer. How many are left comes back.
    pub(super) async fn delete_abandoned(&self) -> usize {
        let left = Mutex::new(std::mem::take(&mut *self.shared.departures.abandoned.lock()));
        let next = || left.lock().pop();
        let delete = async |_| {
            let Link::Http(mut link) = Link::new(&self.shared.route, 0) else { return };
            while let Some((_, session)) = next() {
                link.take_over(session);
                if !matches!(timeout(self.shared.timeout, link.end_session()).await, Ok(Ok(()))) {
                    break;
                }
            }
        };
        let interrupted = async {
            self.options.interrupt.cancelled().await;
            sleep(GRACE).await;
        };
        tokio::select! {
            _ = join_all((0..DELETES_AT_ONCE).map(delete)) => {}
            () = interrupted => {}
        }
        left.into_inner().len()
    }

    /// Calls each slow operation a few times on the idle server, while a bystander pings it from another session.
    /// The error says what would allow that.
    pub(super) async fn run_trial(&self, peak: &Peak) -> Result<Trial, &'static str> {
        let (mix, slow) = (&self.shared.mix, slow_operations(peak));
        if slow.is_empty() {
            return Ok(Trial::default());
        }
        let called_with = |operation| {
            mix.script_of(operation).map_or(operation..operation + 1, |at| mix.scripts[at].operations.clone())
        };
        let may_call = |operation: &usize| {
            self.server.target().is_expendable() || called_with(*operation).all(|it| mix.only_reads(it))
        };
        let slow: Vec<_> = slow.into_iter().filter(may_call).collect();
        if slow.is_empty() {
            return Err("this takes a few more calls of a slow tool that may write; --allow-destructive permits them");
        }
        let (Some(mut caller), Some(mut bystander)) = (self.open_quietly().await, self.open_quietly().await) else {
            return Err("the server opened no two further sessions, in which to call alone and to ping");
        };
        let mut trial = Trial::default();
        for _ in 0..IDLE_PINGS {
            trial.idle_pings.extend(self.time_ping(&mut bystander).await);
        }
        let (mut calling, is_over) = (Calling::new(&self.shared, &self.threads[0].state), Mutex::new(false));
        calling.log = Some(Vec::new());
        let calls = async {
            let end = Instant::now() + TIME_FOR_THE_TRIAL;
            for operation in slow {
                let enough_at = Instant::now() + TIME_FOR_AN_OPERATION;
                let made = calling.log.iter().flatten().filter(|call| call.operation == operation).count();
                for made in made..TRIAL_CALLS.1 {
                    if Instant::now() > if made < TRIAL_CALLS.0 { end } else { enough_at } {
                        break;
                    }
                    let ticket = mix.ticket(called_with(operation).start);
                    let called = match mix.script_of(operation) {
                        Some(place) => calling.run_scenario(&mut caller, (place, ticket), None, None).await.0,
                        None => Some(calling.call(&mut caller, ticket, None).await),
                    };
                    if called.is_none_or(|called| called.failure.is_some()) {
                        break;
                    }
                }
            }
            *is_over.lock() = true;
        };
        let pings = async {
            while !*is_over.lock() {
                let Some(ping) = self.time_ping(&mut bystander).await else { break };
                trial.pings.push(ping);
                sleep(BETWEEN_PINGS).await;
            }
        };
        tokio::join!(calls, pings);
        tokio::join!(caller.close(self.shared.timeout), bystander.close(self.shared.timeout));
        Ok(Trial { calls: calling.log.unwrap_or_default(), ..trial })
    }

    /// Pings one new session again and again, each time on a new connection. Whether each knew the session.
    pub(super) async fn probe_replicas(&self) -> Vec<bool> {
        let (mut link, mut known) = (Link::new(&self.shared.route, 0), Vec::new());
        // The end of the handshake may itself reach a replica that does not know the session.
        let _ = timeout(self.shared.timeout, link.open(self.shared.revision, &mut None)).await;
        while let Link::Http(http) = &mut link
            && http.has_session_id()
            && known.len() < REPLICA_PINGS
        {
            http.hang_up();
            match self.ping(&mut link).await {
                Ok(()) => known.push(true),
                Err(Failure { kind: Kind::Http(400 | 404), .. }) => known.push(false),
                Err(_) => break,
            }
        }
        link.close(self.shared.timeout).await;
        known
    }

    async fn open_quietly(&self) -> Option<Link> {
        let mut link = Link::new(&self.shared.route, 0);
        if matches!(link, Link::Http(_)) {
            timeout(self.shared.timeout, link.open(self.shared.revision, &mut None)).await.ok()?.ok()?;
        }
        Some(link)
    }

    async fn time_ping(&self, link: &mut Link) -> Option<std::ops::Range<Instant>> {
        let sent_at = Instant::now();
        self.ping(link).await.ok().map(|()| sent_at..Instant::now())
    }

    /// An error in JSON-RPC is an answer too.
    async fn ping(&self, link: &mut Link) -> Result<(), Failure> {
        let (id, revision) = (self.shared.mix.spare_id(), self.shared.revision);
        match timeout(self.shared.timeout, link.ask(id, &request(id, revision.noop_method(), json!({}), revision)))
            .await
        {
            Ok(Ok(_) | Err(Failure { kind: Kind::JsonRpc(_), .. })) => Ok(()),
            Ok(Err(failure)) => Err(failure),
            Err(_) => Err(Failure::timeout(self.shared.timeout)),
        }
    }
}
