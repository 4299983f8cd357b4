//! Runs a user's scenarios once each, while the passive checks watch.

mod callers;
mod pass;
mod results;
mod snapshots;

use std::sync::Arc;

use mcpgrill_core::check::{Check, Monitors, Setting};
use mcpgrill_core::report::{CheckResult, Kind, Report, Status};
use mcpgrill_core::session::{NotOpened, SessionOptions};
use mcpgrill_core::supervisor::{Supervisor, reset};
use mcpgrill_core::target::Target;
use mcpgrill_core::{BadInput, CannotTest};
use mcpgrill_protocol::scenario::Scenario;
use mcpgrill_protocol::surface::Surface;
pub use snapshots::Snapshots;
use tokio_util::sync::CancellationToken;

use crate::callers::{Callers, Watch};
use crate::pass::{Halt, Runner};

/// A scenario's remaining rows are left once so many have failed.
const MOST_FAILED_ROWS: usize = 20;

pub struct Plan {
    pub scenarios: Vec<Scenario>,
    pub snapshots: Snapshots,
    pub monitors: Vec<&'static Check>,
    pub interrupt: CancellationToken,
}

#[derive(Debug)]
pub enum NotRun {
    /// A scenario's data does not fit the server's tools.
    Mistake(BadInput),
    Unreachable(CannotTest),
}

/// Runs the plan in the newest revision that the target and its server share. `on_start` is told of each scenario.
pub async fn test(target: &Arc<Target>, plan: &mut Plan, on_start: &dyn Fn(&Scenario)) -> Result<Report, NotRun> {
    let mut report = target.begin_report(Kind::Test);
    let start = async {
        reset(target).await?;
        Supervisor::start(target, &target.revisions).await
    };
    let Some(started) = plan.interrupt.run_until_cancelled(start).await else {
        return Ok(Report { partial: true, ..report });
    };
    let mut supervisor = started.map_err(NotRun::Unreachable)?;
    if let Err(mistake) = plan.scenarios.iter_mut().try_for_each(|scenario| scenario.fit_to(&supervisor.surface)) {
        supervisor.stop().await;
        return Err(NotRun::Mistake(BadInput(target.scrubber.text(&mistake))));
    }
    let (revision, transport) = (supervisor.session.revision(), supervisor.session.transport());
    (report.revisions, report.transport) = (vec![revision], transport);
    report.surface = Some(Surface::clone(&supervisor.surface));

    let setting = Setting { target, revision, transport };
    let mut watch = Watch { monitors: Monitors::new(plan.monitors.iter().copied()), called: Default::default() };
    let mut calls = 0;
    for (index, scenario) in plan.scenarios.iter().enumerate() {
        on_start(scenario);
        let options = callers::options(scenario, revision);
        if index > 0 || options.listens {
            match plan.interrupt.run_until_cancelled(start_afresh(&supervisor, options.clone())).await {
                Some(Ok(fresh)) => supervisor = fresh,
                Some(Err(cause)) => {
                    report
                        .obstacles
                        .push(format!("\"{}\" and the scenarios after it did not run: {cause}", scenario.name));
                    break;
                }
                None => break,
            }
        }
        let callers = Callers::new(&supervisor, options, &mut watch);
        let mut runner = Runner::new(scenario, callers, &mut plan.snapshots, &plan.interrupt);
        let results = run(&mut runner, &supervisor, &setting).await;
        calls += runner.finish().await;
        let untested = results.iter().filter_map(|result| result.reason.as_ref());
        report.obstacles.extend(untested.map(|reason| format!("\"{}\" was not tested: {reason}", scenario.name)));
        report.results.extend(results);
        if plan.interrupt.is_cancelled() {
            break;
        }
    }
    supervisor.stop().await;

    report.partial = plan.interrupt.is_cancelled();
    report.results.extend(results::of_monitors(&watch.monitors, &plan.scenarios, &setting));
    report.called = Some(watch.called);
    report.run.figures.insert("calls".to_owned(), calls.into());
    target.finish_report(&mut report);
    Ok(report)
}

/// So that no scenario depends on those before it, and each fails alone as it does among the others.
async fn start_afresh(used: &Supervisor, options: SessionOptions) -> Result<Supervisor, NotOpened> {
    used.stop().await;
    reset(used.server.target()).await?;
    Supervisor::open(&Arc::new(used.server.restart().await?), options).await
}

/// One result if every row passes, and otherwise one for each that does not.
async fn run(runner: &mut Runner<'_>, supervisor: &Supervisor, setting: &Setting<'_>) -> Vec<CheckResult> {
    let scenario = runner.scenario;
    let result = |row, outcome| results::of_scenario(scenario, row, outcome, setting);
    if let Some(reason) = runner.obstacle().await {
        return Vec::from_iter(result(None, Err(Halt::Untested(reason))));
    }
    let mut results = Vec::new();
    for pass in 0..scenario.passes() {
        let row = scenario.data.as_ref().map(|data| data.rows[pass].0);
        match runner.pass(pass, row).await {
            Ok(()) => continue,
            Err(Halt::Interrupted) => return results,
            halted => results.extend(result(row, halted)),
        }
        let is_untested = results.last().is_some_and(|last| last.status == Status::Untested);
        let is_last = pass + 1 == scenario.passes();
        if is_last || is_untested || results.len() >= MOST_FAILED_ROWS || supervisor.check_health().await.is_err() {
            break;
        }
    }
    if results.is_empty() {
        runner.drop_stale_snapshots();
        results.extend(result(None, Ok(())));
    }
    results
}
