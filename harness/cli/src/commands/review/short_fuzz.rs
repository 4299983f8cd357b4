//! A short fuzz of each tool that may be called, as part of a review.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use mcpgrill_core::report::{CheckResult, Report, Status};
use mcpgrill_core::target::Target;
use mcpgrill_fuzz::{CHECKS, Plan, Progress};
use mcpgrill_protocol::Globs;
use mcpgrill_protocol::surface::Tool;
use tokio_util::sync::CancellationToken;

use crate::args::SelectionArgs;
use crate::commands::fuzz::watchers;
use crate::console;

/// Fixed, so that an unchanged server gets an unchanged review.
const SEED: u64 = 1;
const CASES_FOR_A_TOOL: u64 = 48;
/// Only slow tools, and the shrinking of findings, take this long.
const LONGEST: Duration = Duration::from_secs(30);

/// Adds the fuzz to `report`, which holds the checks' results.
pub async fn add(
    report: &mut Report,
    target: &Target,
    selection: &SelectionArgs,
    findings: &Path,
    interrupt: &CancellationToken,
) {
    let tools = report.surface.as_ref().map_or(&[][..], |surface| &surface.tools);
    let policy = target.tool_policy(tools);
    let is_fuzzed = |tool: &&Tool| policy.may_fuzz(tool.name()) && !tool.runs_only_as_task();
    let only = Globs::of_names(tools.iter().filter(is_fuzzed).map(Tool::name));
    if only.is_empty() || !CHECKS.iter().any(|check| selection.selects(check)) {
        return;
    }
    let mut target = target.clone();
    // The oldest that was graded is the handshake revision, which most clients speak.
    target.revisions = report.revisions.iter().copied().take(1).collect();
    let target = Arc::new(target);
    let plan = Plan {
        seed: SEED,
        only,
        needs_each: false,
        cases: CASES_FOR_A_TOOL,
        duration: LONGEST,
        folder: findings.to_owned(),
        saved: Vec::new(),
        watchers: watchers(),
        interrupt: interrupt.clone(),
    };
    let spinner = console::progress_bar("fuzzing: {human_pos} cases");
    let show = |step: Progress| {
        if let Progress::Searching { cases, .. } = step {
            spinner.set_position(cases);
        }
    };
    let fuzzed = mcpgrill_fuzz::fuzz(Arc::clone(&target), &plan, &show).await;
    spinner.finish_and_clear();
    match fuzzed {
        Ok(fuzzed) => merge(report, fuzzed, &target, selection),
        Err(cause) => report.obstacles.push(target.scrubber.text(&format!("no tool was fuzzed: {}", cause.0))),
    }
}

fn merge(report: &mut Report, fuzzed: Report, target: &Target, selection: &SelectionArgs) {
    let is_selected = |id: &str| {
        CHECKS.iter().chain(mcpgrill_suites::catalogue()).any(|check| check.id == id && selection.selects(check))
    };
    let is_news = |result: &CheckResult| result.status == Status::Fail || result.id.starts_with("fuzz/");
    for mut result in fuzzed.results.into_iter().filter(|result| is_news(result) && is_selected(&result.id)) {
        // What was not saved as a finding comes again only with the same cases.
        if result.repeat.as_ref().is_some_and(|repeat| repeat.starts_with("mcpgrill fuzz")) {
            result.repeat = Some(target.repeat_command("review", &["--revision", result.revision.as_str()]));
        }
        report.results.push(result);
    }
    // Where the checks and the fuzz judged the same thing, the graver verdict stands, and of two alike the checks'.
    report.results.sort_by(|a, b| (a.key(), a.status, a.level).cmp(&(b.key(), b.status, b.level)));
    report.results.dedup_by(|later, first| later.key() == first.key());
    report.called.get_or_insert_default().extend(fuzzed.called.into_iter().flatten());
    report.obstacles.extend(fuzzed.obstacles);
    let launches = [&report.run, &fuzzed.run].map(|run| run.figures.get("launches").and_then(|it| it.as_u64()));
    report.run.figures.insert("launches".to_owned(), launches.into_iter().flatten().sum::<u64>().into());
    report.fuzz = fuzzed.fuzz;
}
