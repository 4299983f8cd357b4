//! The target file as data: how to reach a server, and what the user knows about it.

pub mod auth;
mod bound;
pub mod client_config;
pub mod eval;
mod exposure;
mod file;
pub mod fuzz;
mod home;
mod limits;
pub mod policy;
pub mod probe;
pub mod scenario;
pub mod schema;
mod secrets;
mod time;
pub mod workload;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub use file::variable_name;
use http::{HeaderMap, HeaderName, HeaderValue};
pub use limits::Limits;
use mcpgrill_protocol::surface::Tool;
use mcpgrill_protocol::tool_policy::{ToolPolicy, ToolRules};
use mcpgrill_protocol::{Revision, Transport};
pub use probe::Probe;
pub(crate) use secrets::register_secrets;
pub use secrets::{names_a_credential, names_a_secret};
use serde::Deserialize;
pub use time::parse_duration;
use time::{duration, optional_duration};
use url::{Host, Url};

use crate::BadInput;

pub const PORT: &str = "{port}";

/// A server and how to treat it. A target file is this struct in TOML.
#[derive(Debug, Clone, Default, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub name: Option<String>,
    pub command: Vec<String>,
    pub url: Option<String>,
    /// Where the command runs. In a target file, relative to that file, whose folder is the default.
    pub cwd: Option<PathBuf>,
    pub revisions: Vec<Revision>,
    pub env: BTreeMap<String, String>,
    pub inherit_env: bool,
    pub headers: BTreeMap<String, String>,
    /// With none, it is detected.
    pub transport: Option<Transport>,
    pub cacert: Option<PathBuf>,
    pub cert: Option<PathBuf>,
    pub key: Option<PathBuf>,
    pub insecure: bool,
    /// With none, the usual variables decide. An empty one means no proxy.
    pub proxy: Option<String>,
    /// Lets input that might kill the server go to one that mcpgrill did not launch.
    pub allow_destructive: bool,
    /// The failures of the server's SDK do not fail `check` and `matrix`.
    pub accept_sdk: bool,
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
    /// With `--sandbox`, the `mcpgrill` program, which is the sandbox's first process. No file can set it.
    #[serde(skip)]
    pub sandbox: Option<PathBuf>,
    /// Variables that a launched server does not get even with `inherit_env`.
    #[serde(skip)]
    pub withheld_env: Vec<String>,
    /// The mistake in its entry of a client's configuration.
    #[serde(skip)]
    pub unusable: Option<BadInput>,
    /// Advice, if its file shows a secret to other users.
    #[serde(skip)]
    pub(crate) exposure: Option<String>,
    /// The secrets that came from environment variables.
    #[serde(skip)]
    secret_variables: Vec<String>,
}

impl Config {
    pub fn is_launched(&self) -> bool {
        !self.command.is_empty()
    }

    /// Whether each launch is confined, and no other server is talked to.
    pub fn is_sandboxed(&self) -> bool {
        self.sandbox.is_some() && self.is_launched()
    }

    /// Whether input that might kill the server may be sent.
    pub fn is_expendable(&self) -> bool {
        self.is_launched() || self.allow_destructive
    }

    /// Rejects a target that cannot work.
    pub fn validate(&self) -> Result<(), BadInput> {
        self.unusable.clone().map_or(Ok(()), Err)?;
        self.header_map()?;
        self.limits.validate()?;
        let passes_port = self.passes(PORT);
        let problem = match &self.url {
            None if !self.is_launched() => "a target needs a `command` or a `url`",
            _ if self.sandbox.is_some() && !self.is_launched() => {
                "--sandbox confines only a server that mcpgrill launches; give its command after `--`"
            }
            Some(url) if self.sandbox.is_some() && !is_on_loopback(&url.replace(PORT, "1")) => {
                "with --sandbox the URL must be the launched server's own, such as http://127.0.0.1:{port}/mcp"
            }
            _ if self.sandbox.is_some() && self.proxy.as_ref().is_some_and(|proxy| !proxy.is_empty()) => {
                "a proxy cannot reach a server in the sandbox; leave out --proxy or --sandbox"
            }
            None if passes_port => "the command takes {port}, so it needs a URL such as http://127.0.0.1:{port}/mcp",
            Some(url) if url.contains(PORT) && !passes_port => {
                "the URL has {port}, so a command must pass {port} to the server, as an argument or in `env`"
            }
            Some(_) if self.transport == Some(Transport::Stdio) => "a URL's transport is http or sse",
            None if self.transport.is_some_and(|it| it != Transport::Stdio) => "that transport needs a `url`",
            _ if self.auth.secrets().any(|token| HeaderValue::try_from(token).is_err()) => {
                "a token in `auth` has a line break or another character that HTTP does not allow"
            }
            Some(url) => return parse_url(&url.replace(PORT, "1")).map(drop).map_err(BadInput),
            None => return Ok(()),
        };
        Err(BadInput(problem.to_owned()))
    }

    /// The URL, with any port where it has `{port}`.
    pub fn any_url(&self) -> Option<Url> {
        parse_url(&self.url.as_ref()?.replace(PORT, "1")).ok()
    }

    pub fn header_map(&self) -> Result<HeaderMap, BadInput> {
        let parse = |(name, value): (&String, &String)| {
            let bad = |part| BadInput(format!("the header `{name}` has a {part} that HTTP does not allow"));
            let name = HeaderName::try_from(name).map_err(|_| bad("name"))?;
            Ok((name, HeaderValue::try_from(value).map_err(|_| bad("value"))?))
        };
        self.headers.iter().map(parse).collect()
    }

    /// Which of `tools` may be called.
    pub fn tool_policy(&self, tools: &[Tool]) -> ToolPolicy {
        ToolPolicy::new(&self.tools, self.probes.values().filter_map(|probe| probe.tool.clone()), tools)
            .sandboxed(self.is_sandboxed())
    }
}

fn is_on_loopback(url: &str) -> bool {
    parse_url(url).is_ok_and(|url| is_loopback(&url))
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        Some(Host::Domain(name)) => name == "localhost",
        None => false,
    }
}

/// The error does not quote `text`, since nothing tells which part of a broken URL is a secret.
pub fn parse_url(text: &str) -> Result<Url, String> {
    match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        Err(error) if text.contains("://") => Err(format!("the URL is not valid: {error}")),
        _ => Err("the URL must start with http:// or https://".to_owned()),
    }
}
