//! The arguments that say how to treat a target. They are laid over its file.

use std::time::Duration;

use humantime::format_duration;
use mcpgrill_core::BadInput;
use mcpgrill_core::config::parse_duration;
use mcpgrill_core::target::Target;
use mcpgrill_protocol::Revision;

use super::network::NetworkArgs;
use super::words::{flag, switches};
use super::{headings, values};

#[derive(Debug, Clone, clap::Args)]
pub struct SettingArgs {
    /// Speak only this revision of MCP, such as 2025-06-18 [default: all in check and matrix, or else the newest]
    #[arg(long = "revision", value_name = "DATE", help_heading = headings::SERVER)]
    revisions: Vec<Revision>,
    /// Send this header with every request, such as 'Authorization: Bearer TOKEN'
    #[arg(long = "header", short = 'H', value_name = "NAME: VALUE", help_heading = headings::NETWORK)]
    headers: Vec<String>,
    /// Set this variable for the server, which gets few of yours
    #[arg(long, value_name = "NAME=VALUE", help_heading = headings::LAUNCHED)]
    env: Vec<String>,
    /// Give the server your whole environment
    #[arg(long, help_heading = headings::LAUNCHED)]
    inherit_env: bool,
    /// Also call these tools, such as 'create_*'. Unasked, mcpgrill picks only those marked read-only and closed-world
    #[arg(long, value_name = "GLOB", help_heading = headings::TOOLS)]
    allow_tool: Vec<String>,
    /// Never call these tools
    #[arg(long, value_name = "GLOB", help_heading = headings::TOOLS)]
    deny_tool: Vec<String>,
    /// Launch the server in a sandbox (Linux, with bubblewrap), and call every tool that is not denied
    #[arg(long, help_heading = headings::TOOLS)]
    sandbox: bool,
    /// Send input that might kill the server even though mcpgrill did not launch it
    #[arg(long, help_heading = headings::TOOLS)]
    allow_destructive: bool,
    /// How long an answer may take [default: 10s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration, help_heading = headings::LIMITS)]
    timeout: Option<Duration>,
    /// How long a launched server may take to start [default: 30s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration, help_heading = headings::LIMITS)]
    startup_timeout: Option<Duration>,
    /// The largest message to read, in MiB [default: 32]
    #[arg(long, value_name = "MIB", value_parser = values::whole::<usize>, help_heading = headings::LIMITS)]
    max_message_mib: Option<usize>,
    /// The most pages of one list to read [default: 2500]
    #[arg(long, value_name = "N", value_parser = values::whole::<usize>, help_heading = headings::LIMITS)]
    max_pages: Option<usize>,
    #[command(flatten)]
    network: NetworkArgs,
}

impl SettingArgs {
    pub fn lay_over(&self, target: &mut Target) -> Result<(), BadInput> {
        if !self.revisions.is_empty() {
            target.revisions = self.revisions.clone();
        }
        target.headers.extend(pairs(&self.headers, ':', "--header takes 'Name: value'")?);
        target.env.extend(pairs(&self.env, '=', "--env takes NAME=VALUE")?);
        target.inherit_env |= self.inherit_env;
        target.allow_destructive |= self.allow_destructive;
        if self.sandbox {
            let missing = |error| BadInput(format!("--sandbox cannot find this program: {error}"));
            target.sandbox = Some(std::env::current_exe().map_err(missing)?);
        }
        target.tools.allow.add(&self.allow_tool)?;
        target.tools.deny.add(&self.deny_tool)?;
        let limits = &mut target.limits;
        limits.timeout = self.timeout.unwrap_or(limits.timeout);
        limits.startup_timeout = self.startup_timeout.unwrap_or(limits.startup_timeout);
        limits.max_message_mib = self.max_message_mib.unwrap_or(limits.max_message_mib);
        limits.max_pages = self.max_pages.unwrap_or(limits.max_pages);
        target.invocation.extend(self.words());
        self.network.lay_over(target);
        Ok(())
    }

    /// The flags that the command which repeats a failure needs.
    fn words(&self) -> Vec<String> {
        [
            flag("--header", &self.headers),
            flag("--env", &self.env),
            switches([("--sandbox", self.sandbox)]),
            flag("--allow-tool", &self.allow_tool),
            flag("--deny-tool", &self.deny_tool),
            flag("--timeout", self.timeout.map(format_duration)),
            flag("--startup-timeout", self.startup_timeout.map(format_duration)),
            flag("--max-message-mib", self.max_message_mib),
            flag("--max-pages", self.max_pages),
            switches([("--inherit-env", self.inherit_env), ("--allow-destructive", self.allow_destructive)]),
        ]
        .concat()
    }
}

/// The error does not quote the word, since it may be a secret.
fn pairs(words: &[String], separator: char, usage: &str) -> Result<Vec<(String, String)>, BadInput> {
    let pair =
        |word: &String| word.split_once(separator).map(|(name, value)| (name.trim().into(), value.trim().into()));
    words.iter().map(pair).collect::<Option<_>>().ok_or_else(|| BadInput(usage.to_owned()))
}
