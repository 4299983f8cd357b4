//! Finding the tool or check that killed or hung the server, so that the blame falls on it and on no other.

use mcpgrill_core::check::{Check, Evidence};
use mcpgrill_core::config::Probe;
use mcpgrill_core::session::Pending;
use mcpgrill_core::supervisor::{Outage, OutageKind, Supervisor};
use mcpgrill_core::transcript::Transcript;

use crate::executor::{Abort, Executor};
use crate::schedule::Group;
use crate::tool_calls::stalled_on_a_plain_call;
use crate::verdicts::call_to;

/// How many settled checks are run again in search of a death that came late.
const LATE_SUSPECTS: usize = 8;
/// Each hang costs a time-out, and one that any tool call brings would come with most checks.
const MOST_HANGS_ON_A_CALL: usize = 2;
/// Each costs a restart, and a server may have thousands.
const MOST_FATAL_TOOLS: usize = 8;
/// The subject of a death that no one check repeats.
const NO_ONE_CHECK: &str = "several checks";

/// Settles every running check, or returns it to `group`, and leaves a server that serves.
pub(crate) async fn find_culprits(executor: &mut Executor<'_>, outage: Outage, group: &mut Group) -> Result<(), Abort> {
    let (suspects, calls) = (executor.suspects(), executor.suspect_calls(&outage));
    note_hang(executor, &outage);
    // A hang is not tried twice where one check is running, since each try costs a time-out.
    let may_be_late = outage.is_death_or_refusal() && executor.supervisor().server.target().is_launched();
    let earlier: Vec<_> = executor.outlived.iter().rev().take(LATE_SUSPECTS).copied().filter(|_| may_be_late).collect();
    if let ([culprit], [], []) = (&suspects[..], &earlier[..], &calls[..]) {
        return blame_and_restart(executor, culprit, outage).await;
    }
    let evidence = executor.last_sends(|author| suspects.iter().any(|suspect| suspect.id == author));
    let outcome = match executor.restart().await {
        Ok(()) if blame_a_tool(executor, calls).await? => {
            group.put_back(suspects);
            return Ok(());
        }
        Ok(()) => try_each(executor, &suspects, &earlier).await,
        Err(cause) => Err(cause.into()),
    };
    match outcome {
        Ok(true) => {}
        // A server that works through its requests one by one may only have been kept too busy.
        Ok(false) if !outage.is_death_or_refusal() => executor.quirks.jobs = 1,
        _ => executor.verdicts.record_outage(NO_ONE_CHECK, outage, &evidence),
    }
    outcome.map(drop)
}

/// Whether any check brings an outage by itself. All `suspects` run, since they have no verdict yet.
async fn try_each(
    executor: &mut Executor<'_>,
    suspects: &[&'static Check],
    earlier: &[&'static Check],
) -> Result<bool, Abort> {
    let mut is_explained = false;
    for suspect in suspects {
        is_explained |= causes_an_outage(executor, suspect).await?;
    }
    for suspect in earlier {
        is_explained = is_explained || causes_an_outage(executor, suspect).await?;
    }
    Ok(is_explained)
}

async fn causes_an_outage(executor: &mut Executor<'_>, check: &'static Check) -> Result<bool, Abort> {
    let Err(outage) = executor.run(&mut Group::of_one(check), true).await else { return Ok(false) };
    blame_and_restart(executor, check, outage).await.map(|()| true)
}

async fn blame_and_restart(executor: &mut Executor<'_>, check: &'static Check, outage: Outage) -> Result<(), Abort> {
    let is_on_a_call = outage.kind == OutageKind::Hung && executor.supervisor().session.read(stalled_on_a_plain_call);
    note_hang(executor, &outage);
    executor.quirks.hanging_checks.extend((outage.kind == OutageKind::Hung).then_some(check.id));
    executor.blame(check, outage);
    if is_on_a_call {
        count_hang_on_a_call(executor)?;
    }
    Ok(executor.restart().await?)
}

/// Makes each call by itself, and says whether the server was lost to one. That tool is then called no more.
async fn blame_a_tool(executor: &mut Executor<'_>, calls: Vec<Probe>) -> Result<bool, Abort> {
    for call in calls {
        let sent = executor.supervisor().session.call_tool(&call).send();
        let Err(outage) = outlives(executor.supervisor(), &sent).await else { continue };
        note_hang(executor, &outage);
        let (tool, kind) = (call.tool.unwrap_or_default(), outage.kind);
        executor.verdicts.record_outage(&call_to(&tool), outage, &[Evidence::from(&sent.exchange)]);
        executor.quirks.fatal_tools.push(tool);
        if kind == OutageKind::Hung {
            count_hang_on_a_call(executor)?;
        }
        if executor.quirks.fatal_tools.len() >= MOST_FATAL_TOOLS {
            return Err(executor.give_up(&format!("calls to {MOST_FATAL_TOOLS} tools had each stopped the server")));
        }
        executor.restart().await?;
        return Ok(true);
    }
    Ok(false)
}

/// Once a hang has been proven, repeating it need not cost another time-out.
fn note_hang(executor: &Executor, outage: &Outage) {
    let Supervisor { server, session, .. } = executor.supervisor();
    if outage.kind == OutageKind::Hung {
        server.budget.stalls.note_hung_server(session.read(Transcript::oldest_open).as_deref());
    }
}

fn count_hang_on_a_call(executor: &mut Executor) -> Result<(), Abort> {
    executor.quirks.hangs_on_a_call += 1;
    if executor.quirks.hangs_on_a_call < MOST_HANGS_ON_A_CALL {
        return Ok(());
    }
    let ways_out = "--timeout gives it longer, and tools.deny leaves a tool out";
    Err(executor.give_up(&format!("a plain tool call hung the server for the second time ({ways_out})")))
}

async fn outlives(supervisor: &Supervisor, call: &Pending) -> Result<(), Outage> {
    let afterwards = async {
        call.reply().await;
        tokio::time::sleep(supervisor.server.target().limits.grace).await;
        supervisor.check_health().await
    };
    tokio::select! {
    health = afterwards => health,
    outage = supervisor.heartbeat() => Err(outage),
    }
}
