//! What the checks of sampling, roots, elicitation and round trips share: provoking a server to ask, and answering it.

mod ask;
mod scripted_client;
mod survey;

pub(crate) use ask::{Ask, ELICITATION, ROOTS, SAMPLING, URL_ELICITATION_REQUIRED, asks, asks_for};
pub(crate) use scripted_client::ScriptedClient;
pub(crate) use survey::{AskingCall, heard_asking, nothing_from, provoke, survey_asking};
