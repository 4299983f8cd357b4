//! Carrying TCP connections in to the server's port, and out to the stand-ins.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::time::Duration;

use futures_util::future::{join, join_all};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::JoinSet;

use super::control::{Control, Launch, Request};
use crate::CannotTest;

const POLL: Duration = Duration::from_millis(10);
const BACKLOG: u32 = 4096;

/// Takes the server's addresses on the host without listening yet, so that nothing unconfined can answer in its place.
pub(super) fn reserve(addresses: &[SocketAddr]) -> Result<Vec<TcpSocket>, CannotTest> {
    let mut reserved = Vec::new();
    for &address in addresses {
        let Ok(socket) = (if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }) else { continue };
        match socket.set_reuseaddr(true).and_then(|()| socket.bind(address)).and_then(|()| socket.set_reuseaddr(false))
        {
            Ok(()) => reserved.push(socket),
            // `localhost` may name ::1 where IPv6 is off.
            Err(error) if error.kind() == ErrorKind::AddrNotAvailable => {}
            Err(error) => return Err(CannotTest(format!("cannot take {address} for the sandbox: {error}"))),
        }
    }
    match addresses.first() {
        Some(address) if reserved.is_empty() => Err(CannotTest(format!("cannot take {address} for the sandbox"))),
        _ => Ok(reserved),
    }
}

/// Opens the stand-ins' ports inside, launches the server, and relays. It ends only if the sandbox cannot work.
pub(super) async fn serve(control: Control, launch: Launch, reserved: Vec<TcpSocket>, stand_ins: Vec<SocketAddr>) {
    let mut outward = Vec::new();
    for address in stand_ins {
        let Ok(listener) = listen_inside(&control, address).await else { return };
        outward.push(relay(listener, move || TcpStream::connect(address)));
    }
    if control.ask(Request::Launch(launch)).await.is_ok() {
        join(join_all(outward), inward(&control, reserved)).await;
        std::future::pending().await
    }
}

async fn listen_inside(control: &Control, address: SocketAddr) -> io::Result<TcpListener> {
    let listener = std::net::TcpListener::from(control.ask_for_socket(Request::Listener(address)).await?);
    listener.set_nonblocking(true)?;
    TcpListener::from_std(listener)
}

async fn connect_inside(control: Control, address: SocketAddr) -> io::Result<TcpStream> {
    TcpSocket::from_std_stream(control.ask_for_socket(Request::Socket(address)).await?.into()).connect(address).await
}

/// The port opens on the host when it has opened inside, so that waiting for it means what it does without a sandbox.
async fn inward(control: &Control, reserved: Vec<TcpSocket>) {
    let addresses: Vec<_> = reserved.iter().flat_map(TcpSocket::local_addr).collect();
    for address in addresses.into_iter().cycle() {
        if connect_inside(control.clone(), address).await.is_ok() {
            let listeners =
                reserved.into_iter().flat_map(|it| it.set_reuseaddr(true).and_then(|()| it.listen(BACKLOG)));
            join_all(listeners.map(|listener| relay(listener, || connect_inside(control.clone(), address)))).await;
            return;
        }
        tokio::time::sleep(POLL).await;
    }
}

async fn relay<F>(listener: TcpListener, connect: impl Fn() -> F)
where
    F: Future<Output = io::Result<TcpStream>> + Send + 'static,
{
    let mut connections = JoinSet::new();
    loop {
        match listener.accept().await {
            Ok((near, _)) => drop(connections.spawn(carry(near, connect()))),
            // Too many files are open, until some connection ends.
            Err(_) => tokio::time::sleep(POLL).await,
        }
        while connections.try_join_next().is_some() {}
    }
}

async fn carry(mut near: TcpStream, far: impl Future<Output = io::Result<TcpStream>>) -> io::Result<()> {
    let mut far = far.await?;
    near.set_nodelay(true)?;
    far.set_nodelay(true)?;
    // Each direction ends by itself, so that an early answer arrives though the rest of the request cannot.
    let ((mut from_near, mut to_near), (mut from_far, mut to_far)) = (near.split(), far.split());
    let (asked, answered) = join(pass(&mut from_near, &mut to_far), pass(&mut from_far, &mut to_near)).await;
    asked.and(answered)
}

async fn pass(from: &mut tokio::net::tcp::ReadHalf<'_>, to: &mut tokio::net::tcp::WriteHalf<'_>) -> io::Result<()> {
    let copied = tokio::io::copy(from, to).await;
    tokio::io::AsyncWriteExt::shutdown(to).await.and(copied.map(drop))
}
