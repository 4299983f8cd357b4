//! A client with chosen capabilities, which answers each call's questions in a chosen way.

use std::rc::Rc;

use mcpgrill_protocol::client::{Answerer, Client, declining, silent};
use tokio::sync::{Mutex, MutexGuard};

use super::Ask;
use crate::prelude::*;

/// A server may ask again for as long as it likes, so a call is given up after this many questions.
const MOST_QUESTIONS: usize = 8;

#[derive(Debug)]
pub(crate) struct ScriptedClient {
    pub session: Session,
    capabilities: Value,
    turn: Rc<Mutex<()>>,
}

/// One call, from its first request to its end.
#[derive(Debug, Clone)]
pub(crate) struct Conversation {
    /// The messages in which the server asked for something.
    pub questions: Vec<Message>,
    /// `None` if the server kept asking.
    pub end: Option<Reply>,
}

impl Conversation {
    pub fn asks(&self) -> impl Iterator<Item = Ask<'_>> {
        self.questions.iter().flat_map(Ask::all_in)
    }

    pub fn has_succeeded(&self) -> bool {
        self.end.as_ref().is_some_and(Reply::is_success)
    }
}

impl ScriptedClient {
    /// Declares all that the revision has.
    pub async fn capable(cx: &Cx) -> Result<Self, Stop> {
        Self::declaring(cx, Client::capable(cx.revision, declining).capabilities).await
    }

    /// Checks share one session for each set of capabilities. Stateless requests carry their own, and need none.
    pub async fn declaring(cx: &Cx, capabilities: Value) -> Result<Self, Stop> {
        let name = format!("a client with {capabilities}");
        let session = if cx.revision.is_stateless() || capabilities == Client::default().capabilities {
            cx.session().clone()
        } else {
            let client = Client { capabilities: capabilities.clone(), answer: declining, ..Client::default() };
            cx.shared_session(&name, &cx.options().client(client).listening()).await?
        };
        Ok(Self { session, capabilities, turn: cx.once(&name, async { Rc::default() }).await })
    }

    pub fn call(&self, params: Value) -> Call {
        let call = self.session.request("tools/call", params);
        if self.session.revision().is_stateless() {
            call.meta(meta::CLIENT_CAPABILITIES, self.capabilities.clone())
        } else {
            call
        }
    }

    /// Makes the call, and gives `answer` to all that it asks.
    pub async fn talk(&self, call: Call, answer: Answerer) -> Conversation {
        if self.session.revision().is_stateless() {
            return in_rounds(call, answer).await;
        }
        let _turn = self.take_turn(answer).await;
        self.while_answering(call).await
    }

    /// After a handshake nothing ties a question to its call, so calls that may ask take turns.
    pub async fn take_turn(&self, answer: Answerer) -> MutexGuard<'_, ()> {
        let turn = self.turn.lock().await;
        self.session.answer_with(answer);
        turn
    }

    async fn while_answering(&self, call: Call) -> Conversation {
        let (session, id) = (&self.session, call.to_json()["id"].take());
        let mark = session.mark();
        let questions = |transcript: &Transcript| -> Vec<Message> {
            let asking = |message: &&Message| Ask::all_in(message).next().is_some();
            transcript.messages_after(mark).iter().filter(asking).cloned().collect()
        };
        let keeps_asking = |transcript: &Transcript| (questions(transcript).len() > MOST_QUESTIONS).then_some(());
        let end = tokio::select! {
            biased;
            reply = call.into_future() => Some(reply),
            Some(()) = session.wait(session.target().limits.timeout, keeps_asking) => None,
        };
        session.answer_with(if end.is_some() { declining } else { silent });
        if end.as_ref().is_none_or(|reply| reply.timed_out.is_some()) {
            session.notify("notifications/cancelled", json!({"requestId": id})).send().head().await;
        }
        Conversation { questions: session.read(questions), end }
    }
}

async fn in_rounds(mut call: Call, answer: Answerer) -> Conversation {
    let mut questions = Vec::new();
    while questions.len() <= MOST_QUESTIONS {
        let reply = call.clone().one_round().await;
        let Some(retry) = call.answering(&reply, answer) else { return Conversation { questions, end: Some(reply) } };
        questions.extend(reply.message);
        call = retry;
    }
    Conversation { questions, end: None }
}
