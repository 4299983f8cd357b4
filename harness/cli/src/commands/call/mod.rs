//! `mcpgrill call`.

mod content;
mod request;
mod saving;
mod watching;

use std::path::PathBuf;
use std::sync::Arc;

use mcpgrill_core::BadInput;
use mcpgrill_core::session::Reply;
use mcpgrill_core::supervisor::Supervisor;
use mcpgrill_core::target::Target;
use mcpgrill_protocol::scenario::Answer;
use mcpgrill_reports::file;
use serde_json::json;

use self::request::{Request, RequestArgs};
use self::saving::SavingArgs;
use crate::args::TargetArgs;
use crate::exit::{Error, Exit, Outcome};
use crate::{console, runtime};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    request: RequestArgs,
    /// Write the whole result, or {"error": …}, as JSON to stdout or to a file
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = console::STDOUT)]
    json: Option<PathBuf>,
    /// Show all that is sent and received, on stderr
    #[arg(long, short)]
    verbose: bool,
    /// Save images, audio and other binary content in this folder
    #[arg(long, short, value_name = "FOLDER")]
    output: Option<PathBuf>,
    #[command(flatten)]
    saving: SavingArgs,
    #[command(flatten)]
    target: TargetArgs,
}

impl Args {
    pub fn run(mut self) -> Outcome {
        // `--json` takes the word after it, although that may be meant for the call.
        if let Some(word) = self.json.as_ref().and_then(|word| word.to_str())
            && word != console::STDOUT
            && self.request.reclaim(word)
        {
            self.json = Some(console::STDOUT.into());
        }
        let target = Arc::new(self.target.resolve()?);
        self.request.validate()?;
        self.saving.prepare()?;
        self.json.iter().filter(|path| !console::is_stdout(path)).try_for_each(|path| file::ensure_writable(path))?;
        runtime::run(async |interrupt| {
            let started = interrupt.run_until_cancelled(Supervisor::start(&target, &target.revisions)).await;
            let supervisor = started.ok_or_else(Error::interrupted)?.map_err(|it| Error::cannot_test(&target, &it))?;
            let outcome = interrupt.run_until_cancelled(self.call(&supervisor, &target)).await;
            supervisor.stop().await;
            outcome.unwrap_or_else(|| Err(Error::interrupted()))
        })
    }

    async fn call(&self, supervisor: &Supervisor, target: &Target) -> Outcome {
        let scrubbed = |BadInput(mistake)| BadInput(target.scrubber.text(&mistake));
        let request = self.request.resolve(&supervisor.surface, &supervisor.policy).map_err(scrubbed)?;
        let reply = watching::call(&supervisor.session, &request, self.verbose).await;
        let answer = match (reply.is_error(), reply.is_result()) {
            (true, _) => Answer::Error(reply.error()),
            (_, true) => Answer::Result(reply.result()),
            _ => return Err(unanswered(supervisor, &request, &reply).await),
        };
        self.show(answer, &request, target)?;
        self.saving.save(&request, answer, &target.scrubber)?;
        if reply.is_success() {
            return Ok(Exit::Clean);
        }
        let advice = request.advice.map(|advice| format!("; {advice}")).unwrap_or_default();
        Err(Error {
            exit: Exit::Failed,
            message: target.scrubber.text(&format!("{} got {reply}{advice}", request.name)),
        })
    }

    fn show(&self, answer: Answer, request: &Request, target: &Target) -> Result<(), BadInput> {
        let mut whole = match answer {
            Answer::Result(result) => result.clone(),
            Answer::Error(error) => json!({"error": error}),
            Answer::Status(status) => json!({"status": status}),
        };
        content::binaries(&whole, request, self.output.as_deref())?;
        target.scrubber.json(&mut whole);
        if let Some(path) = &self.json {
            console::print_or_save(path, &format!("{whole:#}\n"))?;
        }
        if self.json.as_deref().is_some_and(console::is_stdout) {
            return Ok(());
        }
        console::print(&content::readable(&whole, &request.operation))
    }
}

async fn unanswered(supervisor: &Supervisor, request: &Request, reply: &Reply) -> Error {
    let mut message = format!("{} got {reply}", request.name);
    if let Some(process) = supervisor.process()
        && let Some(status) = process.death().await
    {
        message = process.explain(&format!("{message}, and the server died ({status})"));
    }
    let exit = if reply.over_limit().is_some() { Exit::CannotTest } else { Exit::Failed };
    Error { exit, message: supervisor.server.target().scrubber.text(&message) }
}
