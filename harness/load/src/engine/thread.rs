//! One thread of the generator, on which goose runs a share of the users.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use goose::client::GooseClientBuilder;
use goose::config::GooseConfiguration;
use goose::prelude::{GooseAttack, GooseError, Scenario, Transaction, TransactionFunction};
use mcpgrill_core::signals;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot};
use tokio::task::{JoinSet, LocalSet};
use tokio_util::sync::CancellationToken;

use super::pacer::Pacer;
use super::shared::Shared;
use super::user::User;
use crate::Counts;

/// goose starts all users at once. Each then waits until the engine's level includes it.
const USERS_A_SECOND: &str = "1000000000";

/// What the users of one thread share.
pub(super) struct ThreadState {
    pub pacer: Pacer,
    pub counts: Mutex<Counts>,
    pub calls_in_flight: AtomicUsize,
    /// Why goose stopped, which it never should.
    pub breakdown: Mutex<Option<String>>,
}

/// Dropping it ends the thread, and all that runs on it.
pub(super) struct Thread {
    pub state: Arc<ThreadState>,
    pub runtime: Handle,
    /// Its place among all threads, and their count. Users are dealt out in turn.
    place: (usize, usize),
    started_users: usize,
    new_users: mpsc::UnboundedSender<(usize, TransactionFunction)>,
}

impl Thread {
    pub async fn spawn(place: (usize, usize)) -> std::io::Result<Self> {
        let (new_users, to_run) = mpsc::unbounded_channel();
        let (report, started) = oneshot::channel();
        std::thread::Builder::new().name("load".to_owned()).spawn(move || {
            let start = || {
                let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
                let pacer = runtime.block_on(async { Pacer::new(place.0 as f64 / place.1 as f64) })?;
                let (counts, calls_in_flight, breakdown) = Default::default();
                Ok((runtime, Arc::new(ThreadState { pacer, counts, calls_in_flight, breakdown })))
            };
            match start() {
                Ok((runtime, state)) => {
                    let _ = report.send(Ok((runtime.handle().clone(), Arc::clone(&state))));
                    LocalSet::new().block_on(&runtime, run_attacks(to_run, state));
                }
                Err(error) => _ = report.send(std::io::Result::Err(error)),
            }
        })?;
        let (runtime, state) = started.await.map_err(std::io::Error::other)??;
        Ok(Self { state, runtime, place, started_users: 0, new_users })
    }

    /// How many of the first `sessions` users are this thread's.
    pub fn share_of(&self, sessions: usize) -> usize {
        let (index, threads) = self.place;
        sessions.saturating_sub(index).div_ceil(threads)
    }

    /// Makes sure of enough users for `sessions`. A goose attack cannot grow, so further ones join it.
    pub fn start_users(&mut self, sessions: usize, shared: &Arc<Shared>) {
        let missing = self.share_of(sessions).saturating_sub(self.started_users);
        if missing == 0 {
            return;
        }
        let (users, seats) = (missing.max(self.started_users / 2), AtomicUsize::new(self.started_users));
        let ((index, threads), shared, state) = (self.place, Arc::clone(shared), Arc::clone(&self.state));
        let live: TransactionFunction = Arc::new(move |_| {
            let user = User::new(seats.fetch_add(1, Relaxed) * threads + index, &shared, &state);
            Box::pin(user.live())
        });
        self.started_users += users;
        let _ = self.new_users.send((users, live));
    }
}

async fn run_attacks(mut new_users: mpsc::UnboundedReceiver<(usize, TransactionFunction)>, state: Arc<ThreadState>) {
    let mut attacks = JoinSet::new();
    while let Some((users, live)) = new_users.recv().await {
        let state = Arc::clone(&state);
        attacks.spawn_local(async move {
            *state.breakdown.lock() = attack(users, live).await.err().map(|error| error.to_string());
        });
    }
}

async fn attack(users: usize, live: TransactionFunction) -> Result<(), GooseError> {
    let mut settings = GooseConfiguration::default();
    settings.users = Some(users);
    settings.increase_rate = Some(USERS_A_SECOND.to_owned());
    (settings.no_metrics, settings.no_telnet) = (true, true);
    // goose insists on a host and a client, which are never used. This way it builds one, and loads no certificates.
    (settings.host, settings.accept_invalid_certs) = (Some("http://unused.invalid".to_owned()), true);
    let attack = GooseAttack::initialize_with_config(settings)?
        .set_client_builder_without_cookies(GooseClientBuilder::new().without_cookies())?
        .register_scenario(Scenario::new("session").register_transaction(Transaction::new(live)));
    attack.execute().await.map(drop)
}

/// goose installs a logger that prints, and a Ctrl-C handler that exits, unless the process already has its own.
pub(super) fn keep_goose_quiet(interrupt: &CancellationToken) {
    struct Silence;
    impl log::Log for Silence {
        fn enabled(&self, _: &log::Metadata) -> bool {
            false
        }
        fn log(&self, _: &log::Record) {}
        fn flush(&self) {}
    }
    let interrupt = interrupt.clone();
    let _ = ctrlc::set_handler(move || _ = (!signals::was_ignored(signals::SIGINT)).then(|| interrupt.cancel()));
    let _ = log::set_logger(&Silence);
}
