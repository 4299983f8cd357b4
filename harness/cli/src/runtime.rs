//! The async runtime of a command, and the signals that interrupt it.

use tokio_util::sync::CancellationToken;

use crate::exit::{Error, Exit};

/// Runs `work` on this thread. Ctrl-C, SIGTERM and SIGHUP cancel its token, so that it can stop its server first.
pub fn run<T>(work: impl AsyncFnOnce(CancellationToken) -> Result<T, Error>) -> Result<T, Error> {
    let failed = |error| Error { exit: Exit::CannotTest, message: format!("cannot start: {error}") };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(failed)?;
    let outcome = runtime.block_on(async {
        let interrupt = CancellationToken::new();
        cancel_on_signal(&interrupt).map_err(failed)?;
        work(interrupt).await
    });
    // Drops every task, and with them any launched server, without waiting for a blocked read of stdin.
    runtime.shutdown_background();
    outcome
}

#[cfg(unix)]
fn cancel_on_signal(interrupt: &CancellationToken) -> std::io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};

    let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
    for kind in kinds.into_iter().filter(|kind| !mcpgrill_core::signals::was_ignored(kind.as_raw_value())) {
        let (mut signal, interrupt) = (signal(kind)?, interrupt.clone());
        tokio::spawn(async move { signal.recv().await.map(|()| interrupt.cancel()) });
    }
    Ok(())
}

#[cfg(not(unix))]
fn cancel_on_signal(interrupt: &CancellationToken) -> std::io::Result<()> {
    let interrupt = interrupt.clone();
    tokio::spawn(async move { tokio::signal::ctrl_c().await.map(|()| interrupt.cancel()) });
    Ok(())
}
