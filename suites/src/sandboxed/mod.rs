//! What only the sandbox shows: which files a call reaches and writes, and how it ends with no network.

mod canary;
mod offline;
mod opening;
mod traversal;
mod writes;

use std::rc::Rc;

use mcpgrill_core::sandbox::Sandbox;

use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[writes::READ_ONLY, traversal::STAYS_IN_FOLDER, offline::FAILS_READABLY];

const ALWAYS: &[Clause] = &[robustness(V2024_11_05, "")];
/// How many of the server's folders get planted files.
const MOST_FOLDERS: usize = 3;

/// A verdict for each tool or template.
type Verdicts = Rc<[(String, Verdict)]>;

fn sandbox(cx: &Cx) -> Result<&Sandbox, Stop> {
    cx.sandbox().ok_or_else(|| Stop::untested("let mcpgrill launch the server, and pass --sandbox"))
}

/// What a tool does with files does not depend on the revision, so `judge` runs once.
async fn about_each(cx: &Cx, key: &str, judge: impl Future<Output = Verdicts>, unseen: &str) -> Verdict {
    let verdicts = cx.once_per_run(key, judge).await;
    verdicts.iter().for_each(|(subject, verdict)| cx.about(subject, verdict.clone()));
    if verdicts.is_empty() { Err(Stop::not_applicable(unseen)) } else { Ok(()) }
}

fn cannot_plant(error: std::io::Error) -> Stop {
    Stop::untested(format!("a file could not be put into the sandbox: {error}"))
}

fn too_many_files() -> Stop {
    Stop::untested("the server has written too many files to compare them")
}
