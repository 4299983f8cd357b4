//! The pipes of a launched server.

use std::sync::Arc;

use bytes::Bytes;
use mcpgrill_protocol::framing::lines::LineReader;
use mcpgrill_protocol::framing::pieces;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::mpsc;

use super::PIECE_PAUSE;
use crate::process::Process;
use crate::transcript::{End, Log};

const READ_SIZE: usize = 64 * 1024;

#[derive(Debug)]
enum Input {
    Pieces(Vec<Bytes>),
    Close,
}

#[derive(Debug)]
pub(crate) struct Pipes {
    pub process: Process,
    input: mpsc::UnboundedSender<Input>,
}

impl Pipes {
    pub fn new((process, stdin, stdout): (Process, ChildStdin, ChildStdout), log: &Arc<Log>, limit: usize) -> Self {
        let (input, queued) = mpsc::unbounded_channel();
        tokio::spawn(write(stdin, queued));
        let log = Arc::clone(log);
        tokio::spawn(async move { log.record_close(read(stdout, &log, limit).await.err().unwrap_or(End::Finished)) });
        Self { process, input }
    }

    /// Queues `bytes`, so that a server which has stopped reading blocks nobody.
    pub fn write(&self, bytes: Bytes, cuts: &[usize]) {
        // A closed pipe shows as the missing answer.
        let _ = self.input.send(Input::Pieces(pieces(bytes, cuts)));
    }

    pub fn close_input(&self) {
        let _ = self.input.send(Input::Close);
    }
}

async fn write(mut stdin: ChildStdin, mut queued: mpsc::UnboundedReceiver<Input>) -> std::io::Result<()> {
    while let Some(Input::Pieces(pieces)) = queued.recv().await {
        for (index, piece) in pieces.iter().enumerate() {
            if index > 0 {
                tokio::time::sleep(PIECE_PAUSE).await;
            }
            stdin.write_all(piece).await?;
        }
    }
    Ok(())
}

async fn read(mut stdout: ChildStdout, log: &Log, limit: usize) -> Result<(), End> {
    let mut reader = LineReader::new(limit);
    let mut chunk = vec![0; READ_SIZE];
    while let Ok(length @ 1..) = stdout.read(&mut chunk).await {
        reader.push(&chunk[..length], |line| log.record_frame(line, None, None))?;
        log.within_budget()?;
    }
    log.record_unterminated(reader.finish());
    Ok(())
}
