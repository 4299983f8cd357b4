//! `mcpgrill schema`.

use std::path::PathBuf;

use mcpgrill_core::config::schema;

use crate::console;
use crate::exit::{Exit, Outcome};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The kind of file that it describes
    #[arg(value_name = "KIND")]
    file: File,
    /// The file to write, or - for stdout
    #[arg(long, short, value_name = "FILE", default_value = console::STDOUT)]
    output: PathBuf,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum File {
    Target,
    Scenario,
    Eval,
}

impl Args {
    pub fn run(self) -> Outcome {
        let schema = match self.file {
            File::Target => schema::target_file(),
            File::Scenario => schema::scenario_file(),
            File::Eval => schema::eval_file(),
        };
        console::print_or_save(&self.output, &format!("{schema:#}\n"))?;
        Ok(Exit::Clean)
    }
}
