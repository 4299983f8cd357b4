//! One thing that a server asks of its client, whichever way it travels.

use mcpgrill_protocol::surface::declares;

use crate::prelude::*;

pub(crate) const SAMPLING: &str = "sampling/createMessage";
pub(crate) const ELICITATION: &str = "elicitation/create";
pub(crate) const ROOTS: &str = "roots/list";
pub(crate) const URL_ELICITATION_REQUIRED: i64 = -32042;

/// A request of the server's, a value of `inputRequests`, or an elicitation that error -32042 lists.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Ask<'a> {
    pub message: &'a Message,
    pub method: &'a str,
    pub params: &'a Value,
}

impl<'a> Ask<'a> {
    pub fn all_in(message: &'a Message) -> impl Iterator<Item = Self> {
        let own = message.is_request().then_some(&**message);
        let embedded = message["result"]["inputRequests"].as_object().into_iter().flat_map(|asked| asked.values());
        let requests = own.into_iter().chain(embedded);
        let requests = requests.filter_map(|request| Some((request["method"].as_str()?, &request["params"])));
        let listed = message["error"]["data"]["elicitations"].as_array();
        let listed = listed.filter(|_| message.error_code() == Some(URL_ELICITATION_REQUIRED)).into_iter().flatten();
        let all = requests.chain(listed.map(|params| (ELICITATION, params)));
        all.filter(|(method, _)| [SAMPLING, ELICITATION, ROOTS].contains(method)).map(move |(method, params)| Self {
            message,
            method,
            params,
        })
    }

    /// The client capability that the method needs.
    pub fn capability(&self) -> &'a str {
        self.method.split('/').next().unwrap_or_default()
    }

    /// Whether the client that was asked declared the capability at a dotted path.
    pub fn client_declares(&self, transcript: &Transcript, path: &str) -> bool {
        declares(transcript.capabilities_behind(self.message), path)
    }

    pub fn is_listed_in_error(&self) -> bool {
        self.message.error_code().is_some()
    }

    pub fn is_form(&self) -> bool {
        self.method == ELICITATION && !self.is_url() && !self.is_listed_in_error()
    }

    pub fn is_url(&self) -> bool {
        self.method == ELICITATION && self.params["mode"] == "url"
    }

    pub fn offers_tools(&self) -> bool {
        self.method == SAMPLING && ["tools", "toolChoice"].iter().any(|member| !self.params[member].is_null())
    }

    pub fn includes_context(&self) -> bool {
        self.method == SAMPLING && matches!(self.params["includeContext"].as_str(), Some("thisServer" | "allServers"))
    }
}

/// All that the server asked. A request from a stateless server breaks another rule, and is left to that.
pub(crate) fn asks(transcript: &Transcript) -> impl Iterator<Item = Ask<'_>> {
    let is_stray = |message: &Message| transcript.revision.is_stateless() && message.is_request();
    transcript
        .messages
        .iter()
        .filter(move |message| !message.answers_broken() && !is_stray(message))
        .flat_map(Ask::all_in)
}

pub(crate) fn asks_for<'a>(transcript: &'a Transcript, method: &'a str) -> impl Iterator<Item = Ask<'a>> {
    asks(transcript).filter(move |ask| ask.method == method)
}
