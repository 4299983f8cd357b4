//! A user's scenarios as tests.

use std::path::PathBuf;
use std::sync::Arc;

use libtest_mimic::{Arguments, Trial};
use mcpgrill_core::config::scenario;
use mcpgrill_core::target::Target;
use mcpgrill_reports::{Baseline, Case, Outcome};
use mcpgrill_scenarios::Snapshots;

use crate::exit::{Error, Exit};
use crate::scenarios;

/// The test that stands for all that is about the run, and for the passive checks that watch it.
const WATCHED: &str = "scenario-traffic";

/// One run serves those that the command line selects.
pub(super) fn all(
    paths: &[PathBuf],
    target: &Arc<Target>,
    baseline: Option<&Baseline>,
    arguments: &Arguments,
) -> Result<Vec<Trial>, Error> {
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    let mut all = scenario::read_all(paths, &target.scrubber)?;
    if all.is_empty() {
        return Err(Error { exit: Exit::CannotTest, message: format!("found no scenario in {}", paths[0].display()) });
    }
    let (snapshots, ids) = (Snapshots::read(&all, false)?, Vec::from_iter(all.iter().map(|it| scenario::id(&it.name))));
    let is_selected = |id: &str| !arguments.list && !arguments.is_filtered_out(&Trial::test(id, || Ok(())));
    all.retain(|it| is_selected(WATCHED) || is_selected(&scenario::id(&it.name)));
    let mut cases = Vec::new();
    if !all.is_empty() {
        let mut report = scenarios::run(target, all, snapshots, &|_| {})?;
        if report.partial {
            return Err(Error::interrupted());
        }
        baseline.inspect(|baseline| baseline.apply(&mut report));
        // A passive check may fail on other traffic than this.
        report.stale.retain(|entry| entry.starts_with("scenario/"));
        cases = Case::of_report(&report);
    }
    for case in &mut cases {
        if !ids.contains(&case.id) {
            case.details =
                format!("{}\n{}", case.id, if case.details.is_empty() { &case.message } else { &case.details });
            case.id = WATCHED.to_owned();
        } else if case.outcome == Outcome::Skipped {
            case.outcome = Outcome::Broken;
        }
    }
    Ok(ids.iter().map(String::as_str).chain([WATCHED]).map(|id| super::trial(id, &cases)).collect())
}
