//! `mcpgrill completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::console;
use crate::exit::{Exit, Outcome};

#[derive(Debug, clap::Args)]
pub struct Args {
    shell: Shell,
}

impl Args {
    pub fn run(self) -> Outcome {
        // Writing straight to stdout would panic on a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut super::Cli::command(), "mcpgrill", &mut script);
        console::print(&String::from_utf8_lossy(&script))?;
        Ok(Exit::Clean)
    }
}
