//! Answering the server's requests, and giving input that a result asks for.

use std::sync::{Arc, Weak};

use mcpgrill_protocol::client::{Answerer, Answers};
use serde_json::{Map, Value};
use tokio::sync::mpsc;

use super::{Call, Reply, Session, Shared};
use crate::transcript::Message;

impl Session {
    /// Changes how the server's requests are answered, for every handle on this session.
    pub fn answer_with(&self, answer: Answerer) {
        self.state().client.answer = answer;
    }

    /// Gives these answers from now on, wherever they have one.
    pub fn script(&self, answers: Answers) {
        self.state().client.scripted = answers;
    }

    /// Answers one of the server's requests. Each is offered here as it arrives, so this is for one that was held back.
    pub fn respond(&self, request: &Value) {
        let Some(response) = self.state().client.respond(request) else { return };
        // Sent like a request that is owed an answer, so that no stray error is taken to be about it.
        Call::json(self, response).send();
    }
}

pub(super) async fn serve(session: Weak<Shared>, mut requests: mpsc::Receiver<Message>) {
    while let Some(request) = requests.recv().await {
        let Some(shared) = session.upgrade() else { return };
        // A stateless client may not send responses.
        if !shared.revision.is_stateless() {
            Session { shared, author: Arc::default() }.respond(&request);
        }
    }
}

impl Call {
    /// As [`Self::answering`], with the session's own answers.
    pub(super) fn with_input_for(&self, reply: &Reply) -> Option<Self> {
        let client = reply.needs_input().then(|| self.session.state().client.clone())?;
        self.answering(reply, |ask| client.result_for(ask))
    }

    /// The retry that gives what an `input_required` reply asks for. `None` if `answer` leaves any unanswered.
    pub fn answering(&self, reply: &Reply, answer: impl Fn(&Value) -> Option<Value>) -> Option<Self> {
        if !reply.needs_input() || !self.json["params"].is_object() {
            return None;
        }
        let asked = reply.result()["inputRequests"].as_object().into_iter().flatten();
        let responses: Map<_, _> = asked.map(|(key, ask)| Some((key.clone(), answer(ask)?))).collect::<Option<_>>()?;
        Some(self.again().edit(|message| {
            let Some(params) = message["params"].as_object_mut() else { return };
            params.retain(|key, _| key != "inputResponses" && key != "requestState");
            params.extend(reply.result().get("requestState").map(|state| ("requestState".to_owned(), state.clone())));
            params.extend((!responses.is_empty()).then(|| ("inputResponses".to_owned(), responses.into())));
        }))
    }
}
