//! Sending a saved finding again.

use std::sync::Arc;

use mcpgrill_core::CannotTest;
use mcpgrill_core::check::{Check, Stop};
use mcpgrill_core::report::{Kind, Report, Setting};
use mcpgrill_core::target::Target;

use crate::findings::Finding;
use crate::investigation::{Investigator, Trial};
use crate::judge::{Ailment, Judge};
use crate::play::Halt;
use crate::rig::{Rig, State};
use crate::{CHECKS, Saved, Watchers};

/// Sends `saved` to a fresh server, in its own revision unless the target names others.
pub async fn replay(target: Arc<Target>, saved: &Saved, watchers: &Watchers) -> Result<Report, CannotTest> {
    let is_allowed = target.revisions.is_empty() || target.revisions.contains(&saved.revision);
    let revisions = if is_allowed { std::slice::from_ref(&saved.revision) } else { &target.revisions };
    let mut report = Report::begin(Kind::Fuzz, &target, mcpgrill_core::Transport::Stdio);
    let (mut rig, _) = Rig::open(&target, revisions).await?;
    let judge = Judge::new(&target, &rig.surface, watchers);
    let setting = Setting { target: &target, revision: rig.session.revision(), transport: rig.session.transport() };
    let outcome = Investigator { rig: &mut rig, judge: &judge }.replay(saved).await;
    rig.close().await;

    let (check, trial) = outcome?.map_err(|obstacle| CannotTest(format!("{}: {obstacle}", saved.path.display())))?;
    let untested = |why: &str| setting.result(check, saved.subject.as_deref(), &Err(Stop::untested(why)));
    report.results.extend(match trial {
        Trial::Failed(sighting) => Finding::replayed(*sighting, saved).result(&setting),
        Trial::Passed | Trial::Halted(Halt::Dismissed) => setting.result(check, saved.subject.as_deref(), &Ok(())),
        Trial::Halted(Halt::Flooded(limit)) => untested(&limit),
        Trial::Halted(_) => untested("a call that asks for time was not answered; raise --timeout"),
    });
    (report.transport, report.revisions) = (setting.transport, vec![setting.revision]);
    report.finish(&target);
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
        let is_it = |seen: &Ailment| seen.check.id == check.id || CHECKS.iter().any(|own| own.id == seen.check.id);
        let timeout = self.judge.target.limits.timeout;
        let mut trial = self.trial(&saved.steps, State::Fresh, timeout, &is_it).await?;
        if matches!(trial, Trial::Passed) && !saved.earlier_writes.is_empty() {
            let is_it = |seen: &Ailment| seen.check.id == check.id || seen.is_fatal();
            let all = [&saved.earlier_writes[..], &saved.steps].concat();
            trial = self.trial(&all, State::Fresh, timeout, &is_it).await?;
        }
        Ok(Ok((check, trial)))
    }

    /// A file may come from anywhere, so it is held to the same rules as generated input.
    fn permit(&self, saved: &Saved) -> Result<&'static Check, String> {
        for step in saved.earlier_writes.iter().chain(&saved.steps) {
            if let Some(tool) = self.judge.forbidden_tool(&step.call(&self.rig.session, "").to_json()) {
                return Err(match self.judge.surface.tool(tool) {
                    Some(_) => format!("it calls {tool}, which may not be called; allow it with --allow-tool"),
                    None => format!("it calls {tool}, which the server does not list"),
                });
            }
        }
        let check = self.judge.check_called(&saved.check).ok_or(format!("there is no check `{}`", saved.check))?;
        let is_fatal = Ailment { check, subject: None, cause: String::new() }.is_fatal();
        let is_disorderly = saved.earlier_writes.iter().chain(&saved.steps).any(|step| step.twist.is_some());
        if (is_fatal || is_disorderly) && !self.judge.target.is_expendable() {
            return Err("it might kill the server; let mcpgrill launch it, or pass --allow-destructive".to_owned());
        }
        Ok(check)
    }
}
