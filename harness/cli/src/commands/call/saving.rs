//! Adding a call and its answer to a scenario file.

use std::path::PathBuf;

use mcpgrill_core::BadInput;
use mcpgrill_core::config::scenario::draft::{self, DraftStep};
use mcpgrill_core::scrub::Scrubber;
use mcpgrill_protocol::scenario::Answer;
use mcpgrill_reports::file;

use super::request::Request;
use crate::console;

#[derive(Debug, clap::Args)]
pub struct SavingArgs {
    /// Add the call, and what it answered, to this scenario file
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// The scenario's name. If the file's last scenario has it, the call becomes its next step
    #[arg(long, requires = "save")]
    name: Option<String>,
}

impl SavingArgs {
    /// Finds, before the call, what would keep it from being saved.
    pub fn prepare(&self) -> Result<(), BadInput> {
        let Some(path) = &self.save else { return Ok(()) };
        draft::existing(path)?;
        // A folder that cannot be made shows as a file that cannot be written.
        let _ = std::fs::create_dir_all(path.with_file_name(""));
        file::ensure_writable(path)
    }

    pub fn save(&self, request: &Request, answer: Answer, scrubber: &Scrubber) -> Result<(), BadInput> {
        let Some(path) = &self.save else { return Ok(()) };
        let params = draft::spell(&request.params, scrubber);
        let Some((_, mut step)) = DraftStep::sending(request.operation.method(), &params) else { return Ok(()) };
        step.expect_outcome(answer);
        step.expect_content(answer, &request.operation, scrubber);

        let (mut text, names) = draft::existing(path)?;
        if self.name.is_none() || self.name.as_ref() != names.last() {
            let name = draft::free_name(&scrubber.text(self.name.as_ref().unwrap_or(&request.name)), &names);
            text.extend([if text.is_empty() { "" } else { "\n" }, &draft::heading(&name, &[])]);
        }
        file::write(path, &(text + &step.to_toml()))?;
        console::tell(&format!("added it to {}; read what it expects, then run `mcpgrill test`", path.display()));
        Ok(())
    }
}
