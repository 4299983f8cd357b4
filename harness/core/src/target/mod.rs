//! What to test: how to reach a server, and what the user knows about it.

pub mod auth;
pub mod client_config;
mod file;
pub mod fuzz;
mod limits;
pub mod policy;
pub mod probe;
mod secrets;
mod time;
mod tools;
pub mod workload;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use http::{HeaderMap, HeaderName, HeaderValue};
use serde::Deserialize;
use url::Url;

pub use file::variable_name;
pub use limits::Limits;
pub use probe::Probe;
pub use secrets::{names_a_credential, names_a_secret};
pub use time::parse_duration;
use time::{duration, optional_duration};
pub use tools::{Globs, ToolRules};

use crate::scrub::Scrubber;
use crate::tracing::Tracing;
use crate::{BadInput, Revision};

pub(crate) const PORT: &str = "{port}";

/// A server and how to treat it. A target file is this struct in TOML.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Target {
    pub name: Option<String>,
    pub command: Vec<String>,
    pub url: Option<String>,
    /// Where the command runs. In a target file, relative to that file, whose folder is the default.
    pub cwd: Option<PathBuf>,
    pub revisions: Vec<Revision>,
    pub env: BTreeMap<String, String>,
    pub inherit_env: bool,
    pub headers: BTreeMap<String, String>,
    /// Lets input that might kill the server go to one that mcpgrill did not launch.
    pub allow_destructive: bool,
    /// A command that returns the server's stored state to its start.
    pub reset: Vec<String>,
    pub tools: ToolRules,
    #[serde(deserialize_with = "probe::known_probes")]
    pub probes: BTreeMap<String, Probe>,
    pub limits: Limits,
    pub auth: auth::Auth,
    pub policy: policy::Policy,
    pub fuzz: fuzz::FuzzSettings,
    pub load: workload::Workload,
    /// The command-line words that name this target, for the command that repeats a failure.
    #[serde(skip)]
    pub invocation: Vec<String>,
    #[serde(skip)]
    pub scrubber: Scrubber,
    #[serde(skip)]
    pub tracing: Option<Arc<Tracing>>,
}

impl Target {
    /// A server to launch and speak stdio to.
    pub fn command(words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { command: words.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// A server that is already running.
    pub fn url(url: impl Into<String>) -> Self {
        Self { url: Some(url.into()), ..Self::default() }
    }

    pub fn is_launched(&self) -> bool {
        !self.command.is_empty()
    }

    /// Whether input that might kill the server may be sent.
    pub fn is_expendable(&self) -> bool {
        self.is_launched() || self.allow_destructive
    }

    /// The name for reports: the given one, or else the URL or command.
    pub fn label(&self) -> String {
        let label = self.name.clone().or_else(|| self.url.clone()).unwrap_or_else(|| self.command.join(" "));
        self.scrubber.text(&label)
    }

    /// Rejects a target that cannot work, and teaches the scrubber its secrets.
    pub fn validate(&self) -> Result<(), BadInput> {
        secrets::register(self);
        self.header_map()?;
        self.limits.validate()?;
        let passes_port = self.command.iter().chain(self.env.values()).any(|word| word.contains(PORT));
        let problem = match &self.url {
            None if !self.is_launched() => "a target needs a `command` or a `url`",
            None if passes_port => "the command takes {port}, so it needs a URL such as http://127.0.0.1:{port}/mcp",
            Some(url) if url.contains(PORT) && !passes_port => {
                "the URL has {port}, so a command must pass {port} to the server, as an argument or in `env`"
            }
            _ if self.auth.secrets().any(|token| HeaderValue::try_from(token).is_err()) => {
                "a token in `auth` has a line break or another character that HTTP does not allow"
            }
            Some(url) => return parse_url(&url.replace(PORT, "1")).map(drop).map_err(BadInput),
            None => return Ok(()),
        };
        Err(BadInput(problem.to_owned()))
    }

    pub fn header_map(&self) -> Result<HeaderMap, BadInput> {
        let parse = |(name, value): (&String, &String)| {
            let bad = |part| BadInput(format!("the header `{name}` has a {part} that HTTP does not allow"));
            let name = HeaderName::try_from(name).map_err(|_| bad("name"))?;
            Ok((name, HeaderValue::try_from(value).map_err(|_| bad("value"))?))
        };
        self.headers.iter().map(parse).collect()
    }

    /// Whether `tool` may be called with arguments that mcpgrill makes up.
    pub fn may_call(&self, tool: &crate::surface::Tool) -> bool {
        let name = tool.name();
        let probed = || self.probes.values().any(|probe| probe.tool.as_deref() == Some(name));
        !self.tools.deny.matches(name) && (tool.is_harmless() || self.tools.allow.matches(name) || probed())
    }

    /// The shell command that runs `verb` on this target with `flags`.
    pub fn repeat_command(&self, verb: &str, flags: &[&str]) -> String {
        let target = self.invocation.iter().map(|word| self.scrubber.text(word));
        let words: Vec<_> = ["mcpgrill", verb].iter().chain(flags).map(ToString::to_string).chain(target).collect();
        shlex::Quoter::new().allow_nul(true).join(words.iter().map(String::as_str)).unwrap_or_default()
    }
}

/// The error does not quote `text`, since nothing tells which part of a broken URL is a secret.
pub(crate) fn parse_url(text: &str) -> Result<Url, String> {
    match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        Err(error) if text.contains("://") => Err(format!("the URL is not valid: {error}")),
        _ => Err("the URL must start with http:// or https://".to_owned()),
    }
}
