//! `mcpgrill sandbox-init`, which mcpgrill itself runs as the first process of a sandbox.

use mcpgrill_core::sandbox;

use crate::exit::{Error, Exit, Outcome};

pub fn run() -> Outcome {
    let code = sandbox::init().map_err(|error| Error { exit: Exit::CannotTest, message: error.to_string() })?;
    std::process::exit(code.into())
}
