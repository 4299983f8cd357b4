//! What a run learns about its server, and keeps from one revision to the next.

use crate::exercise::Exercise;

#[derive(Default)]
pub(crate) struct Quirks {
    /// How many checks it can serve side by side.
    pub jobs: usize,
    /// How often a plain tool call has hung it.
    pub hangs_on_a_call: usize,
    /// The tools whose ordinary call kills or hangs it.
    pub fatal_tools: Vec<String>,
    /// The checks whose input has hung it. Each hang costs a wait, so they run in no further revision.
    pub hanging_checks: Vec<&'static str>,
    pub exercise: Exercise,
    /// Whether a client is still served once a second one has come, if that has been tried.
    pub serves_two_clients: Option<bool>,
}
