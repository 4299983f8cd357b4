//! A check that panics is an `error`, and the run goes on.

use std::sync::Arc;

use mcpgrill_core::check::{CHECK, Check, Cx, Verdict, must};
use mcpgrill_core::report::Status;
use mcpgrill_core::run;
use mcpgrill_core::target::Target;
use mcpgrill_protocol::Revision;
use mcpgrill_runner::Plan;

use crate::support::MCPGRILL;

const RULE: Check = Check { clauses: &[must(Revision::V2024_11_05, "")], ..CHECK };
const CHECKS: &[Check] = &[
    Check { id: "a/running", run: run!(ping, true), ..RULE },
    Check { id: "b/watching", watch: Some(|_, _| panic!("in a monitor")), ..RULE },
    Check { id: "c/sound", run: run!(ping, false), ..RULE },
];

async fn ping(cx: &Cx, panics: bool) -> Verdict {
    let reply = cx.session().noop().await;
    assert!(!panics, "in a check");
    reply.expect_answer()
}

#[tokio::test]
async fn a_panic_ends_only_its_own_check() {
    let mut target = Target::default();
    target.set_command(vec![MCPGRILL.to_owned(), "serve".to_owned()]);
    target.revisions = vec![Revision::NEWEST_HANDSHAKE];
    let report = mcpgrill_runner::check(Arc::new(target), &Plan::new(CHECKS), &|_| {}).await.unwrap();
    let endings: Vec<_> = report.results.iter().map(|result| (result.status, result.reason.as_deref())).collect();
    let errors =
        ["the check panicked: in a check", "the check panicked: in a monitor"].map(|why| (Status::Error, Some(why)));
    assert_eq!(endings, [errors[0], errors[1], (Status::Pass, None)]);
}
