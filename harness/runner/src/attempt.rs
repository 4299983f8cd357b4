//! Running one check, and proving afterwards that the server still serves.

use std::panic::AssertUnwindSafe;
use std::rc::Rc;

use futures_util::FutureExt;
use futures_util::future::join_all;
use mcpgrill_core::check::{Check, Cx, SharedContext, Stop, Verdict};
use mcpgrill_core::server::Server;
use mcpgrill_core::session::Session;
use mcpgrill_core::supervisor::{Outage, OutageKind};

use crate::schedule::Phase;

const CLOSED_OUTPUT: &str = "it closed its output";

/// A check that has run. Its verdict counts once the server has been seen to outlive it.
pub(crate) struct Ended {
    pub check: &'static Check,
    /// The death of a process that only this check used.
    pub own_outage: Option<Outage>,
    proof: Proof,
}

/// Who must be served before a verdict counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Proof {
    Nobody,
    SameClient,
    NewClientToo,
}

pub(crate) async fn attempt(check: &'static Check, cx: Rc<Cx>, precondition: Verdict) -> Ended {
    let readiness = precondition.and_then(|()| check.needs.iter().try_for_each(|need| need.check(&cx)));
    let (Ok(()), Some(run)) = (&readiness, check.run) else {
        cx.tally.borrow_mut().record(readiness);
        return Ended { check, own_outage: None, proof: Proof::Nobody };
    };
    let verdict = AssertUnwindSafe(run(&cx)).catch_unwind().await.unwrap_or_else(|panic| Err(Stop::panicked(panic)));
    let is_suspect =
        matches!(verdict, Err(Stop::Fail(_) | Stop::Untested(_))) || Phase::of(check) == Phase::Destructive;
    cx.tally.borrow_mut().record(verdict);

    let own_sessions = cx.own_sessions.borrow().clone();
    let own_outage = death_among(cx.server(), &own_sessions).await;
    join_all(own_sessions.iter().map(Session::close)).await;
    // Even a check that sent nothing may have judged an exchange that it shares with another.
    let proof = if is_suspect && cx.author.has_sent() { Proof::NewClientToo } else { Proof::SameClient };
    Ended { check, own_outage, proof }
}

/// One proof serves all the checks that have `ended`. If it `lingers`, a death that comes a moment late shows too.
pub(crate) async fn prove(shared: &SharedContext, ended: Vec<Ended>, lingers: bool) -> Result<Vec<Ended>, Outage> {
    let proof = ended.iter().map(|ended| ended.proof).max().unwrap_or(Proof::Nobody);
    if proof == Proof::Nobody {
        return Ok(ended);
    }
    let supervisor = &shared.supervisor;
    if lingers {
        supervisor.check_health().await?;
        tokio::time::sleep(supervisor.server.target().limits.grace).await;
    }
    match lingers || proof == Proof::NewClientToo {
        true => supervisor.check_health_for_all().await?,
        false => supervisor.check_health().await?,
    }
    let shared_sessions = shared.sessions.borrow().clone();
    death_among(&supervisor.server, &shared_sessions).await.map_or(Ok(ended), Err)
}

/// On stdio each further session has a process of its own, which may have died.
async fn death_among(server: &Server, sessions: &[Session]) -> Option<Outage> {
    let dead = sessions.iter().find(|session| session.has_died())?;
    dead.mark_server_lost();
    Some(Outage::diagnose(server, dead, OutageKind::Refusing, CLOSED_OUTPUT.to_owned()).await)
}
