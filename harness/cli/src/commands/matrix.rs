//! `mcpgrill matrix`.

use mcpgrill_core::BadInput;

use crate::exit::Outcome;

#[derive(Debug, clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self) -> Outcome {
        Err(BadInput("`matrix` is not built yet".to_owned()).into())
    }
}
