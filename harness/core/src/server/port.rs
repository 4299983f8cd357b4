//! Picking a port for a server that has yet to bind it.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::ops::Range;

use tokio::net::TcpSocket;

use crate::CannotTest;

/// Below the ports that systems hand out, one of which could go to another program while the server starts.
const PORTS: Range<u16> = 20_000..30_000;
const PORTS_TRIED: usize = 50;

/// A TCP port that is free, and that no other run picks while this value lives.
#[derive(Debug)]
pub(super) struct FreePort {
    pub number: u16,
    /// The UDP port of the same number tells other runs that this one is taken, and is not in the server's way.
    _claim: UdpSocket,
}

impl FreePort {
    pub fn pick() -> Result<Self, CannotTest> {
        let claim = || Self::claim(rand::random_range(PORTS));
        let claimed = (1..PORTS_TRIED).fold(claim(), |claimed, _| claimed.or_else(|_| claim()));
        claimed.map_err(|error| CannotTest(format!("cannot find a free port: {error}")))
    }

    fn claim(number: u16) -> io::Result<Self> {
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, number));
        let claim = UdpSocket::bind(address)?;
        // A process that another thread is launching keeps a copy of the probe for a moment. So the probe never listens,
        // or it would be taken for the server, and once bound it lets the server bind too.
        let probe = TcpSocket::new_v4()?;
        probe.bind(address)?;
        probe.set_reuseaddr(true)?;
        Ok(Self { number, _claim: claim })
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn a_port_that_is_claimed_or_listened_on_is_not_free() {
        let port = FreePort::pick().unwrap();
        let number = port.number;
        assert!(FreePort::claim(number).is_err());
        let _server = TcpListener::bind((Ipv4Addr::LOCALHOST, number)).unwrap();
        drop(port);
        assert!(FreePort::claim(number).is_err());
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn a_port_is_closed_and_can_be_bound_while_other_threads_launch_processes() {
        let launch = || (0..100).for_each(|_| assert!(std::process::Command::new("true").status().unwrap().success()));
        let launchers = [(); 4].map(|()| std::thread::spawn(launch));
        let (mut picked, mut spoiled) = (0, 0);
        while !launchers.iter().all(std::thread::JoinHandle::is_finished) {
            let port = FreePort::pick().unwrap();
            let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port.number));
            let server = TcpSocket::new_v4().unwrap();
            server.set_reuseaddr(true).unwrap();
            picked += 1;
            spoiled += usize::from(std::net::TcpStream::connect(address).is_ok() || server.bind(address).is_err());
        }
        assert_eq!(spoiled, 0, "of {picked} ports");
    }
}
