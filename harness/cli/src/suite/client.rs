//! What a check of the user's own has at hand.

use std::sync::Arc;

use libtest_mimic::{Failed, Trial};
use mcpgrill_core::session::Session;
use mcpgrill_core::supervisor::Supervisor;
use mcpgrill_core::target::Target;
use mcpgrill_protocol::text::printable;
use serde_json::{Value, json};

use super::{OwnCheck, Result};
use crate::exit::{Error, Exit};
use crate::runtime;

/// An open session. It adds the ids, headers and `_meta` that the revision asks for.
pub struct Client(Session);

impl Client {
    /// The `result` of a request. A JSON-RPC error, or no answer in time, is an `Err`.
    pub async fn request(&self, method: &str, params: Value) -> Result<Value> {
        let reply = self.0.request(method, params).await;
        if reply.is_result() { Ok(reply.result().clone()) } else { Err(format!("{method} got {reply}").into()) }
    }

    /// The `result` of `tools/call`, also where it has `isError`.
    pub async fn call_tool(&self, name: &str, arguments: Value) -> Result<Value> {
        self.request("tools/call", json!({"name": name, "arguments": arguments})).await
    }
}

pub(super) fn trial(name: String, target: Arc<Target>, check: OwnCheck) -> Trial {
    Trial::test(name, move || {
        let outcome = runtime::run(async |interrupt| {
            interrupt.run_until_cancelled(run(&target, check)).await.ok_or_else(Error::interrupted)
        });
        match outcome {
            Ok(verdict) => verdict.map_err(|cause| Failed::from(printable(&target.scrubber.text(&cause.to_string())))),
            // The server is gone by now, and the tests that are left must not run.
            Err(Error { exit: exit @ Exit::Interrupted, .. }) => std::process::exit(exit as i32),
            Err(error) => Err(error.message.into()),
        }
    })
}

async fn run(target: &Arc<Target>, check: OwnCheck) -> Result {
    let supervisor = Supervisor::start(target, &target.revisions).await?;
    let verdict = check(&Client(supervisor.session.clone())).await;
    supervisor.stop().await;
    verdict
}
