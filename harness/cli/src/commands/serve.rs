//! `mcpgrill serve`.

use clap::builder::{PossibleValue, PossibleValuesParser};
use mcpgrill_core::BadInput;
use mcpgrill_targets::{Server, profiles};

use crate::exit::{Error, Exit, Outcome};
use crate::{console, runtime};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Serve Streamable HTTP at /mcp and HTTP+SSE at /sse on this loopback port (0 picks one), in place of stdio
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Break the rule of the check with this id. `mcpgrill list` shows the ids
    #[arg(long, value_name = "ID")]
    fault: Option<String>,
    /// Behave in another way that is just as correct
    #[arg(long = "profile", value_name = "NAME", value_parser = profile_names())]
    profiles: Vec<String>,
}

impl Args {
    pub fn run(self) -> Outcome {
        let server = Server::new(&self.profiles, self.fault.as_deref()).map_err(BadInput)?;
        runtime::run(async |interrupt| {
            let serving = async {
                let Some(port) = self.port else { return server.serve_stdio().await };
                server.serve_http(port, |address| console::tell(&format!("serving http://{address}/mcp"))).await
            };
            match interrupt.run_until_cancelled(serving).await {
                Some(Err(error)) => Err(Error { exit: Exit::CannotTest, message: format!("cannot serve: {error}") }),
                _ => Ok(Exit::Clean),
            }
        })
    }
}

fn profile_names() -> PossibleValuesParser {
    PossibleValuesParser::new(profiles().map(|profile| PossibleValue::new(profile.name).help(profile.about)))
}
