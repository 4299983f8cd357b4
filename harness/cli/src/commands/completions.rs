//! `mcpgrill completions`.

use clap_complete::Shell;

use crate::console;
use crate::exit::{Exit, Outcome};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The shell that will load the script
    shell: Shell,
}

impl Args {
    pub fn run(self) -> Outcome {
        // Writing straight to stdout would panic on a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut super::help::command(), "mcpgrill", &mut script);
        console::print(&String::from_utf8_lossy(&script))?;
        Ok(Exit::Clean)
    }
}
