//! The first process in the sandbox. It starts the server, does what mcpgrill asks, and takes all others with it when it ends.

use std::io::{self, BufRead, BufReader, ErrorKind};
use std::net::{SocketAddr, TcpListener};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc;

use rustix::net::{AddressFamily, SocketFlags, SocketType};
use rustix::process::{DumpableBehavior, Pid, WaitOptions, set_dumpable_behavior, wait};

use super::SIGNALLED;
use super::control::{self, Answer, Launch, Request, SHARED_FOLDER, SOCKET};

/// The server's exit code, once it has failed or all that it started has ended.
pub fn init() -> io::Result<u8> {
    // It keeps the server from this process's memory and socket.
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    let stream = UnixStream::connect(Path::new(SHARED_FOLDER).join(SOCKET))?;
    let (launched, server) = mpsc::channel();
    std::thread::spawn(move || {
        let served = serve(&stream, &launched);
        // mcpgrill has gone, and nothing may outlive it.
        std::process::exit(served.is_err().into())
    });
    let (server, mut code) = (server.recv().map_err(io::Error::other)??, 0);
    while let Ok(Some((ended, status))) = wait(WaitOptions::empty()) {
        if ended == server {
            code = status.exit_status().or(status.terminating_signal().map(|signal| SIGNALLED + signal)).unwrap_or(1);
        }
        if code != 0 {
            break;
        }
    }
    Ok(code as u8)
}

fn serve(stream: &UnixStream, launched: &mpsc::Sender<io::Result<Pid>>) -> io::Result<()> {
    for line in BufReader::new(stream).lines() {
        let answer = match serde_json::from_str(&line?)? {
            Request::Launch(launch) => launched.send(spawn(&launch)).map(|()| None).map_err(io::Error::other),
            Request::Listener(address) => TcpListener::bind(address).map(|listener| Some(listener.into())),
            Request::Socket(address) => socket_for(address),
            Request::Write { paths, text } => replace(&paths, |path| std::fs::write(path, &text)),
            Request::Remove(paths) => replace(&paths, |_| Ok(())),
            Request::Link { path, to } => replace(&[path], |path| std::os::unix::fs::symlink(&to, path)),
        };
        control::send(stream, &answer)?;
    }
    Ok(())
}

fn spawn(launch: &Launch) -> io::Result<Pid> {
    let child = Command::new(&launch.program).args(&launch.arguments).env_clear().envs(launch.env.clone()).spawn();
    let program = launch.program.display();
    child.map(|child| Pid::from_child(&child)).map_err(|error| match error.kind() {
        ErrorKind::NotFound => io::Error::other(format!("command not found in the sandbox: {program}")),
        _ => io::Error::other(format!("cannot launch {program} in the sandbox: {error}")),
    })
}

fn socket_for(address: SocketAddr) -> Answer {
    let family = if address.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
    Ok(Some(rustix::net::socket_with(family, SocketType::STREAM, SocketFlags::CLOEXEC | SocketFlags::NONBLOCK, None)?))
}

/// Clears the way for a new file at each of `paths`, and has `create` make it.
fn replace(paths: &[PathBuf], create: impl Fn(&Path) -> io::Result<()>) -> Answer {
    for path in paths {
        path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        // Where something stays in the way, `create` says so.
        let _ = std::fs::remove_file(path);
        create(path)?;
    }
    Ok(None)
}
