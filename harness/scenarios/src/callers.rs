//! The sessions of one scenario: the usual caller's, and one for each token that a step names.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use mcpgrill_core::CannotTest;
use mcpgrill_core::check::Monitors;
use mcpgrill_core::config::auth::TokenKind;
use mcpgrill_core::session::{Credential, NotOpened, Session, SessionOptions};
use mcpgrill_core::supervisor::Supervisor;
use mcpgrill_protocol::Revision;
use mcpgrill_protocol::client::{Answers, Client};
use mcpgrill_protocol::scenario::{Scenario, Template};
use serde_json::{Map, Value};

pub(crate) struct Callers<'a> {
    pub supervisor: &'a Supervisor,
    options: SessionOptions,
    others: BTreeMap<String, Session>,
    watch: &'a mut Watch,
}

/// What the traffic of all scenarios has shown so far.
pub(crate) struct Watch {
    pub monitors: Monitors,
    pub called: BTreeSet<String>,
}

/// The client declares only what the scenario has answers for.
pub(crate) fn options(scenario: &Scenario, revision: Revision) -> SessionOptions {
    let filled = |answers: &Template| answers.fill(&scenario.begin(0));
    let tables = scenario.all_steps().flat_map(|step| &step.answers).chain(&scenario.answers).map(filled);
    let all: Map<_, _> = tables.flat_map(|table| table.as_object().cloned().unwrap_or_default()).collect();
    if all.is_empty() {
        return SessionOptions::new(revision);
    }
    let capabilities = Answers(Value::Object(all)).capabilities(revision);
    let scripted = Answers(scenario.answers.as_ref().map(filled).unwrap_or_default());
    // Some servers send their requests on the GET stream.
    SessionOptions::new(revision).client(Client { capabilities, scripted, ..Client::default() }).listening()
}

impl<'a> Callers<'a> {
    pub fn new(supervisor: &'a Supervisor, options: SessionOptions, watch: &'a mut Watch) -> Self {
        Self { supervisor, options, others: BTreeMap::new(), watch }
    }

    /// The token that a step's `as` names, or what would give one.
    pub async fn token(&self, caller: &str) -> Result<String, CannotTest> {
        let (kind, server) = (TokenKind::named(caller).map_err(CannotTest)?, &self.supervisor.server);
        server.token(kind).await?.map(|token| token.value).ok_or_else(|| match server.endpoint() {
            Some(_) => CannotTest(kind.hint()),
            None => CannotTest("`as` names a token, and tokens travel only over HTTP".to_owned()),
        })
    }

    pub async fn session(&mut self, caller: Option<&str>) -> Result<Session, NotOpened> {
        let Some(caller) = caller else { return Ok(self.supervisor.session.clone()) };
        if let Some(session) = self.others.get(caller) {
            return Ok(session.clone());
        }
        let options = self.options.clone().credential(Credential::Bearer(self.token(caller).await?));
        let session = self.supervisor.server.open(&options).await?;
        session.set_surface(Arc::clone(&self.supervisor.surface));
        self.others.insert(caller.to_owned(), session.clone());
        Ok(session)
    }

    /// Shows the traffic so far to the passive checks, and forgets it.
    pub fn show_monitors(&mut self) {
        for session in self.others.values().chain([&self.supervisor.session]) {
            let transcript = session.drain();
            self.watch.monitors.observe(&transcript);
            transcript.add_called_tools(&mut self.watch.called);
        }
    }

    pub async fn close(mut self) {
        for session in self.others.values() {
            session.close().await;
        }
        self.show_monitors();
    }
}
