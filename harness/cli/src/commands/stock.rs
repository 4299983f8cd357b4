//! `mcpgrill stock`, which is hidden: it serves the script that records the SDKs' stock servers.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use mcpgrill_reports::saved;
use mcpgrill_suites::sdk;
use serde_json::json;

use crate::args::TargetArgs;
use crate::exit::{Error, Exit, Outcome};
use crate::{console, runtime};

#[derive(Debug, clap::Subcommand)]
pub enum Args {
    /// Print the marks by which the server's SDK is recognised
    Marks(Box<TargetArgs>),
    /// Print each check that fails in these reports, with the way in which it fails
    Failures { reports: Vec<PathBuf> },
}

impl Args {
    pub fn run(self) -> Outcome {
        let printed = match self {
            Self::Marks(target) => {
                let target = Arc::new(target.resolve()?);
                json!(runtime::run(async |interrupt| {
                    interrupt.run_until_cancelled(sdk::observe(&target)).await.ok_or_else(Error::interrupted)
                })?)
            }
            Self::Failures { reports } => {
                let reports = reports.iter().map(|file| saved::read(file)).collect::<Result<Vec<_>, _>>()?;
                let failures = reports.iter().flat_map(|report| report.failures());
                json!(failures.map(|failure| (&failure.id, sdk::way(failure))).collect::<BTreeSet<_>>())
            }
        };
        console::print(&format!("{printed}\n"))?;
        Ok(Exit::Clean)
    }
}
