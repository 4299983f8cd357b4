//! The arguments that name a target.

use std::path::{Path, PathBuf};

use mcpgrill_core::BadInput;
use mcpgrill_core::target::Target;

use super::SettingArgs;

/// The target file that is read where no target is named.
pub const DEFAULT_FILE: &str = "mcpgrill.toml";

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Target")]
pub struct TargetArgs {
    /// The server's URL. With a command, {port} becomes a free port in both
    #[arg(long, conflicts_with_all = ["demo", "client_config"])]
    url: Option<String>,
    /// A target file [default: mcpgrill.toml]
    #[arg(long, value_name = "FILE", conflicts_with_all = ["demo", "client_config"])]
    target: Option<PathBuf>,
    /// A configuration file of Claude Desktop, Claude Code, Codex, Cursor, Gemini CLI or VS Code
    #[arg(long, value_name = "FILE", conflicts_with = "demo")]
    client_config: Option<PathBuf>,
    /// A server in that file [default: all of them]
    #[arg(long = "server", value_name = "NAME", requires = "client_config")]
    servers: Vec<String>,
    /// The built-in reference server
    #[arg(long)]
    demo: bool,
    #[command(flatten)]
    settings: SettingArgs,
    /// The command that launches the server
    #[arg(last = true, conflicts_with_all = ["demo", "client_config"])]
    command: Vec<String>,
}

impl TargetArgs {
    /// The one target, with the flags laid over its file.
    pub fn resolve(&self) -> Result<Target, BadInput> {
        <[Target; 1]>::try_from(self.resolve_all()?).map(|[target]| target).map_err(|several| {
            let names: Vec<_> = several.iter().map(Target::label).collect();
            BadInput(format!("this command takes one server; choose with --server among {}", names.join(", ")))
        })
    }

    /// Only a client's configuration names more than one.
    pub fn resolve_all(&self) -> Result<Vec<Target>, BadInput> {
        let mut targets = match &self.client_config {
            Some(file) => Target::from_client_config(file, &self.servers)?,
            None => vec![self.read()?],
        };
        let is_one_of_several = targets.len() > 1;
        for target in &mut targets {
            self.settings.lay_over(target)?;
            if let Some(url) = &self.url {
                target.set_url(url);
            }
            if !self.command.is_empty() {
                target.set_command(self.command.clone());
            }
            match target.validate() {
                Err(mistake) if is_one_of_several => target.unusable = Some(mistake),
                outcome => outcome?,
            }
        }
        Ok(targets)
    }

    fn read(&self) -> Result<Target, BadInput> {
        match &self.target {
            Some(file) => Target::from_file(file),
            None if self.demo => crate::demo::target(),
            None if self.url.is_some() || !self.command.is_empty() => Ok(Target::default()),
            None if Path::new(DEFAULT_FILE).exists() => Target::from_file(Path::new(DEFAULT_FILE)),
            None => Err(BadInput(format!(
                "name a server with `-- COMMAND`, --url, --target, --client-config or --demo; there is no {DEFAULT_FILE} here"
            ))),
        }
    }
}
