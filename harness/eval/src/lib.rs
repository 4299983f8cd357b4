//! Measures whether a model picks the right tool: it puts each case to the model, and scores the calls.

mod attempt;
mod calling;
mod checks;
mod digest;
mod draft;
mod figures;
mod model;
mod offer;
mod plan;
mod scoring;
mod start;
mod summary;

use std::sync::Arc;

pub use checks::CHECKS;
pub use draft::{Draft, draft};
use futures_util::{StreamExt, stream};
use mcpgrill_core::BadInput;
use mcpgrill_core::check::Setting;
use mcpgrill_core::report::{Kind, Report};
use mcpgrill_core::supervisor::Supervisor;
use mcpgrill_core::target::Target;
use mcpgrill_protocol::surface::Surface;
use mcpgrill_protocol::words::count;
pub use model::{Address, Api, Cache, Model, Settings};
pub use plan::{NotRun, Plan, Progress, Setup, View};

use crate::attempt::{Attempt, Stage, attempt};
use crate::calling::Caller;
use crate::offer::Offer;
use crate::summary::Finished;

/// Runs the plan in the newest revision that the target and its server share.
pub async fn evaluate(target: &Arc<Target>, setup: &Setup<'_>, plan: &Plan) -> Result<Report, NotRun> {
    let mut report = target.begin_report(Kind::Eval);
    let (supervisor, offer) = start::start(target, setup).await?;
    if let Err(BadInput(mistake)) = plan.cases.ensure_listed(&supervisor.surface) {
        supervisor.stop().await;
        return Err(NotRun::Mistake(BadInput(target.scrubber.text(&mistake))));
    }
    let (revision, transport) = (supervisor.session.revision(), supervisor.session.transport());
    (report.revisions, report.transport) = (vec![revision], transport);
    report.surface = Some(Surface::clone(&supervisor.surface));
    let (notice, conversations) = (notice(setup, plan, &supervisor, &offer), plan.cases.all.len() * plan.repeat);
    (setup.on_progress)(Progress::Starting { notice, conversations });

    let prompts = plan.cases.system.iter().chain([&offer.instructions]).map(|text| text.trim());
    let system = &Vec::from_iter(prompts.filter(|text| !text.is_empty())).join("\n\n");
    let (caller, scrubber) = (&Caller::new(supervisor), &target.scrubber);
    let stage = Stage { model: setup.model, offer: &offer, caller, system, max_turns: plan.max_turns, scrubber };
    let attempts = attempt_all(&stage, setup, plan).await;
    caller.stop().await;

    (report.partial, report.called) = (setup.interrupt.is_cancelled(), Some(caller.called.take()));
    let setting = Setting { target, revision, transport };
    Finished { setup, plan, offer: &offer, setting, attempts }.fill_in(&mut report);
    target.finish_report(&mut report);
    Ok(report)
}

/// For each case, the attempts that ended before any interruption.
async fn attempt_all(stage: &Stage<'_>, setup: &Setup<'_>, plan: &Plan) -> Vec<Vec<Attempt>> {
    let cases = &plan.cases.all;
    // Round by round, so that a run which is cut short has seen as many cases as it could.
    let rounds = (0..plan.repeat).flat_map(|sample| (0..cases.len()).map(move |index| (sample, index)));
    let run =
        |(sample, index): (usize, usize)| async move { (index, sample, attempt(stage, &cases[index], sample).await) };
    let running = stream::iter(rounds).map(run).buffer_unordered(setup.jobs).take_until(setup.interrupt.cancelled());
    let mut ended: Vec<_> = running.inspect(|_| (setup.on_progress)(Progress::OneDone)).collect().await;
    ended.sort_by_key(|(_, sample, _)| *sample);
    let mut attempts = Vec::from_iter(cases.iter().map(|_| Vec::new()));
    ended.into_iter().for_each(|(index, _, attempt)| attempts[index].push(attempt));
    attempts
}

fn notice(setup: &Setup, plan: &Plan, supervisor: &Supervisor, offer: &Offer) -> String {
    let listed = offer.functions.iter().filter_map(|function| offer.listed_name(&function.name));
    let allowed = listed.filter(|tool| supervisor.policy.may_pick(tool)).count();
    let times = if plan.repeat > 1 { format!(" {} times", plan.repeat) } else { String::new() };
    let Settings { max_tokens, budget, .. } = setup.model.settings;
    format!(
        "sending {}{times}, the definitions of {} and the results of the {allowed} that may run\n  \
         to {}\n  at most {} a case, {max_tokens} tokens an answer and {budget} in all",
        count(plan.cases.all.len(), "case"),
        count(offer.functions.len(), "tool"),
        setup.model.destination(),
        count(plan.max_turns, "turn"),
    )
}
