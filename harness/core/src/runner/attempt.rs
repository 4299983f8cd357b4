//! Running one check, and proving afterwards that the server still serves.

use std::rc::Rc;

use futures_util::future::join_all;

use super::health::{Trouble, diagnose, probe_health};
use super::schedule::Wave;
use crate::check::{Check, Cx, Stage, Stop, Verdict};
use crate::session::Session;

const CLOSED_OUTPUT: &str = "it closed its output";

/// A check that has run. Its verdict counts once the server has been seen to outlive it.
pub(super) struct Ended {
    pub check: &'static Check,
    /// The death of a process that only this check used.
    pub own_trouble: Option<Trouble>,
    proof: Proof,
}

/// Who must be served before a verdict counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Proof {
    Nobody,
    SameClient,
    NewClientToo,
}

pub(super) async fn attempt(check: &'static Check, cx: Rc<Cx>, precondition: Verdict) -> Ended {
    let readiness = precondition.and_then(|()| check.needs.iter().try_for_each(|need| need.check(&cx)));
    let (Ok(()), Some(run)) = (&readiness, check.run) else {
        cx.tally.borrow_mut().record(readiness);
        return Ended { check, own_trouble: None, proof: Proof::Nobody };
    };
    let verdict = run(&cx).await;
    let is_suspect = matches!(verdict, Err(Stop::Fail(_) | Stop::Untested(_))) || Wave::of(check) == Wave::Destructive;
    cx.tally.borrow_mut().record(verdict);

    let own_sessions = cx.own_sessions.borrow().clone();
    let own_trouble = death_among(&cx.stage, &own_sessions).await;
    join_all(own_sessions.iter().map(Session::close)).await;
    // Even a check that sent nothing may have judged an exchange that it shares with another.
    let proof = if is_suspect && cx.author.has_sent() { Proof::NewClientToo } else { Proof::SameClient };
    Ended { check, own_trouble, proof }
}

/// One proof serves all the checks that have `ended`. If it `lingers`, a death that comes a moment late shows too.
pub(super) async fn prove(stage: &Stage, ended: Vec<Ended>, lingers: bool) -> Result<Vec<Ended>, Trouble> {
    let proof = ended.iter().map(|ended| ended.proof).max().unwrap_or(Proof::Nobody);
    if proof == Proof::Nobody {
        return Ok(ended);
    }
    if lingers {
        probe_health(&stage.server, &stage.session, false).await?;
        tokio::time::sleep(stage.server.target().limits.grace).await;
    }
    probe_health(&stage.server, &stage.session, lingers || proof == Proof::NewClientToo).await?;
    let shared_sessions = stage.shared_sessions.borrow().clone();
    death_among(stage, &shared_sessions).await.map_or(Ok(ended), Err)
}

/// On stdio each further session has a process of its own, which may have died.
async fn death_among(stage: &Stage, sessions: &[Session]) -> Option<Trouble> {
    let dead = sessions.iter().find(|session| session.has_died())?;
    dead.mark_server_lost();
    Some(diagnose(&stage.server, dead, CLOSED_OUTPUT.to_owned(), false).await)
}
