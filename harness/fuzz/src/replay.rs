//! Sending a saved finding again.

use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mcpgrill_core::CannotTest;
use mcpgrill_core::check::{Check, Setting, Stop};
use mcpgrill_core::report::{Kind, Report};
use mcpgrill_core::scrub::REDACTED;
use mcpgrill_core::target::Target;
use mcpgrill_protocol::surface::Tool;

use crate::case::saved::Saved;
use crate::case::step::{Mutation, Step};
use crate::execute::run::Halt;
use crate::execute::{Executor, State};
use crate::oracle::checks::CHECKS;
use crate::oracle::{Oracle, Signature};
use crate::plan::Watchers;
use crate::triage::findings::Finding;
use crate::triage::investigation::{Investigator, Trial};

/// The least and the most tries. A race that is lost once in ten goes unseen in 30 tries with a chance of 4%, and one
/// that is lost once in fifty in 300 with a chance of 0.2%.
const RACY_TRIES: (u32, u32) = (30, 300);
/// A server may race with its own work too.
const PLAIN_TRIES: (u32, u32) = (1, 50);
/// How long the tries go on between the least and the most.
const PATIENCE: Duration = Duration::from_secs(5);
const TRIES_IN_A_LIFE: u32 = 50;

/// Sends `saved` to a fresh server, in its own revision unless the target names others.
pub async fn replay(target: Arc<Target>, saved: &Saved, watchers: &Watchers) -> Result<Report, CannotTest> {
    let is_allowed = target.revisions.is_empty() || target.revisions.contains(&saved.revision);
    let revisions = if is_allowed { std::slice::from_ref(&saved.revision) } else { &target.revisions };
    let mut report = target.begin_report(Kind::Fuzz);
    let (mut executor, _) = Executor::open(&target, revisions).await?;
    let oracle = Oracle::new(&executor.supervisor, watchers);
    let setting = Setting {
        target: &target,
        revision: executor.supervisor.session.revision(),
        transport: executor.supervisor.session.transport(),
    };
    let outcome = Investigator { executor: &mut executor, oracle: &oracle }.replay(saved, None).await;
    executor.close().await;

    let replayed = outcome?.map_err(|obstacle| CannotTest(format!("{}: {obstacle}", saved.path.display())))?;
    let verdict = replayed.doubt(saved).map_or(Ok(()), |doubt| Err(Stop::untested(doubt)));
    report.run.figures.insert("tries".to_owned(), replayed.tries.into());
    report.results.extend(match replayed.trial {
        Trial::Failed(reproduction) => Finding::replayed(*reproduction, saved).result(&setting),
        _ => setting.result(replayed.check, saved.subject.as_deref(), &verdict),
    });
    (report.transport, report.revisions) = (setting.transport, vec![setting.revision]);
    target.finish_report(&mut report);
    Ok(report)
}

/// How the steps of a saved finding fared.
pub(crate) struct Replayed {
    check: &'static Check,
    /// The last of the tries.
    pub trial: Trial,
    pub tries: u32,
}

impl Replayed {
    /// Why a finding that did not recur cannot be called gone.
    pub fn doubt(&self, saved: &Saved) -> Option<String> {
        match &self.trial {
            Trial::Halted(Halt::Flooded(limit)) => Some(limit.clone()),
            Trial::Halted(Halt::Slow) => Some("a call that asks for time was not answered; raise --timeout".to_owned()),
            Trial::Halted(Halt::Fatal) => Some("the server stopped serving in another way".to_owned()),
            Trial::Throttled => Some("the server's rate limit turned a step away".to_owned()),
            _ if saved.holds_a_stand_in() => {
                Some(format!("its steps hold {REDACTED} in place of a value; write the value there, or fuzz again"))
            }
            _ => None,
        }
    }
}

impl Investigator<'_> {
    /// Tries until it fails, has passed often enough to be gone, or `until`. The inner error says why it is not sent.
    pub(crate) async fn replay(
        &mut self,
        saved: &Saved,
        until: Option<Instant>,
    ) -> Result<Result<Replayed, String>, CannotTest> {
        let check = match self.permit(saved) {
            Ok(check) => check,
            Err(obstacle) => return Ok(Err(obstacle)),
        };
        let reads = |step: &Rc<Step>| {
            step.tool().is_none_or(|name| self.oracle.surface.tool(name).is_some_and(Tool::is_read_only))
        };
        let only_reads = saved.earlier_writes.is_empty() && saved.steps.iter().all(reads);
        let (least, most) = match saved.steps.iter().any(|step| depends_on_timing(step)) {
            true => RACY_TRIES,
            false if only_reads => PLAIN_TRIES,
            false => (1, 1),
        };
        let (started, mut tries) = (Instant::now(), 0);
        loop {
            // What a try wrote could make the next one pass or fail, and some races need a server that has just started.
            let state = if only_reads && tries % TRIES_IN_A_LIFE != 0 { State::Used } else { State::Fresh };
            let trial = self.try_once(saved, check, state).await?;
            tries += 1;
            let is_enough = tries >= most || (tries >= least && started.elapsed() >= PATIENCE);
            if !matches!(trial, Trial::Passed) || is_enough || until.is_some_and(|until| Instant::now() >= until) {
                // A limit that the repeats ran into takes nothing from the tries that passed.
                let trial = if matches!(trial, Trial::Throttled) && tries > least { Trial::Passed } else { trial };
                return Ok(Ok(Replayed { check, trial, tries }));
            }
        }
    }

    async fn try_once(&mut self, saved: &Saved, check: &Check, state: State) -> Result<Trial, CannotTest> {
        // A fix that turns a crash into an internal error is no fix yet.
        let is_it = |seen: &Signature| seen.check.id == check.id || CHECKS.iter().any(|own| own.id == seen.check.id);
        let timeout = self.oracle.target.limits.timeout;
        let mut trial = self.trial(&saved.steps, state, timeout, &is_it).await?;
        if matches!(trial, Trial::Passed) && !saved.earlier_writes.is_empty() {
            let is_it = |seen: &Signature| seen.check.id == check.id || seen.is_fatal();
            let all = [&saved.earlier_writes[..], &saved.steps].concat();
            trial = self.trial(&all, State::Fresh, timeout, &is_it).await?;
        }
        Ok(trial)
    }

    /// A file may come from anywhere, so it is held to the same rules as generated input.
    fn permit(&self, saved: &Saved) -> Result<&'static Check, String> {
        for step in saved.earlier_writes.iter().chain(&saved.steps) {
            if let Some(tool) = self.oracle.forbidden_tool(&step.call(&self.executor.supervisor.session, "").to_json())
            {
                return Err(match self.oracle.surface.tool(tool) {
                    Some(_) => format!("it calls {tool}, which may not be called; pass --sandbox or --allow-tool"),
                    None => format!("it calls {tool}, which the server does not list"),
                });
            }
        }
        let check = self.oracle.check_called(&saved.check).ok_or(format!("there is no check `{}`", saved.check))?;
        let is_fatal = Signature { check, subject: None, cause: String::new() }.is_fatal();
        let is_disorderly = saved.earlier_writes.iter().chain(&saved.steps).any(|step| step.mutation.is_some());
        if (is_fatal || is_disorderly) && !self.oracle.target.is_expendable() {
            return Err("it might kill the server; let mcpgrill launch it, or pass --allow-destructive".to_owned());
        }
        Ok(check)
    }
}

fn depends_on_timing(step: &Step) -> bool {
    step.overlaps
        || matches!(step.mutation, Some(Mutation::Repeated | Mutation::Cancelled { .. } | Mutation::Split { .. }))
}
