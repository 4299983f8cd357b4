//! What makes the server fit for production.

pub mod account;
pub mod audit;
pub mod carrier;
mod discovery;
pub mod fetch;
mod gate;
pub mod limits;
mod tokens;

use std::path::PathBuf;

pub use gate::protect;

use crate::call::Call;
use crate::protocol;
use crate::rpc::Answer;

#[derive(Debug, Default)]
pub struct Settings {
    /// HTTP requests need a token from the issuer at `ORDERS_ISSUER`, whose keys are at `ORDERS_JWKS`.
    pub needs_tokens: bool,
    pub limits: limits::Settings,
    /// What is recorded of each tool call in the file `ORDERS_AUDIT`. With no fields there is no file.
    pub audit_fields: Vec<&'static str>,
    /// How the carrier at `ORDERS_CARRIER` is asked.
    pub carrier: Option<carrier::Settings>,
}

#[derive(Debug)]
pub struct Production {
    issuer: Option<tokens::Issuer>,
    usage: limits::Usage,
    baskets: account::Baskets,
    pub audit_file: Option<PathBuf>,
    pub carrier_url: Option<String>,
}

/// Who is calling. The HTTP transports find it among a request's extensions, as an `Arc<Caller>`.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Caller {
    /// Empty on an open server.
    pub subject: String,
    pub tenant: String,
}

impl Production {
    pub fn new(settings: &crate::settings::Settings) -> Result<Self, String> {
        let settings = &settings.production;
        let issuer = variable("ORDERS_ISSUER", settings.needs_tokens)?;
        let jwks = variable("ORDERS_JWKS", settings.needs_tokens)?;
        Ok(Self {
            issuer: issuer.zip(jwks).map(|(url, jwks_url)| tokens::Issuer::new(url, jwks_url)),
            usage: limits::Usage::default(),
            baskets: account::Baskets::default(),
            audit_file: variable("ORDERS_AUDIT", !settings.audit_fields.is_empty())?.map(PathBuf::from),
            carrier_url: variable("ORDERS_CARRIER", settings.carrier.is_some())?,
        })
    }
}

fn variable(name: &str, is_needed: bool) -> Result<Option<String>, String> {
    let read = || std::env::var(name).map_err(|_| format!("this profile needs the environment variable {name}"));
    is_needed.then(read).transpose()
}

/// Serves one request within the server's policies.
pub async fn serve(call: &Call) -> Answer {
    let entry = audit::Entry::begin(call);
    let answer = match limits::admit(call) {
        Ok(()) => protocol::serve(call).await.map(|result| limits::bound(call, result)),
        Err(refusal) => Err(refusal),
    };
    if let Some(entry) = entry {
        entry.end(&answer);
    }
    answer
}
