//! Off Linux there is no sandbox, so asking for one launches nothing.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use tokio::process::Command;

use super::{Folders, Ports, Snapshot};
use crate::CannotTest;
use crate::config::Config;

const REFUSAL: &str = "--sandbox needs Linux; choose the tools that are safe to call with --allow-tool instead";

#[derive(Debug)]
pub enum Sandbox {}

impl Sandbox {
    pub(crate) fn around(_: &Command, _: &Config, _: &Path, _: &Ports) -> Result<(Command, Self), CannotTest> {
        Err(CannotTest(REFUSAL.to_owned()))
    }

    pub fn try_out(_: &Path) -> Result<(), CannotTest> {
        Err(CannotTest(REFUSAL.to_owned()))
    }

    pub fn folders(&self) -> &Folders {
        match *self {}
    }

    pub async fn remove(&self, _: &[PathBuf]) -> io::Result<()> {
        match *self {}
    }

    pub(crate) fn servers_status(status: ExitStatus) -> ExitStatus {
        status
    }

    pub fn snapshot(&self) -> Option<Snapshot> {
        match *self {}
    }

    pub fn written_copy(&self, _: &Path) -> Option<PathBuf> {
        match *self {}
    }

    pub async fn write(&self, _: &[PathBuf], _: &str) -> io::Result<()> {
        match *self {}
    }

    pub async fn link(&self, _: &Path, _: &Path) -> io::Result<()> {
        match *self {}
    }
}

pub fn init() -> io::Result<u8> {
    Err(io::Error::other(REFUSAL))
}
