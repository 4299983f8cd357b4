//! The arguments that name a target.

use std::path::{Path, PathBuf};

use mcpgrill_core::BadInput;
use mcpgrill_core::target::Target;

use super::{SettingArgs, headings};

/// The target file that is read where no target is named.
pub const DEFAULT_FILE: &str = "mcpgrill.toml";

/// The usual ways to name a server, for the help and for whoever names none.
pub const WAYS: &str = "  -- COMMAND...         the command that starts it, last of all: -- node server.js
  --url URL             a server that is running
  --target FILE         a file that `mcpgrill init` wrote
  --client-config FILE  the servers that a client such as Claude Desktop or VS Code is set up with
  --demo                the built-in reference server, to try mcpgrill on";

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = headings::SERVER)]
pub struct TargetArgs {
    /// The URL of a running server. To launch an HTTP server, give its command too, and write {port} in both for a free
    /// port
    #[arg(long, conflicts_with_all = ["demo", "client_config"])]
    url: Option<String>,
    /// A target file, as `mcpgrill init` writes it [default: mcpgrill.toml]
    #[arg(long, value_name = "FILE", conflicts_with_all = ["demo", "client_config"])]
    target: Option<PathBuf>,
    /// The built-in reference server, to try mcpgrill on
    #[arg(long)]
    demo: bool,
    /// The servers in a configuration file of Claude Desktop, Claude Code, Codex, Cursor, Gemini CLI or VS Code
    #[arg(long, value_name = "FILE", conflicts_with = "demo")]
    client_config: Option<PathBuf>,
    /// Only this server of that configuration
    #[arg(long = "server", value_name = "NAME", requires = "client_config")]
    servers: Vec<String>,
    #[command(flatten)]
    settings: SettingArgs,
    /// After `--`, and last: the command that starts the server
    #[arg(last = true, conflicts_with_all = ["demo", "client_config"], display_order = 0, help_heading = headings::SERVER)]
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
            Some(file) => Target::from_file(file).map_err(|mistake| with_advice(mistake, file)),
            None if self.demo => crate::demo::target(),
            None if self.url.is_some() || !self.command.is_empty() => Ok(Target::default()),
            None if Path::new(DEFAULT_FILE).exists() => Target::from_file(Path::new(DEFAULT_FILE)),
            None => Err(BadInput(format!(
                "no server was named, and there is no {DEFAULT_FILE} here. Name one with\n{WAYS}"
            ))),
        }
    }
}

fn with_advice(mistake: BadInput, file: &Path) -> BadInput {
    match file.extension().is_some_and(|it| it == "json") {
        true => BadInput(format!("{mistake}; a target file is TOML, and a client's JSON goes after --client-config")),
        false => mistake,
    }
}
