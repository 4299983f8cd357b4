//! Standing in for a stdio server: the client launches mcpgrill, and mcpgrill the server.

use bytes::Bytes;
use mcpgrill_core::CannotTest;
use mcpgrill_core::server::Server;
use mcpgrill_protocol::Transport;
use mcpgrill_protocol::framing::lines::LineReader;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use crate::Recorder;

const READ_SIZE: usize = 64 * 1024;

/// Passes this process's stdin and stdout on until either side hangs up, or until `stop`.
pub async fn relay(server: &Server, recorder: &Mutex<Recorder>, stop: impl Future) -> Result<(), CannotTest> {
    let (process, to_server, from_server) = server.launch_on_stdio()?;
    let (key, limits) = (recorder.lock().open(Transport::Stdio, None), server.target().limits);
    let requests = async {
        pass_on(tokio::io::stdin(), to_server, recorder, |it, line| drop(it.sent(key, line, None))).await;
        // The server's input is closed by now. It may still owe answers, but need not ever end.
        tokio::time::sleep(limits.timeout).await;
    };
    let answers = pass_on(from_server, tokio::io::stdout(), recorder, |it, line| it.received(key, line, None, None));
    tokio::select! {
        _ = stop => {}
        () = requests => {}
        () = answers => {
            if let Some(status) = process.death().await.filter(|_| process.has_crashed()) {
                recorder.lock().obstacle(process.explain(&format!("the server died ({status})")));
            }
        }
    }
    process.stop().await;
    Ok(())
}

/// A line is noted before it is passed on, so that its answer cannot overtake it.
async fn pass_on(
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    recorder: &Mutex<Recorder>,
    on_line: impl Fn(&mut Recorder, Bytes),
) {
    let limit = recorder.lock().target.limits.max_message_bytes();
    let (mut lines, mut chunk) = (Some(LineReader::new(limit)), vec![0; READ_SIZE]);
    while let Ok(length @ 1..) = from.read(&mut chunk).await {
        for piece in chunk[..length].split_inclusive(|byte| *byte == b'\n') {
            if let Some(Err(too_large)) =
                lines.as_mut().map(|it| it.push(piece, |line| on_line(&mut recorder.lock(), line)))
            {
                recorder.lock().skip(None, too_large);
                lines = None;
            }
            if lines.is_none() && piece.ends_with(b"\n") {
                lines = Some(LineReader::new(limit));
            }
        }
        if to.write_all(&chunk[..length]).await.is_err() || to.flush().await.is_err() {
            return;
        }
    }
}
