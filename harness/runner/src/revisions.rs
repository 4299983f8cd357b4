//! Which revisions are graded, in which order, and with which checks.

use std::rc::Rc;
use std::sync::Arc;

use mcpgrill_core::CannotTest;
use mcpgrill_core::check::{Check, SharedContext};
use mcpgrill_core::report::{Level, Report};
use mcpgrill_core::server::{Server, not_spoken};
use mcpgrill_core::session::{NotOpened, SessionOptions};
use mcpgrill_core::supervisor::Supervisor;
use mcpgrill_protocol::jsonrpc::{INVALID_PARAMS, METHOD_NOT_FOUND, UNSUPPORTED_VERSION};
use mcpgrill_protocol::listing::Listing;
use mcpgrill_protocol::{Revision, Transport};

use crate::executor::Executor;
use crate::grading::grade;
use crate::quirks::Quirks;
use crate::verdicts::Verdicts;
use crate::{Plan, Progress};

/// The errors with which a server says that it lacks a version, or the handshake altogether.
const VERSION_REFUSALS: [i64; 3] = [UNSUPPORTED_VERSION, METHOD_NOT_FOUND, INVALID_PARAMS];

/// `server` is replaced whenever it is restarted.
pub(crate) async fn grade_each(
    server: &mut Arc<Server>,
    plan: &Plan,
    progress: &dyn Fn(Progress),
    report: &mut Report,
) -> Result<(), CannotTest> {
    let asked = server.target().revisions.clone();
    let mut quirks = Quirks { jobs: plan.jobs.max(1), ..Quirks::default() };
    let (mut memo, mut refusals) = (Rc::default(), Vec::new());
    let mut unlisted_tools = None;
    for revision in grading_order(&asked, server.transport()) {
        if revision.is_stateless() && asked.is_empty() && is_too_old_to_ask(server, &refusals) {
            continue;
        }
        if plan.newest_only && !revision.is_stateless() && !report.revisions.is_empty() {
            continue;
        }
        let supervisor = match plan.interrupt.run_until_cancelled(open(server, revision)).await {
            None => return Ok(()),
            Some(Ok(supervisor)) => supervisor,
            Some(Err(NotOpened::Unreachable(cause))) if report.revisions.is_empty() => return Err(cause),
            Some(Err(refusal)) => {
                refusals.push((revision, refusal));
                continue;
            }
        };
        let first_of_its_kind = report.revisions.iter().all(|done| done.is_stateless() != revision.is_stateless());
        let verdicts = Verdicts::new(plan, revision, checks_for(plan, revision, server.transport(), first_of_its_kind));
        supervisor.surface.overlong.iter().for_each(|listing| server.budget.unread.note(&listing.cut_short()));
        quirks.exercise.note_surface(&supervisor.surface);
        let unlisted = supervisor.surface.failed.iter().find(|(listing, _)| *listing == Listing::TOOLS);
        unlisted_tools = unlisted_tools.or(unlisted.map(|(_, failure)| failure.clone()));
        let shared = SharedContext::new(supervisor, quirks.fatal_tools.clone(), memo);
        let executor =
            Executor { plan, progress, quirks: &mut quirks, verdicts, shared, running: vec![], outlived: vec![] };
        let shared = grade(executor, report).await;
        (*server, memo) = (Arc::clone(&shared.supervisor.server), Rc::clone(&shared.run_memo));
        if !report.obstacles.is_empty() {
            return Ok(());
        }
    }
    if report.revisions.is_empty() {
        return Err(not_spoken(&refusals));
    }
    report.obstacles.extend(quirks.exercise.obstacles(server.target(), plan.is_whole()));
    if let Some(failure) =
        unlisted_tools.filter(|_| plan.is_whole() && report.failures().all(|it| !is_of_lists(&it.id)))
    {
        report.obstacles.push(format!("no tool was tested, since tools/list got {failure}"));
    }
    let (unasked, refusals): (Vec<_>, Vec<_>) =
        refusals.into_iter().partition(|(revision, it)| is_mishap(*revision, it));
    if let Some((_, cause)) = unasked.first() {
        let revisions: Vec<_> = unasked.iter().map(|(revision, _)| revision.as_str()).collect();
        report.obstacles.push(format!("{} could not be tried: {cause}", revisions.join(", ")));
    }
    if !refusals.is_empty() && !asked.is_empty() {
        report.obstacles.push(not_spoken(&refusals).0);
    }
    Ok(())
}

/// Some HTTP servers make only one handshake in their life, so a launched one that refuses gets a second life.
async fn open(server: &mut Arc<Server>, revision: Revision) -> Result<Supervisor, NotOpened> {
    let options = SessionOptions::new(revision).listening();
    let may_be_spent = server.process().is_some() && !revision.is_stateless();
    match Supervisor::open(server, options.clone()).await {
        Err(NotOpened::Refused(reply))
            if may_be_spent && reply.error_code().is_none_or(|code| !VERSION_REFUSALS.contains(&code)) =>
        {
            *server = Arc::new(server.restart().await?);
            Supervisor::open(server, options).await
        }
        outcome => outcome,
    }
}

/// Whether a refusal says nothing of which revisions are spoken. Old servers ignore `server/discover`, or die of it.
fn is_mishap(revision: Revision, refusal: &NotOpened) -> bool {
    match refusal {
        NotOpened::Refused(reply) if reply.is_throttled() => true,
        _ if revision.is_stateless() => false,
        NotOpened::Unreachable(_) => true,
        NotOpened::Refused(reply) => reply.is_silent() || matches!(reply.status(), Some(401..=403 | 502..=504)),
        NotOpened::Offered(_) => false,
    }
}

/// Whether a failure of this check says already that the list of tools is broken.
fn is_of_lists(id: &str) -> bool {
    id == "tools/list-served" || id.starts_with("pagination/")
}

/// `server/discover` breaks some old servers for good, which matters where mcpgrill did not launch them.
fn is_too_old_to_ask(server: &Server, refusals: &[(Revision, NotOpened)]) -> bool {
    let is_old = |refusal: &_| matches!(refusal, (Revision::NEWEST_HANDSHAKE, NotOpened::Offered(_)));
    !server.target().is_expendable() && refusals.iter().any(is_old)
}

/// Handshake revisions go newest first. The stateless one goes last, since asking for it breaks some old servers.
fn grading_order(asked: &[Revision], transport: Transport) -> Vec<Revision> {
    let is_possible = |revision: &Revision| !(revision.is_stateless() && transport == Transport::Sse);
    let is_wanted = |revision: &Revision| asked.contains(revision) || (asked.is_empty() && is_possible(revision));
    let mut order: Vec<_> = Revision::ALL.into_iter().rev().filter(is_wanted).collect();
    order.sort_by_key(|revision| revision.is_stateless());
    order
}

/// Checks that are not the specification's run once for each kind of revision.
fn checks_for(plan: &Plan, revision: Revision, transport: Transport, first_of_its_kind: bool) -> Vec<&'static Check> {
    let is_due = |check: &&'static Check| {
        check.rule(revision, transport).is_some_and(|rule| {
            let is_specified = rule.stated == Level::Must || (rule.stated == Level::Should && rule.link.is_some());
            first_of_its_kind || check.run.is_none() || is_specified
        })
    };
    plan.catalogue.iter().copied().filter(is_due).collect()
}
