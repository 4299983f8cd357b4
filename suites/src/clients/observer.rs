//! Noting what a client would meet: the tools, the wait for the first answer, sign-in, and ordinary results.

use std::sync::Arc;
use std::time::Duration;

use mcpgrill_clients::Observed;
use mcpgrill_clients::observed::Call;
use mcpgrill_core::server::Server;
use mcpgrill_protocol::surface::{Surface, Tool};

use crate::calls::sampled;
use crate::prelude::*;
use crate::production::{is_loopback, sign_in};

/// It leaves what it sees in the target, and has no result of its own.
pub const OBSERVER: Check = Check { id: "clients/observer", run: run!(observe), ..super::CLIENT };

/// What a client knows before it signs in or calls. Some ask for tools although none are declared.
pub async fn first_look(server: &Server, session: &Session) -> Observed {
    let mut surface = session.read(|transcript| Arc::clone(&transcript.surface));
    if !surface.declares("tools") {
        let listed = session.request(Listing::TOOLS.method, json!({})).broken().await;
        let tools = listed.result()["tools"].as_array().into_iter().flatten().cloned().map(Tool).collect();
        surface = Arc::new(Surface { tools, ..Surface::clone(&surface) });
    }
    let mut observed = Observed::new(server.target().name.as_deref(), surface, session.transport());
    if let Some(url) = server.endpoint().map(|endpoint| endpoint.url()) {
        (observed.path, observed.is_on_loopback) = (url.path().to_owned(), is_loopback(url));
    }
    observed.start = session.greeting().as_ref().and_then(took);
    observed
}

/// The first revision to be graded has a handshake, as clients do. A later one only gives the start a second chance.
async fn observe(cx: &Cx) -> Verdict {
    let (mut observed, kept) = (first_look(cx.server(), cx.session()).await, &cx.target().observed);
    let is_complete = kept.lock().as_mut().is_some_and(|earlier| {
        earlier.start = earlier.start.into_iter().chain(observed.start).min();
        observed.start = earlier.start;
        earlier.is_complete
    });
    if is_complete {
        return Ok(());
    }
    // A call may end the server, and this check with it.
    *kept.lock() = Some(observed.clone());
    observed.sign_in = sign_in::offered(cx).await;
    for sample in sampled(cx).await.iter().filter(|sample| sample.reply.is_success()) {
        let call = Call::new(took(&sample.reply).unwrap_or_default(), sample.reply.result());
        observed.calls.entry(sample.call.tool.clone().unwrap_or_default()).or_default().push(call);
    }
    *kept.lock() = Some(Observed { is_complete: true, ..observed });
    Ok(())
}

fn took(reply: &Reply) -> Option<Duration> {
    Some(reply.message.as_ref()?.frame.at.saturating_duration_since(reply.exchange.at))
}
