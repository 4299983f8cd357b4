//! What a running check has at hand.

use std::any::Any;
use std::cell::RefCell;
use std::collections::HashMap;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;

use mcpgrill_protocol::surface::{Surface, Tool};
use mcpgrill_protocol::tool_policy::ToolPolicy;
use mcpgrill_protocol::{Revision, Transport};
use tokio::sync::OnceCell;

use super::{Stop, Tally, Verdict};
use crate::config::Probe;
use crate::config::auth::TokenKind;
use crate::config::probe::ProbeKind;
use crate::sandbox::Sandbox;
use crate::server::Server;
use crate::session::{Author, Credential, NotOpened, Session, SessionOptions};
use crate::supervisor::Supervisor;
use crate::target::Target;

/// What the checks of one revision share, for one life of the server.
#[derive(Debug)]
pub struct SharedContext {
    pub supervisor: Supervisor,
    /// Further sessions that several checks use.
    pub sessions: RefCell<Vec<Session>>,
    /// Tools that are called no more, since an ordinary call to them killed or hung the server.
    fatal_tools: Vec<String>,
    memo: Memo,
    pub run_memo: Rc<Memo>,
}

impl SharedContext {
    pub fn new(supervisor: Supervisor, fatal_tools: Vec<String>, run_memo: Rc<Memo>) -> Rc<Self> {
        Rc::new(Self { supervisor, sessions: RefCell::default(), fatal_tools, memo: Memo::default(), run_memo })
    }
}

/// Values that are worked out once, by whichever check asks first.
#[derive(Debug, Default)]
pub struct Memo(RefCell<HashMap<String, Rc<dyn Any>>>);

impl Memo {
    /// `work` is boxed, since work that nests would otherwise grow severalfold at each level and overflow the stack.
    async fn get<T: Clone + 'static>(&self, key: &str, work: Pin<Box<impl Future<Output = T>>>) -> T {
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
    shared: Rc<SharedContext>,
    pub author: Arc<Author>,
    session: Session,
    pub own_sessions: RefCell<Vec<Session>>,
    pub tally: RefCell<Tally>,
}

impl Cx {
    pub fn new(shared: &Rc<SharedContext>, author: Arc<Author>) -> Self {
        Self {
            revision: shared.supervisor.session.revision(),
            transport: shared.supervisor.session.transport(),
            session: shared.supervisor.session.written_by(&author),
            shared: Rc::clone(shared),
            author,
            own_sessions: RefCell::default(),
            tally: RefCell::default(),
        }
    }

    pub fn target(&self) -> &Target {
        self.shared.supervisor.server.target()
    }

    pub fn server(&self) -> &Server {
        &self.shared.supervisor.server
    }

    /// The sandbox around the server of the shared session, with `--sandbox`.
    pub fn sandbox(&self) -> Option<&Sandbox> {
        self.shared.supervisor.process()?.sandbox()
    }

    pub fn surface(&self) -> &Surface {
        &self.shared.supervisor.surface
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
        let session = self.server().connect_as(options, Arc::clone(&self.author)).await?;
        Ok(self.keep(session, &self.own_sessions))
    }

    /// A session that all checks which ask for `name` share. The first to ask sets its options.
    pub async fn shared_session(&self, name: &str, options: &SessionOptions) -> Result<Session, Stop> {
        let open = async { Ok(self.keep(self.server().open(options).await?, &self.shared.sessions)) };
        let session: Result<Session, NotOpened> = self.once(name, open).await;
        Ok(session?.written_by(&self.author))
    }

    /// Does `work` once for this revision, however many checks ask. A restart of the server forgets it.
    pub fn once<T: Clone + 'static>(&self, key: &str, work: impl Future<Output = T>) -> impl Future<Output = T> {
        self.shared.memo.get(key, Box::pin(work))
    }

    /// Does `work` once for the whole run. It suits questions whose answer does not depend on the revision.
    pub fn once_per_run<T: Clone + 'static>(
        &self,
        key: &str,
        work: impl Future<Output = T>,
    ) -> impl Future<Output = T> {
        self.shared.run_memo.get(key, Box::pin(work))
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
            Some(tool) if !self.policy().may_call_as_given(tool) => {
                Err(Stop::untested(format!("probes.{name} calls {tool}, which tools.deny forbids")))
            }
            Some(tool) if self.is_fatal(tool) => Err(Stop::untested(stopped_by(tool))),
            _ => Ok(probe),
        }
    }

    /// Which tools may be called.
    pub fn policy(&self) -> &ToolPolicy {
        &self.shared.supervisor.policy
    }

    /// Whether an ordinary call to `tool` has killed or hung the server.
    pub fn is_fatal(&self, tool: &str) -> bool {
        self.shared.fatal_tools.iter().any(|fatal| fatal == tool)
    }

    /// The tools that may be called with made-up arguments and do not look slow.
    pub fn callable_tools(&self) -> impl Iterator<Item = &Tool> {
        self.policy().quick_tools(&self.surface().tools).filter(|tool| !self.is_fatal(tool.name()))
    }

    /// A quick call that succeeds: `probes.ok`, or else one derived from a harmless or allowed tool's schema.
    pub async fn ok_call(&self) -> Result<Probe, Stop> {
        let hint = match self.probe("ok") {
            Err(hint) if !self.target().probes.contains_key("ok") => hint,
            named => return named.cloned(),
        };
        let derive = self.shared.supervisor.session.find_working_call(self.callable_tools());
        self.once("ok call", derive).await.ok_or(hint)
    }

    /// A token of this kind. Without one the check is untested, and says what to add.
    pub async fn token(&self, kind: TokenKind) -> Result<String, Stop> {
        let token = self.server().token(kind).await.map_err(|cause| Stop::untested(cause.0))?;
        token.map(|token| token.value).ok_or_else(|| match self.server().endpoint() {
            Some(_) => Stop::untested(kind.hint()),
            None => Stop::untested("tokens travel only over HTTP; test the server at its URL"),
        })
    }

    /// A session of the check's own under a token of this kind.
    pub async fn session_as(&self, kind: TokenKind) -> Result<Session, Stop> {
        let credential = Credential::Bearer(self.token(kind).await?);
        Ok(self.open(&self.options().credential(credential)).await?)
    }

    fn keep(&self, session: Session, sessions: &RefCell<Vec<Session>>) -> Session {
        session.set_surface(Arc::clone(&self.shared.supervisor.surface));
        sessions.borrow_mut().push(session.clone());
        session
    }
}

/// Why what needs `tool` stays untested.
pub fn stopped_by(tool: &str) -> String {
    format!("a call to {tool} stopped the server, so it was not called again")
}

impl From<NotOpened> for Stop {
    fn from(cause: NotOpened) -> Self {
        Self::untested(format!("a further session did not open: {cause}"))
    }
}
