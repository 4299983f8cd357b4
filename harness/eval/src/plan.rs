//! What a run is asked to do, and whom it tells.

use futures_util::future::LocalBoxFuture;
use mcpgrill_core::config::eval::Cases;
use mcpgrill_core::report::clients::ModelView;
use mcpgrill_core::supervisor::Supervisor;
use mcpgrill_core::{BadInput, CannotTest};
use tokio_util::sync::CancellationToken;

use crate::model::Model;

/// Gives the tools of a running server as some client's model gets them.
pub type View = Box<dyn for<'a> Fn(&'a Supervisor) -> LocalBoxFuture<'a, ModelView>>;

/// What evaluating and drafting both need.
pub struct Setup<'a> {
    pub model: &'a Model,
    /// The name of a client, and its view.
    pub client: Option<(String, View)>,
    /// The most conversations at once.
    pub jobs: usize,
    pub interrupt: CancellationToken,
    pub on_progress: &'a dyn Fn(Progress),
}

pub struct Plan {
    pub cases: Cases,
    pub repeat: usize,
    /// Of the model, in one attempt.
    pub max_turns: usize,
    pub shows_held_out: bool,
    /// The words after `mcpgrill eval` that repeat the run, but for the target.
    pub words: Vec<String>,
}

pub enum Progress {
    /// Nothing has gone to the model yet. `notice` says what will, and where.
    Starting {
        notice: String,
        conversations: usize,
    },
    OneDone,
}

#[derive(Debug)]
pub enum NotRun {
    /// A case does not fit the server's tools.
    Mistake(BadInput),
    Unreachable(CannotTest),
    Interrupted,
}
