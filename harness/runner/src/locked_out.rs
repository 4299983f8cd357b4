//! What can be graded of a server that asks for a token, when there is none.

use std::rc::Rc;
use std::sync::Arc;

use mcpgrill_core::CannotTest;
use mcpgrill_core::check::{Check, Cx, Setting, SharedContext};
use mcpgrill_core::report::{CheckResult, Report};
use mcpgrill_core::server::Server;
use mcpgrill_core::session::{Author, SessionOptions};
use mcpgrill_core::supervisor::Supervisor;
use mcpgrill_protocol::Revision;

use crate::Plan;

/// Where nothing can be, as with an API key, the `obstacle` is the error.
pub(crate) async fn grade(
    server: &Arc<Server>,
    plan: &Plan,
    obstacle: CannotTest,
    report: &mut Report,
) -> Result<(), CannotTest> {
    let (target, transport) = (server.target(), server.transport());
    let revisions =
        if target.revisions.is_empty() { vec![Revision::NEWEST_HANDSHAKE] } else { target.revisions.clone() };
    for revision in revisions {
        let supervisor =
            Supervisor::unopened(server, SessionOptions::new(revision)).await.map_err(|_| obstacle.clone())?;
        let (shared, setting) =
            (SharedContext::new(supervisor, Vec::new(), Rc::default()), Setting { target, revision, transport });
        let is_due = |check: &&Check| plan.selects(check) && check.needs_no_token && check.applies(revision, transport);
        for (position, check) in plan.catalogue.iter().copied().filter(is_due).enumerate() {
            let (Some(run), cx) = (check.run, Cx::new(&shared, Author::check(check.id, position))) else { continue };
            let Some(verdict) = plan.interrupt.run_until_cancelled(run(&cx)).await else { return Ok(()) };
            report.results.extend(setting.result(check, None, &verdict));
        }
        report.revisions.push(revision);
    }
    if !report.results.iter().any(CheckResult::is_tested) {
        return Err(obstacle);
    }
    report.locked_out = true;
    report.obstacles.push(obstacle.0);
    Ok(())
}
