//! Sending a saved finding again.

use std::sync::Arc;

use mcpgrill_core::CannotTest;
use mcpgrill_core::check::{Check, Setting, Stop};
use mcpgrill_core::report::{Kind, Report};
use mcpgrill_core::target::Target;

use crate::case::saved::Saved;
use crate::execute::run::Halt;
use crate::execute::{Executor, State};
use crate::oracle::checks::CHECKS;
use crate::oracle::{Oracle, Signature};
use crate::plan::Watchers;
use crate::triage::findings::Finding;
use crate::triage::investigation::{Investigator, Trial};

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
    let outcome = Investigator { executor: &mut executor, oracle: &oracle }.replay(saved).await;
    executor.close().await;

    let (check, trial) = outcome?.map_err(|obstacle| CannotTest(format!("{}: {obstacle}", saved.path.display())))?;
    let untested = |why: &str| setting.result(check, saved.subject.as_deref(), &Err(Stop::untested(why)));
    report.results.extend(match trial {
        Trial::Failed(reproduction) => Finding::replayed(*reproduction, saved).result(&setting),
        Trial::Passed | Trial::Halted(Halt::Dismissed) => setting.result(check, saved.subject.as_deref(), &Ok(())),
        Trial::Halted(Halt::Flooded(limit)) => untested(&limit),
        Trial::Halted(_) => untested("a call that asks for time was not answered; raise --timeout"),
    });
    (report.transport, report.revisions) = (setting.transport, vec![setting.revision]);
    target.finish_report(&mut report);
    Ok(report)
}

impl Investigator<'_> {
    /// The saved check, and how its steps fare. The inner error says why they are not sent.
    pub(crate) async fn replay(
        &mut self,
        saved: &Saved,
    ) -> Result<Result<(&'static Check, Trial), String>, CannotTest> {
        let check = match self.permit(saved) {
            Ok(check) => check,
            Err(obstacle) => return Ok(Err(obstacle)),
        };
        // A fix that turns a crash into an internal error is no fix yet.
        let is_it = |seen: &Signature| seen.check.id == check.id || CHECKS.iter().any(|own| own.id == seen.check.id);
        let timeout = self.oracle.target.limits.timeout;
        let mut trial = self.trial(&saved.steps, State::Fresh, timeout, &is_it).await?;
        if matches!(trial, Trial::Passed) && !saved.earlier_writes.is_empty() {
            let is_it = |seen: &Signature| seen.check.id == check.id || seen.is_fatal();
            let all = [&saved.earlier_writes[..], &saved.steps].concat();
            trial = self.trial(&all, State::Fresh, timeout, &is_it).await?;
        }
        Ok(Ok((check, trial)))
    }

    /// A file may come from anywhere, so it is held to the same rules as generated input.
    fn permit(&self, saved: &Saved) -> Result<&'static Check, String> {
        for step in saved.earlier_writes.iter().chain(&saved.steps) {
            if let Some(tool) = self.oracle.forbidden_tool(&step.call(&self.executor.supervisor.session, "").to_json())
            {
                return Err(match self.oracle.surface.tool(tool) {
                    Some(_) => format!("it calls {tool}, which may not be called; allow it with --allow-tool"),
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
