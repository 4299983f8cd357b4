//! Grading one revision, from a first look at the server to its results.

use std::rc::Rc;
use std::sync::Arc;

use mcpgrill_core::CannotTest;
use mcpgrill_core::check::{SharedContext, Survives};
use mcpgrill_core::report::Report;
use mcpgrill_core::supervisor::{Outage, Supervisor};

use crate::Progress;
use crate::blame::find_culprits;
use crate::executor::{Abort, Executor};
use crate::schedule::groups;

/// Adds the revision's results to `report`, and returns the closed context, whose server may be a new one.
pub(crate) async fn grade(mut executor: Executor<'_>, report: &mut Report) -> Rc<SharedContext> {
    let outcome = executor.plan.interrupt.run_until_cancelled(run_within_limits(&mut executor)).await;
    let not_run = match &outcome {
        None => "the run was interrupted",
        Some(Err(Abort::GaveUp(reason))) => reason,
        Some(_) => "the server was gone before this check could run",
    };
    executor.close().await;
    executor.verdicts.write_into(report, &executor.shared.supervisor, not_run);
    if let Some(Err(Abort::GaveUp(reason) | Abort::ServerGone(CannotTest(reason)))) = outcome {
        report.obstacles.push(reason);
    }
    executor.shared
}

async fn run_within_limits(executor: &mut Executor<'_>) -> Result<(), Abort> {
    let budget = Arc::clone(&executor.supervisor().server.budget);
    tokio::select! {
    biased;
    () = budget.unread.overflows_again() => {}
    outcome = run_all(executor) => return outcome,
    }
    Err(executor.give_up("the server went over a limit on size for the second time"))
}

async fn run_all(executor: &mut Executor<'_>) -> Result<(), Abort> {
    let active: Vec<_> = executor.verdicts.checks.iter().copied().filter(|check| executor.plan.runs(check)).collect();
    let (hanging, active): (Vec<_>, Vec<_>) =
        active.into_iter().partition(|check| executor.quirks.hanging_checks.contains(&check.id));
    hanging.into_iter().for_each(|check| executor.verdicts.note_unrepeated(check));
    (executor.progress)(Progress::Revision {
        revision: executor.supervisor().session.revision(),
        checks: active.len(),
    });
    // These two find out what would otherwise be blamed on one check after another.
    ensure_healthy(executor).await?;
    try_a_second_client(executor).await?;
    executor.verdicts.note_uncalled(&executor.quirks.fatal_tools);
    for mut group in groups(&active) {
        while !group.is_empty() {
            if let Err(outage) = executor.run(&mut group, false).await {
                find_culprits(executor, outage, &mut group).await?;
            }
        }
    }
    executor.verdicts.record_survival();
    Ok(())
}

/// Makes sure that the server lived through being listed, and that it answers the no-op.
async fn ensure_healthy(executor: &mut Executor<'_>) -> Result<(), CannotTest> {
    executor.limit_clients();
    let Err(outage) = executor.supervisor().check_health().await else { return Ok(()) };
    let (evidence, noop) = (executor.last_sends(str::is_empty), executor.supervisor().session.noop_method());
    executor.restart_by(Supervisor::restart_until_healthy).await?;
    if executor.supervisor().session.noop_method() == noop {
        executor.verdicts.record_outage("listing", outage, &evidence);
    }
    Ok(())
}

/// Lets a second HTTP client come and go, once in a run.
async fn try_a_second_client(executor: &mut Executor<'_>) -> Result<(), CannotTest> {
    let supervisor = executor.supervisor();
    if executor.quirks.serves_two_clients.is_some() || supervisor.server.endpoint().is_none() {
        return Ok(());
    }
    let outcome = async {
        supervisor.check_health_for_all().await?;
        supervisor.check_health().await
    }
    .await;
    executor.quirks.serves_two_clients = Some(outcome.is_ok());
    let Err(outage) = outcome else { return Ok(()) };
    let outage =
        Outage { description: format!("when a second client came and went, {}", outage.description), ..outage };
    match executor.verdicts.checks.iter().copied().find(|check| check.survives == Survives::SecondClient) {
        Some(check) => executor.verdicts.blame(check, outage, &[]),
        None => executor.verdicts.record_outage("a second client", outage, &[]),
    }
    executor.restart().await
}
