//! The pipes of a launched server, on which many calls are in flight at once.

use std::sync::Arc;

use mcpgrill_protocol::Revision;
use mcpgrill_protocol::framing::lines::LineReader;
use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::Notify;

use super::dispatcher::Dispatcher;
use crate::calls::{Draft, Pending};
use crate::samples::Samples;
use crate::{Failure, Kind};

const READ_SIZE: usize = 64 * 1024;
const MOST_UNWRITTEN: usize = 16 << 20;

pub(crate) struct Pipes {
    dispatcher: Dispatcher,
    /// The lines that wait for the next write, which takes them all.
    unwritten: Mutex<Vec<u8>>,
    has_lines: Notify,
}

impl Pipes {
    /// Starts to write and read on the current runtime.
    pub fn start(
        (stdin, mut stdout): (ChildStdin, ChildStdout),
        revision: Revision,
        largest_line: usize,
        samples: Arc<Samples>,
    ) -> Arc<Self> {
        let dispatcher = Dispatcher::new(samples);
        let pipes = Arc::new(Self { dispatcher, unwritten: Mutex::default(), has_lines: Notify::new() });
        let (writing, reading) = (Arc::clone(&pipes), Arc::clone(&pipes));
        tokio::spawn(async move { writing.keep_writing(stdin).await });
        tokio::spawn(async move {
            let ended = reading.keep_reading(&mut stdout, revision, largest_line).await;
            reading
                .dispatcher
                .close(ended.err().unwrap_or_else(|| Kind::Connection.because("the server closed its output")));
            // Closing the pipe could kill the server, and the death would be held against it.
            std::future::pending::<()>().await;
        });
        pipes
    }

    pub(super) async fn exchange(&self, draft: &Draft, pending: &mut Pending<'_>) -> Result<(), Failure> {
        let answer = self.dispatcher.expect(pending.id)?;
        self.write(&draft.body)?;
        answer.hand_to(pending).await
    }

    pub(super) fn write(&self, message: &[u8]) -> Result<(), Failure> {
        let mut unwritten = self.unwritten.lock();
        if unwritten.len() > MOST_UNWRITTEN {
            return Err(Kind::Connection.because("the server is not reading its input"));
        }
        unwritten.extend_from_slice(message);
        unwritten.push(b'\n');
        self.has_lines.notify_one();
        Ok(())
    }

    /// A closed pipe shows as the missing answers.
    async fn keep_writing(&self, mut stdin: ChildStdin) {
        let mut lines = Vec::new();
        while stdin.write_all(&lines).await.is_ok() {
            lines.clear();
            self.has_lines.notified().await;
            std::mem::swap(&mut lines, &mut self.unwritten.lock());
        }
    }

    async fn keep_reading(&self, stdout: &mut ChildStdout, revision: Revision, limit: usize) -> Result<(), Failure> {
        let (mut reader, mut chunk) = (LineReader::new(limit), vec![0; READ_SIZE]);
        while let length @ 1.. = stdout.read(&mut chunk).await? {
            reader.push(&chunk[..length], |line| {
                for reply in self.dispatcher.deliver(line, None).into_iter().filter(|_| !revision.is_stateless()) {
                    let _ = self.write(&reply);
                }
            })?;
            // A flood of short lines would otherwise keep the calls, and their time-outs, from running.
            tokio::task::yield_now().await;
        }
        Ok(())
    }
}
