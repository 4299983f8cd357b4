//! What mcpgrill asks of the sandbox's first process. That process can ask nothing in return.
//!
//! A request is a line of JSON. Its answer is one byte, the error number, and perhaps a socket.

use std::ffi::OsString;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::SocketAddr;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::io::Errno;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncWriteExt, Interest};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{mpsc, oneshot};

/// Where the sandbox shows the folder with the socket.
pub(super) const SHARED_FOLDER: &str = "/dev/.mcpgrill";
pub(super) const SOCKET: &str = "control";

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Request {
    Launch(Launch),
    /// A socket that listens there, in the sandbox's network.
    Listener(SocketAddr),
    /// A socket of the sandbox's network that can connect there.
    Socket(SocketAddr),
    Remove(Vec<PathBuf>),
    Write {
        paths: Vec<PathBuf>,
        text: String,
    },
    Link {
        path: PathBuf,
        to: PathBuf,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Launch {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    pub env: Vec<(OsString, OsString)>,
}

pub(super) type Answer = io::Result<Option<OwnedFd>>;

#[derive(Debug, Clone)]
pub(super) struct Control(mpsc::UnboundedSender<(Request, oneshot::Sender<Answer>)>);

impl Control {
    /// The future carries requests to the first process that connects, and ends when that process does.
    pub fn listen(folder: &Path) -> io::Result<(Self, impl Future<Output = ()> + use<>)> {
        let listener = UnixListener::bind(folder.join(SOCKET))?;
        let (sender, mut requests) = mpsc::unbounded_channel::<(Request, oneshot::Sender<Answer>)>();
        let converse = async move {
            let (mut stream, _) = listener.accept().await.ok()?;
            drop(listener);
            loop {
                let (request, asker) = tokio::select! {
                    next = requests.recv() => next?,
                    _ = receive(&stream) => return None::<()>,
                };
                let line = serde_json::to_string(&request).map(|line| line + "\n");
                let answer = match line {
                    Ok(line) => {
                        stream.write_all(line.as_bytes()).await.ok()?;
                        receive(&stream).await?
                    }
                    Err(error) => Err(error.into()),
                };
                // The asker may have stopped waiting.
                let _ = asker.send(answer);
            }
        };
        Ok((Self(sender), async { _ = converse.await }))
    }

    pub async fn ask(&self, request: Request) -> Answer {
        let (asker, answer) = oneshot::channel();
        // Without a receiver the asker is dropped, which the next line reports.
        let _ = self.0.send((request, asker));
        answer.await.map_err(|_| io::Error::other("the sandbox has ended"))?
    }

    pub async fn ask_for_socket(&self, request: Request) -> io::Result<OwnedFd> {
        self.ask(request).await?.ok_or_else(|| io::Error::other("the sandbox gave no socket"))
    }
}

/// `None` once the other end has closed.
async fn receive(stream: &UnixStream) -> Option<Answer> {
    let read = || {
        let (mut error, mut space) = ([0], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
        let (mut attached, flags) = (RecvAncillaryBuffer::new(&mut space), RecvFlags::CMSG_CLOEXEC);
        let received = rustix::net::recvmsg(stream, &mut [IoSliceMut::new(&mut error)], &mut attached, flags)?;
        let socket = attached.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut sockets) => sockets.next(),
            _ => None,
        });
        let answer = if error == [0] { Ok(socket) } else { Err(io::Error::from_raw_os_error(error[0].into())) };
        Ok((received.bytes > 0).then_some(answer))
    };
    stream.async_io(Interest::READABLE, read).await.ok()?
}

pub(super) fn send(stream: impl AsFd, answer: &Answer) -> io::Result<()> {
    let number = |error| Errno::from_io_error(error).unwrap_or(Errno::INVAL).raw_os_error() as u8;
    let error = [answer.as_ref().err().map_or(0, number)];
    let sockets: Vec<_> = answer.iter().flatten().map(AsFd::as_fd).collect();
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut attached = SendAncillaryBuffer::new(&mut space);
    attached.push(SendAncillaryMessage::ScmRights(&sockets));
    rustix::net::sendmsg(stream, &[IoSlice::new(&error)], &mut attached, SendFlags::NOSIGNAL)?;
    Ok(())
}
