//! The arguments that say how to reach a URL. They are laid over the target's file.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use mcpgrill_core::target::Target;
use mcpgrill_protocol::Transport;

use super::headings;
use super::words::{flag, switches};

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = headings::NETWORK)]
pub struct NetworkArgs {
    /// Streamable HTTP, or the older HTTP+SSE [default: whichever the URL speaks]
    #[arg(long, value_name = "KIND", value_parser = transport())]
    transport: Option<Transport>,
    /// Trust the certificates in this PEM file, in place of the system's
    #[arg(long, value_name = "FILE")]
    cacert: Option<PathBuf>,
    /// Present this client certificate, a PEM file
    #[arg(long, value_name = "FILE")]
    cert: Option<PathBuf>,
    /// The certificate's private key [default: the one in its file]
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// Do not verify the server's certificate. The report says so
    #[arg(long)]
    insecure: bool,
    /// Connect through this HTTP proxy, or with '' through none [default: HTTPS_PROXY and the like]
    #[arg(long, value_name = "URL")]
    proxy: Option<String>,
}

fn transport() -> impl TypedValueParser<Value = Transport> {
    PossibleValuesParser::new(["http", "sse"]).map(|name| if name == "sse" { Transport::Sse } else { Transport::Http })
}

impl NetworkArgs {
    pub fn lay_over(&self, target: &mut Target) {
        let config = &mut **target;
        config.transport = self.transport.or(config.transport);
        config.insecure |= self.insecure;
        config.proxy = self.proxy.clone().or(config.proxy.take());
        let mut words = vec![flag("--transport", self.transport), flag("--proxy", &self.proxy)];
        let files = [
            ("--cacert", &self.cacert, &mut config.cacert),
            ("--cert", &self.cert, &mut config.cert),
            ("--key", &self.key, &mut config.key),
        ];
        for (name, given, setting) in files {
            let Some(file) = given else { continue };
            // The file's own paths are relative to its folder.
            *setting = Some(std::path::absolute(file).unwrap_or_else(|_| file.clone()));
            words.push(flag(name, [file.display()]));
        }
        words.push(switches([("--insecure", self.insecure)]));
        target.invocation.extend(words.concat());
    }
}
