//! What a running check has at hand.

use std::any::Any;
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use futures_util::future::join_all;
use tokio::sync::OnceCell;

use super::{Stop, Tally, Verdict};
use crate::server::Server;
use crate::session::{Author, NotOpened, Reply, Session, SessionOptions};
use crate::surface::{Surface, Tool};
use crate::target::probe::ProbeKind;
use crate::target::{Probe, Target};
use crate::{Revision, Transport};

/// How many tools are tried in search of a call that succeeds.
const OK_CANDIDATES: usize = 5;

/// One revision of one live server: what its checks share. A restart makes a new one.
#[derive(Debug)]
pub(crate) struct Stage {
    pub server: Rc<Server>,
    pub session: Session,
    pub surface: Arc<Surface>,
    /// Further sessions that several checks use.
    pub shared_sessions: RefCell<Vec<Session>>,
    /// Tools that are called no more, since an ordinary call to them killed or hung the server.
    pub fatal_tools: RefCell<Vec<String>>,
    pub memo: Memo,
    pub run_memo: Rc<Memo>,
}

/// Values that are worked out once, by whichever check asks first.
#[derive(Debug, Default)]
pub(crate) struct Memo(RefCell<HashMap<String, Rc<dyn Any>>>);

impl Memo {
    async fn get<T: Clone + 'static>(&self, key: &str, work: impl Future<Output = T>) -> T {
        let key = format!("{key} as {}", std::any::type_name::<T>());
        let cell = Rc::clone(self.0.borrow_mut().entry(key).or_insert_with(|| Rc::new(OnceCell::<T>::new())));
        match cell.downcast_ref::<OnceCell<T>>() {
            Some(cell) => cell.get_or_init(|| work).await.clone(),
            None => work.await,
        }
    }
}

#[derive(Debug)]
pub struct Cx {
    pub revision: Revision,
    pub transport: Transport,
    pub(crate) stage: Rc<Stage>,
    pub(crate) author: Arc<Author>,
    session: Session,
    pub(crate) own_sessions: RefCell<Vec<Session>>,
    pub(crate) tally: RefCell<Tally>,
}

impl Cx {
    pub(crate) fn new(stage: &Rc<Stage>, author: Arc<Author>) -> Self {
        Self {
            revision: stage.session.revision(),
            transport: stage.session.transport(),
            session: stage.session.written_by(&author),
            stage: Rc::clone(stage),
            author,
            own_sessions: RefCell::default(),
            tally: RefCell::default(),
        }
    }

    pub fn target(&self) -> &Target {
        self.stage.server.target()
    }

    pub fn server(&self) -> &Server {
        &self.stage.server
    }

    pub fn surface(&self) -> &Surface {
        &self.stage.surface
    }

    /// The open session that checks share. Its client declares no capabilities, and it holds the GET stream.
    pub fn session(&self) -> &Session {
        &self.session
    }

    /// The plainest options for this revision, to be changed and given to [`Self::open`].
    pub fn options(&self) -> SessionOptions {
        SessionOptions::new(self.revision)
    }

    /// A session of the check's own, closed when the check ends. On stdio it costs a launch.
    pub async fn fresh_session(&self) -> Result<Session, Stop> {
        Ok(self.open(&self.options()).await?)
    }

    /// As [`Self::fresh_session`]. With `?`, a session that does not open leaves the check untested.
    pub async fn open(&self, options: &SessionOptions) -> Result<Session, NotOpened> {
        let session = self.server().open_as(options, Arc::clone(&self.author)).await?;
        Ok(self.keep(session, &self.own_sessions))
    }

    /// A connection of the check's own, with no handshake made.
    pub async fn connect(&self, options: &SessionOptions) -> Result<Session, NotOpened> {
        let session = Session::connect(self.server(), options, Arc::clone(&self.author)).await?;
        Ok(self.keep(session, &self.own_sessions))
    }

    /// A session that all checks which ask for `name` share. The first to ask sets its options.
    pub async fn shared_session(&self, name: &str, options: &SessionOptions) -> Result<Session, Stop> {
        let open = async { Ok(self.keep(self.server().open(options).await?, &self.stage.shared_sessions)) };
        let session: Result<Session, NotOpened> = self.once(name, open).await;
        Ok(session?.written_by(&self.author))
    }

    /// Does `work` once for this revision, however many checks ask. A restart of the server forgets it.
    pub async fn once<T: Clone + 'static>(&self, key: &str, work: impl Future<Output = T>) -> T {
        self.stage.memo.get(key, work).await
    }

    /// Does `work` once for the whole run. It suits questions whose answer does not depend on the revision.
    pub async fn once_per_run<T: Clone + 'static>(&self, key: &str, work: impl Future<Output = T>) -> T {
        self.stage.run_memo.get(key, work).await
    }

    /// Records a result about one tool, resource or prompt. The check's own `Ok` then adds no further result.
    pub fn about(&self, subject: &str, verdict: Verdict) {
        self.tally.borrow_mut().about(subject, verdict);
    }

    /// The probe that the target file gives under `name`. Without it the check is untested, and says what to add.
    pub fn probe(&self, name: &str) -> Result<&Probe, Stop> {
        let kind = ProbeKind::named(name).ok_or_else(|| Stop::Error(format!("there is no probe called {name}")))?;
        let probe = self.target().probes.get(name).ok_or_else(|| Stop::untested(kind.hint()))?;
        match &probe.tool {
            Some(tool) if self.target().tools.deny.matches(tool) => {
                Err(Stop::untested(format!("probes.{name} calls {tool}, which tools.deny forbids")))
            }
            Some(tool) if self.is_fatal(tool) => Err(Stop::untested(stopped_by(tool))),
            _ => Ok(probe),
        }
    }

    /// Whether the target lets `tool` be called, and the server has not been lost to it.
    pub fn may_call(&self, tool: &Tool) -> bool {
        self.target().may_call(tool) && !self.is_fatal(tool.name())
    }

    fn is_fatal(&self, tool: &str) -> bool {
        self.stage.fatal_tools.borrow().iter().any(|fatal| fatal == tool)
    }

    /// The tools that may be called with made-up arguments and do not look slow.
    pub fn callable_tools(&self) -> impl Iterator<Item = &Tool> {
        let is_quick = |tool: &&Tool| !tool.seems_slow_by_default() && !tool.runs_only_as_task();
        // A probe vouches only for its own arguments.
        let is_open = |tool: &&Tool| tool.is_harmless() || self.target().tools.allow.matches(tool.name());
        self.surface().tools.iter().filter(|tool| self.may_call(tool)).filter(is_open).filter(is_quick)
    }

    /// A quick call that succeeds: `probes.ok`, or else one derived from a harmless or allowed tool's schema.
    pub async fn ok_call(&self) -> Result<Probe, Stop> {
        let hint = match self.probe("ok") {
            Err(hint) if !self.target().probes.contains_key("ok") => hint,
            named => return named.cloned(),
        };
        let derive = async {
            let mut candidates: Vec<_> =
                self.callable_tools().filter_map(Tool::sample_call).take(10 * OK_CANDIDATES).collect();
            // A call that echoes a marker, or at least takes an argument, tests more.
            candidates.sort_by_key(|probe| (!probe.is_marked(), probe.arguments.is_empty()));
            candidates.truncate(OK_CANDIDATES);
            first_to_succeed(&self.stage.session, &candidates).await.cloned()
        };
        self.once("ok call", derive).await.ok_or(hint)
    }

    fn keep(&self, session: Session, sessions: &RefCell<Vec<Session>>) -> Session {
        session.set_surface(Arc::clone(&self.stage.surface));
        sessions.borrow_mut().push(session.clone());
        session
    }
}

/// Makes the calls in turn. After one that is never answered the rest go at once, so that they share one time-out.
async fn first_to_succeed<'a>(session: &Session, calls: &'a [Probe]) -> Option<&'a Probe> {
    let (mut untried, mut at_once) = (calls, 1);
    while let Some((batch, rest)) = untried.split_at_checked(at_once).filter(|_| !untried.is_empty()) {
        let replies = join_all(batch.iter().map(|call| session.call_tool(call).into_future())).await;
        if let Some(index) = replies.iter().position(Reply::is_success) {
            return batch.get(index);
        }
        (untried, at_once) = (rest, if replies.iter().any(Reply::is_silent) { rest.len() } else { 1 });
    }
    None
}

/// Why what needs `tool` stays untested.
pub(crate) fn stopped_by(tool: &str) -> String {
    format!("a call to {tool} stopped the server, so it was not called again")
}

impl From<NotOpened> for Stop {
    fn from(cause: NotOpened) -> Self {
        Self::untested(format!("a further session did not open: {cause}"))
    }
}
