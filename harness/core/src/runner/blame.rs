//! Finding the check that killed or hung the server, so that the blame falls on it and on no other.

use super::Progress;
use super::fatal_tools::stalled_on_a_plain_call;
use super::grading::Grading;
use super::health::{Trouble, TroubleKind};
use super::schedule::Group;
use crate::CannotTest;
use crate::check::{Check, Evidence, Stop};
use crate::session::Session;

/// How many of a culprit's last messages its failure shows.
const SHOWN_SENDS: usize = 3;
/// How many settled checks are run again in search of a death that came late.
const LATE_SUSPECTS: usize = 8;
/// The subject of a death that no one check repeats.
const NO_ONE_CHECK: &str = "several checks";
/// The subject of a death from what all checks share, such as opening a session.
const NO_CHECK: &str = "ordinary traffic";

impl Grading<'_> {
    /// Settles every running check, or returns it to `group`, and leaves a server that serves.
    pub async fn find_culprits(&mut self, trouble: Trouble, group: &mut Group) -> Result<(), CannotTest> {
        let (suspects, calls) = (self.suspects(), self.suspect_calls(&trouble));
        // A hang is not tried twice where one check is running, since each try costs a time-out.
        let may_be_late = trouble.kind == TroubleKind::Died && self.stage.server.target().is_launched();
        let earlier: Vec<_> = self.outlived.iter().rev().take(LATE_SUSPECTS).copied().filter(|_| may_be_late).collect();
        if let ([culprit], [], []) = (&suspects[..], &earlier[..], &calls[..]) {
            return self.convict_and_restart(culprit, trouble).await;
        }
        let sessions = self.open_sessions();
        let evidence = last_sends(&sessions, |author| suspects.iter().any(|suspect| suspect.id == author));
        let outcome = match self.restart().await {
            Ok(()) if self.convict_a_tool(calls).await? => {
                group.put_back(suspects);
                return Ok(());
            }
            Ok(()) => self.try_each(&suspects, &earlier).await,
            Err(cause) => Err(cause),
        };
        match outcome {
            Ok(true) => {}
            // A server that works through its requests one by one may only have been kept too busy.
            Ok(false) if trouble.kind != TroubleKind::Died => self.habits.jobs = 1,
            _ => self.ledger.record_death(NO_ONE_CHECK, trouble, &evidence),
        }
        outcome.map(drop)
    }

    /// Whether any check brings trouble by itself. All `suspects` run, since they have no verdict yet.
    async fn try_each(&mut self, suspects: &[&'static Check], earlier: &[&'static Check]) -> Result<bool, CannotTest> {
        let mut is_explained = false;
        for suspect in suspects {
            is_explained |= self.is_guilty(suspect).await?;
        }
        for suspect in earlier {
            is_explained = is_explained || self.is_guilty(suspect).await?;
        }
        Ok(is_explained)
    }

    async fn is_guilty(&mut self, check: &'static Check) -> Result<bool, CannotTest> {
        let Err(trouble) = self.run(&mut Group::of_one(check), true).await else { return Ok(false) };
        self.convict_and_restart(check, trouble).await.map(|()| true)
    }

    async fn convict_and_restart(&mut self, check: &'static Check, trouble: Trouble) -> Result<(), CannotTest> {
        let is_on_a_call = trouble.kind == TroubleKind::Hung && self.stage.session.read(stalled_on_a_plain_call);
        self.convict(check, trouble);
        if is_on_a_call {
            self.count_hang_on_a_call()?;
        }
        self.restart().await
    }

    /// A check that sent nothing of its own is only left untested.
    pub fn convict(&mut self, check: &'static Check, trouble: Trouble) {
        let sessions = self.open_sessions();
        if self.running.iter().any(|(running, cx)| running.id == check.id && cx.author.has_sent()) {
            self.ledger.convict(check, trouble, &last_sends(&sessions, |author| author == check.id));
        } else {
            let reason = format!("before this check sent anything, {}", trouble.description);
            self.ledger.tally(check.id).record(Err(Stop::untested(reason)));
            self.ledger.record_death(NO_CHECK, trouble, &last_sends(&sessions, str::is_empty));
        }
        (self.progress)(Progress::Finished(check.id));
    }
}

/// The last things that the chosen authors sent, other than the fences that only found the server gone.
pub(super) fn last_sends(sessions: &[Session], is_chosen: impl Fn(&str) -> bool) -> Vec<Evidence> {
    let mut sends = Vec::new();
    for session in sessions {
        let fence = session.fence_method();
        session.read(|transcript| {
            let own = transcript.exchanges.iter().filter(|exchange| is_chosen(exchange.author));
            let telling =
                own.filter(|sent| sent.broken || !(sent.json["method"] == fence || sent.uses(&http::Method::DELETE)));
            sends.extend(telling.cloned());
        });
    }
    sends.sort_by_key(|exchange| exchange.at);
    sends[sends.len().saturating_sub(SHOWN_SENDS)..].iter().map(Evidence::from).collect()
}
