//! `mcpgrill init`.

mod connection;
mod first_scenario;
mod suggestions;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use mcpgrill_core::config::Probe;
use mcpgrill_core::config::scenario::draft::DraftStep;
use mcpgrill_core::supervisor::Supervisor;
use mcpgrill_core::target::Target;
use mcpgrill_core::{BadInput, CannotTest};
use mcpgrill_protocol::Revision;
use mcpgrill_protocol::surface::Surface;
use mcpgrill_reports::file;
use mcpgrill_runner as runner;
use mcpgrill_runner::Plan;

use self::connection::Connection;
use crate::args::{DEFAULT_FILE, TargetArgs};
use crate::exit::{Error, Exit, Outcome};
use crate::{console, runtime};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The target file to write, or - for stdout
    #[arg(long, short, value_name = "FILE", default_value = DEFAULT_FILE)]
    output: PathBuf,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    target: TargetArgs,
}

/// What a look at the server showed.
struct Survey {
    revisions: Vec<Revision>,
    surface: Surface,
    /// A call that succeeded.
    ok: Option<Probe>,
    steps: Vec<DraftStep>,
}

impl Args {
    pub fn run(self) -> Outcome {
        write(self.target.resolve()?, &self.output, self.force).map(|()| Exit::Clean)
    }
}

/// Looks at `target`, and writes a file for it.
pub(super) fn write(target: Target, output: &Path, force: bool) -> Result<(), Error> {
    let target = Arc::new(target);
    let file = Some(output).filter(|path| *path != console::STDOUT);
    if let Some(path) = file {
        if path.exists() && !force {
            return Err(BadInput(format!("{} exists; pass --force to replace it", path.display())).into());
        }
        file::ensure_writable(path)?;
    }
    // It is worked out first, while the only values that the scrubber knows are the user's secrets.
    let connection = Connection::of(&target, file.and_then(Path::parent));
    let survey = runtime::run(async |interrupt| {
        let survey = interrupt.run_until_cancelled(survey(&target)).await.ok_or_else(Error::interrupted)?;
        survey.map_err(|cause| Error::cannot_test(&target, &cause))
    })?;
    let text = connection.to_toml(&survey) + &suggestions::to_toml(&target, &survey);
    console::print_or_save(output, &text)?;
    if let Some(path) = file {
        let flag = if path == DEFAULT_FILE { String::new() } else { format!(" --target {}", path.display()) };
        console::tell(&format!("wrote {}; now run `mcpgrill review{flag}`", path.display()));
        first_scenario::write(path, &survey.steps)?;
    }
    if !connection.variables.is_empty() {
        console::tell(&format!(
            "the file holds no secret, so first set these environment variables: {}",
            connection.variables.join(", ")
        ));
    }
    Ok(())
}

async fn survey(target: &Arc<Target>) -> Result<Survey, CannotTest> {
    let report = runner::check(Arc::clone(target), &Plan::new([]), &|_| {}).await?;
    if let Some(obstacle) = report.obstacles.first() {
        return Err(CannotTest(obstacle.clone()));
    }
    let surface = report.surface.unwrap_or_default();
    let (ok, steps) = successful_calls(target, &report.revisions, &surface).await?;
    Ok(Survey { revisions: report.revisions, surface, ok, steps })
}

async fn successful_calls(
    target: &Arc<Target>,
    revisions: &[Revision],
    surface: &Surface,
) -> Result<(Option<Probe>, Vec<DraftStep>), CannotTest> {
    // The file will be used without the sandbox too.
    let policy = target.tool_policy(&surface.tools).sandboxed(false);
    if policy.quick_tools(&surface.tools).next().is_none() {
        return Ok((None, Vec::new()));
    }
    let supervisor = Supervisor::start(target, revisions).await?;
    let found = supervisor.session.find_working_call(policy.quick_tools(&supervisor.surface.tools)).await;
    let steps = first_scenario::steps(&supervisor).await;
    supervisor.stop().await;
    Ok((found, steps))
}

/// A value as TOML on one line, unless it cannot be written so that it reads back the same.
fn inline(value: &impl serde::Serialize) -> Option<String> {
    let text = toml::Value::try_from(value).ok()?.to_string();
    (mcpgrill_protocol::text::printable(&text) == text && !text.contains('\n') && !text.contains("${")).then_some(text)
}
