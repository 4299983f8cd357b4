//! The stdio transport: one message on each line.

use std::io;
use std::sync::Arc;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::sync::mpsc::UnboundedReceiver;

use super::LARGEST_MESSAGE;
use crate::peer::{Outbox, Peer};
use crate::protocol::{self, Origin};
use crate::server::Server;

const WRITTEN_AT_ONCE: usize = 64;

#[derive(Debug, Default)]
pub struct Settings {}

impl Server {
    /// Serves one client on stdin and stdout, until stdin ends.
    pub async fn serve_stdio(self: Arc<Self>) -> io::Result<()> {
        let (outbox, outgoing) = Outbox::new();
        let peer = Peer::with_outbox(outbox.clone());
        let origin = Origin { server: Arc::clone(&self), peer, caller: Arc::default(), outbox };
        tokio::try_join!(read_lines(origin), self.write_lines(outgoing)).map(drop)
    }

    /// Ends once nothing is left that could send.
    async fn write_lines(&self, mut outgoing: UnboundedReceiver<Value>) -> io::Result<()> {
        let (mut stdout, mut messages) = (tokio::io::stdout(), Vec::new());
        while outgoing.recv_many(&mut messages, WRITTEN_AT_ONCE).await > 0 {
            let mut lines = Vec::new();
            for line in messages.drain(..).filter_map(|message| self.layer.output(message)) {
                lines.extend(line);
                lines.push(b'\n');
            }
            stdout.write_all(&lines).await?;
            stdout.flush().await?;
        }
        Ok(())
    }
}

async fn read_lines(origin: Origin) -> io::Result<()> {
    let mut stdin = BufReader::new(tokio::io::stdin());
    loop {
        let mut line = Vec::new();
        if (&mut stdin).take(LARGEST_MESSAGE as u64).read_until(b'\n', &mut line).await? == 0 {
            break;
        }
        if !line.trim_ascii().is_empty() {
            tokio::spawn(protocol::receive(origin.clone(), line));
        }
    }
    // Requests that need no waiting are still answered.
    tokio::task::yield_now().await;
    origin.peer.gone.cancel();
    origin.peer.state().outbox = None;
    Ok(())
}
