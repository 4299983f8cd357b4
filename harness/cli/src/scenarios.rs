//! Finding and running scenarios, for the command and for `Suite`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use mcpgrill_core::config::scenario::FOLDER;
use mcpgrill_core::report::Report;
use mcpgrill_core::target::Target;
use mcpgrill_protocol::scenario::Scenario;
use mcpgrill_scenarios::{NotRun, Plan, Snapshots};

use crate::exit::Error;
use crate::{console, runtime};

/// `mcpgrill/` beside the target file, or in the current folder where there is no such file.
#[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "a suite names its files"))]
pub fn usual_folder(target: &Target) -> PathBuf {
    let file = if let [flag, file, ..] = &target.invocation[..]
        && flag == "--target"
    {
        file
    } else {
        ""
    };
    Path::new(file).with_file_name(FOLDER)
}

/// Runs `scenarios`, and writes the snapshots that changed.
pub fn run(
    target: &Arc<Target>,
    scenarios: Vec<Scenario>,
    snapshots: Snapshots,
    on_start: &dyn Fn(&Scenario),
) -> Result<Report, Error> {
    runtime::run(async |interrupt| {
        let mut plan = Plan { scenarios, snapshots, monitors: mcpgrill_suites::catalogue().collect(), interrupt };
        let mut report = mcpgrill_scenarios::test(target, &mut plan, on_start).await.map_err(|cause| match cause {
            NotRun::Mistake(mistake) => mistake.into(),
            NotRun::Unreachable(cause) => Error::cannot_test(target, &cause),
        })?;
        for (path, text) in plan.snapshots.changed() {
            match mcpgrill_reports::file::write(&path, &text) {
                Ok(()) => console::tell(&format!("wrote {}", path.display())),
                Err(cause) => report.obstacles.push(cause.0),
            }
        }
        // What a scenario expects is never the SDK's concern.
        if report.failures().any(|failure| !failure.id.starts_with("scenario/")) {
            crate::attribution::attribute(target, &mut report, &plan.interrupt).await;
        }
        Ok(report)
    })
}
