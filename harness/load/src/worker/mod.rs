//! Steers an engine as a Locust master says.

mod master;
mod protocol;
mod stats;
mod test_run;

use std::collections::BTreeMap;
use std::sync::Arc;

use mcpgrill_core::report::Report;
use mcpgrill_core::target::Target;
use mcpgrill_core::{BadInput, CannotTest};
use tokio::time::{Instant, sleep_until};

use self::master::Master;
pub use self::master::MasterAddress;
pub use self::protocol::Merged;
use self::protocol::{ANY_VERSION, Heartbeat, Order, Spawn};
use self::test_run::TestRun;
use crate::{Engine, Error, Options, merge};

/// The master names no number in advance. This many get all the threads that `load` would use unasked.
const EXPECTED_SESSIONS: usize = 128;

/// What a worker needs of the program around it.
#[derive(Clone, Copy)]
pub struct Host {
    pub tell: fn(&str),
    pub present: fn(Result<Report, BadInput>) -> Merged,
}

/// Serves a master until it quits or is lost. The report is this worker's own, of the last test, if there was one.
pub async fn work(target: Target, at: &MasterAddress, options: Options, host: Host) -> Result<Option<Report>, Error> {
    let (target, interrupt) = (Arc::new(target), options.interrupt.clone());
    if target.load.has_arrivals() {
        return Err(
            BadInput("under a Locust master the master adds the sessions, so leave out `arrivals`".into()).into()
        );
    }
    let joining = async {
        // A target that cannot be loaded is found out before the master counts on this worker.
        let engine = Engine::start(Arc::clone(&target), EXPECTED_SESSIONS, options.clone()).await?;
        (host.tell)(&format!("waiting for the Locust master at {}", at.address));
        Ok::<_, Error>((engine, Master::join(at).await?))
    };
    let Some((engine, master)) = interrupt.run_until_cancelled(joining).await.transpose()? else { return Ok(None) };
    (host.tell)(&format!("joined as {}", master.name));
    let mut worker =
        Worker { target, options, host, master, idle: Some(engine), test_run: None, report: None, obeys_after: 0.0 };
    let served = worker.serve().await;
    worker.master.leave().await;
    served.map(|()| worker.report)
}

struct Worker {
    target: Arc<Target>,
    options: Options,
    host: Host,
    master: Master,
    /// The engine for the first test.
    idle: Option<Engine>,
    test_run: Option<TestRun>,
    report: Option<Report>,
    /// Spawn messages can overtake each other, and go on coming while a test ends. Older ones are ignored.
    obeys_after: f64,
}

impl Worker {
    async fn serve(&mut self) -> Result<(), Error> {
        loop {
            let second_ends_at = self.test_run.as_ref().map(TestRun::second_ends_at);
            let order = tokio::select! {
                () = self.options.interrupt.cancelled() => return self.resign("it was interrupted").await,
                () = sleep_until(second_ends_at.unwrap_or_else(Instant::now)), if second_ends_at.is_some() => None,
                order = self.master.order() => Some(order),
            };
            match order {
                None if self.test_run.as_mut().is_some_and(|test_run| test_run.engine.must_stop()) => {
                    return self.resign("it could not go on").await;
                }
                None => self.test_run.iter_mut().for_each(|test_run| test_run.report_second(&self.master)),
                Some(Ok(Order::Quit)) => break,
                Some(Ok(order)) => self.obey(order).await?,
                Some(Err(cause)) => return self.stand_down(&format!("its master was lost, as {cause}")).await,
            }
        }
        self.end_test(None).await;
        Ok(())
    }

    async fn obey(&mut self, order: Order) -> Result<(), Error> {
        match order {
            Order::Spawn(spawn) if spawn.timestamp > self.obeys_after => self.spawn(spawn).await?,
            Order::Finish => {
                self.obeys_after = f64::INFINITY;
                self.end_test(None).await;
            }
            Order::Stop => {
                self.end_test(None).await;
                self.obeys_after = 0.0;
                self.master.beat(Heartbeat::READY);
                self.master.send("client_stopped", ());
                self.master.send("client_ready", ANY_VERSION);
            }
            Order::Merge(parts) => self.master.send("mcpgrill_merged", (self.host.present)(join(parts))),
            Order::Spawn(_) | Order::Quit | Order::Reconnect => {}
        }
        Ok(())
    }

    async fn spawn(&mut self, spawn: Spawn) -> Result<(), Error> {
        self.obeys_after = spawn.timestamp;
        let test_run = match (self.test_run.take(), self.idle.take()) {
            (Some(test_run), _) => test_run,
            (None, Some(engine)) => TestRun::begin(engine),
            (None, None) => {
                let engine = Engine::start(Arc::clone(&self.target), EXPECTED_SESSIONS, self.options.clone()).await;
                TestRun::begin(engine.inspect_err(|_| self.master.send("quit", ()))?)
            }
        };
        self.test_run.insert(test_run).steer(spawn, self.target.load.rate, &self.master);
        Ok(())
    }

    async fn resign(&mut self, cause: &str) -> Result<(), Error> {
        self.end_test(Some(cause)).await;
        self.master.send("quit", ());
        Ok(())
    }

    async fn stand_down(&mut self, cause: &str) -> Result<(), Error> {
        if self.test_run.is_none() {
            return Err(CannotTest(format!("the worker stopped: {cause}")).into());
        }
        self.resign(cause).await
    }

    async fn end_test(&mut self, loss: Option<&str>) {
        if let Some(test_run) = self.test_run.take() {
            self.report = Some(test_run.end(&self.master, loss).await);
        }
    }
}

fn join(parts: BTreeMap<String, String>) -> Result<Report, BadInput> {
    let read = |(name, json): (String, String)| match serde_json::from_str(&json) {
        Ok(report) => Ok((name, report)),
        Err(error) => Err(BadInput(format!("the report of {name} cannot be read: {error}"))),
    };
    merge(&parts.into_iter().map(read).collect::<Result<Vec<_>, _>>()?, &[])
}
