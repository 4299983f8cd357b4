//! What the checks of sampling, roots, elicitation and round trips share: provoking a server to ask, and answering it.

mod ask;
mod interview;
mod player;

pub(crate) use ask::{Ask, ELICITATION, ROOTS, SAMPLING, URL_ELICITATION_REQUIRED, asks, asks_for};
pub(crate) use interview::{Heard, heard_asking, interview, nothing_from, provoke};
pub(crate) use player::Player;
