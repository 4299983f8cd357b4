//! From a target to an engine that is ready to be steered.

use std::sync::Arc;
use std::time::Duration;

use mcpgrill_core::check::Check;
use mcpgrill_core::config::scenario;
use mcpgrill_core::report::Report;
use mcpgrill_core::server::Server;
use mcpgrill_core::session::SessionOptions;
use mcpgrill_core::supervisor::Supervisor;
use mcpgrill_core::target::Target;
use mcpgrill_core::transcript::Transcript;
use mcpgrill_core::{BadInput, CannotTest, report};
use mcpgrill_protocol::scenario::Scenario;
use mcpgrill_protocol::{Revision, Transport};
use tokio::sync::{Semaphore, watch};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::Engine;
use super::departures::Departures;
use super::identities::Identities;
use super::outages::Outages;
use super::shared::{Shared, UserCounts};
use super::thread::{Thread, keep_goose_quiet};
use super::user::greet;
use crate::calls::{Choice, Mix, Tracer, choose};
use crate::link::{Link, Origin, Pipes, Route};
use crate::samples::{SampleResults, Samples};
use crate::usage::{UsageReader, allow_connections};
use crate::wire::{Budget, Dialer};
use crate::{Counts, Error, Level, Watchers};

/// Below the accept queue of common servers.
const HANDSHAKES_AT_ONCE: usize = 128;
const SESSIONS_FOR_A_THREAD: usize = 16;
const MOST_THREADS_UNASKED: usize = 8;

#[derive(Debug, Clone)]
pub struct Options {
    /// Those of these checks that are passive read a sample of the calls.
    pub checks: Vec<&'static Check>,

    /// The flags of `load` that repeat the run.
    pub flags: Vec<String>,
    pub watchers: Arc<Watchers>,
    /// Ctrl-C cancels it too.
    pub interrupt: CancellationToken,
}

impl Engine {
    /// Starts the server and finds out what to call. No session is opened until the engine is steered.
    /// It is sized for `sessions`, and can be steered beyond them.
    pub async fn start(target: Arc<Target>, sessions: usize, options: Options) -> Result<Self, Error> {
        target.load.validate()?;
        let mut usage_reader = UsageReader::new();
        if let Some(pid) = target.load.pid.filter(|pid| usage_reader.read_tree(pid.get()).is_none()) {
            return Err(BadInput(format!("no process with the id {pid} runs on this machine")).into());
        }
        keep_goose_quiet(&options.interrupt);
        let connections_each = usize::from(target.url.is_some()) * (1 + usize::from(target.load.idle_streams));
        allow_connections(sessions * connections_each)?;
        let scenarios = scenario::read_all(&target.load.scenarios, &target.scrubber)?;
        let (server, blank, choice) = survey(&target, scenarios).await?;
        if server.transport() == Transport::Sse {
            allow_connections(2 * sessions)?;
        }
        let revision = blank.revision;
        let trial_calls = choice.trial_calls;
        let starting_notes = choice.notes.iter().cloned().chain(untested_sessions(&server, revision).await).collect();
        let mut threads = spawn_threads(&target, sessions).await?;
        let samples = Arc::new(Samples::new(choice.operations.len()));
        let (mut renewals, mut piped) = (JoinSet::new(), None);
        let route = match server.endpoint() {
            Some(endpoint) => {
                let identities = Identities::fetch(&server, endpoint, sessions).await?;
                let origin = Origin {
                    revision,
                    transport: server.transport(),
                    dialer: Arc::new(Dialer::new(endpoint, !target.load.http1).await?),
                    budget: Budget::new(target.limits.max_message_bytes()),
                    identities: identities.lines.subscribe(),
                    samples: Arc::clone(&samples),
                };
                renewals.spawn(identities.keep_fresh());
                Route::Http(Arc::new(origin))
            }
            None => {
                // The pipes must belong to the thread that uses them.
                let _entered = threads[0].runtime.enter();
                let (process, stdin, stdout) = server.launch_on_stdio()?;
                piped = Some(process);
                let limit = target.limits.max_message_bytes();
                Route::Stdio(Pipes::start((stdin, stdout), revision, limit, Arc::clone(&samples)))
            }
        };
        if let Some(process) = &piped {
            let timeout = target.limits.startup_timeout;
            let greeted = greet(&mut Link::new(&route, 0), revision, timeout, &threads[0].state).await;
            greeted.map_err(|failure| CannotTest(process.explain(&format!("no handshake: {}", failure.detail))))?;
        }
        let shared = Arc::new(Shared {
            revision,
            timeout: target.limits.timeout,
            workload: target.load.clone(),
            mix: Mix::new(choice, revision, Arc::clone(&blank.surface)),
            scratch: piped.as_ref().or(server.process()).map(|process| process.scratch().display().to_string()),
            tracer: target.tracing.clone().map(|tracing| Tracer {
                tracing,
                scrubber: target.scrubber.clone(),
                transport: server.transport(),
            }),
            route,
            samples,
            level: watch::Sender::new(Level::paused(0)),
            handshakes: Semaphore::new(HANDSHAKES_AT_ONCE),
            users: UserCounts::default(),
            is_resting: false.into(),
            departures: Departures::new(target.load.abandon.unwrap_or(0.0)),
            outages: Outages::default(),
        });
        threads.iter_mut().for_each(|thread| thread.start_users(sessions, &shared));
        Ok(Self {
            report: Report {
                revisions: vec![revision],
                transport: server.transport(),
                ..target.begin_report(report::Kind::Load)
            },
            sample_results: SampleResults::new(blank, &options.checks),
            usage_reader,
            usage: None,
            idle_sessions: None,
            whole_run: Counts::default(),
            readings: Vec::new(),
            trial_calls,
            starting_notes,
            startup: Duration::ZERO,
            server,
            piped,
            shared,
            threads,
            renewals,
            options,
        })
    }
}

/// Asks, through an ordinary session, what the server speaks and offers. The transcript holds only that.
async fn survey(target: &Arc<Target>, scenarios: Vec<Scenario>) -> Result<(Arc<Server>, Transcript, Choice), Error> {
    let supervisor = Supervisor::start(target, &target.revisions).await?;
    let server = Arc::clone(&supervisor.server);
    let supervisor = with_cookies(supervisor).await?;
    let choice = choose(scenarios, &supervisor).await;
    let Supervisor { session, surface, .. } = supervisor;
    session.close().await;
    let choice = choice.map_err(|cause| BadInput(target.scrubber.text(&cause.0)))?;
    ensure_thresholds_fit(target, &choice)?;
    let blank = Transcript {
        client_capabilities: serde_json::json!({}),
        server_capabilities: surface.capabilities.clone(),
        surface,
        ..Transcript::new(session.revision(), server.transport())
    };
    Ok((server, blank, choice))
}

/// An ordinary session returns no cookies, and so loses its replica behind a balancer that sets one. This one has them.
async fn with_cookies(first: Supervisor) -> Result<Supervisor, CannotTest> {
    let mut target = Target::clone(first.server.target());
    let head = first.session.greeting().and_then(|greeting| greeting.exchange.head().cloned());
    let set = head.iter().flat_map(|head| head.headers.get_all(http::header::SET_COOKIE));
    let set: Vec<_> = set.filter_map(|line| line.to_str().ok()?.split(';').next().map(str::to_owned)).collect();
    // Launching it, or its issuer, a second time would give another server.
    if set.is_empty() || target.is_launched() || target.uses_issuer() {
        return Ok(first);
    }
    let own = target.headers.extract_if(.., |name, _| name.eq_ignore_ascii_case("cookie")).map(|(_, value)| value);
    let cookies: Vec<_> = own.chain(set).collect();
    target.headers.insert("cookie".to_owned(), cookies.join("; "));
    first.session.close().await;
    Supervisor::start(&Arc::new(target), &[first.session.revision()]).await
}

/// Says so where the newest revision, which nobody asked for, leaves out the sessions that the server also has.
async fn untested_sessions(server: &Server, revision: Revision) -> Option<String> {
    if !revision.is_stateless() || server.transport() != Transport::Http || server.target().revisions == [revision] {
        return None;
    }
    let older = Revision::NEWEST_HANDSHAKE;
    server.open(&SessionOptions::new(older)).await.ok()?.close().await;
    Some(format!(
        "This run spoke {revision}, which is stateless. The server also speaks {older}, whose handshakes and \
         sessions stay untested; --revision {older} loads them."
    ))
}

fn ensure_thresholds_fit(target: &Target, choice: &Choice) -> Result<(), BadInput> {
    let scenarios = choice.scripts.iter().map(|script| script.scenario.name.as_str());
    let names: Vec<_> = choice.operations.iter().map(|operation| operation.name.as_str()).chain(scenarios).collect();
    let mut named = target.load.thresholds.iter().filter_map(|threshold| threshold.operation.as_deref());
    match named.find(|name| !names.contains(name)) {
        Some(name) => Err(BadInput(format!("a threshold names `{name}`, but the mix has {}", names.join(", ")))),
        None => Ok(()),
    }
}

/// Half the cores are left to a server on this machine. One pipe needs only one thread.
async fn spawn_threads(target: &Target, sessions: usize) -> Result<Vec<Thread>, CannotTest> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let usual = (cores / 2).min(sessions / SESSIONS_FOR_A_THREAD).clamp(1, MOST_THREADS_UNASKED);
    let count = if target.url.is_some() { target.load.threads.map_or(usual, usize::from) } else { 1 };
    let mut threads = Vec::new();
    for index in 0..count {
        let thread = Thread::spawn((index, count)).await;
        threads.push(thread.map_err(|error| CannotTest(format!("cannot start a thread: {error}")))?);
    }
    Ok(threads)
}
