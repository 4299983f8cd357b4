//! The fault matrix: every check passes on the clean reference server, and fails on its fault, at the recorded level and
//! for the recorded reason.
//!
//! `cargo test --test faults -- session/` runs one area; `--list` names every trial. The `alone` trials, which show that a
//! fault fails nothing else, each make a whole run, so they wait for `--ignored`.

mod cells;
mod expected;
mod runs;

use cells::Cell;
use libtest_mimic::{Arguments, Failed, Trial};
use mcpgrill_core::check::Check;
use mcpgrill_core::report::{CheckResult, Status};
use mcpgrill_core::sandbox::Sandbox;
use mcpgrill_protocol::Transport;
use mcpgrill_suites::catalogue;
use mcpgrill_targets::{Fault, faults};
use runs::Run;

/// A run mostly waits, so each core can carry several.
const RUNS_FOR_EACH_CORE: usize = 3;

fn main() -> std::process::ExitCode {
    let mut arguments = Arguments::from_args();
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    arguments.test_threads.get_or_insert(cores * RUNS_FOR_EACH_CORE);

    let sandbox = Sandbox::try_out(env!("CARGO_BIN_EXE_mcpgrill").as_ref());
    let sandbox = sandbox.inspect_err(|reason| eprintln!("the trials that need the sandbox are skipped: {reason}"));
    let mut trials =
        vec![Trial::test("coverage", every_check_has_a_fault), Trial::test("levels", expected::show_each_listed_level)];
    for transport in Transport::ALL {
        for cell in Cell::all_on(*transport) {
            trials.push(Trial::test(format!("clean {cell}"), move || nothing_fails(cell)));
        }
    }
    for fault in faults() {
        let Some(check) =
            catalogue().find(|check| check.id == fault.check_id()).filter(|check| check.is_judged_by_runner())
        else {
            continue;
        };
        for (index, cell) in Cell::showing(fault, check).into_iter().enumerate() {
            // A further fault of a check that also watches may show only in the traffic of other checks.
            let needs_others = check.run.is_some() && check.watch.is_some() && fault.id != check.id && index == 0;
            let only = (!needs_others).then_some(check.id);
            let faulty = Run { cell, profiles: fault.profiles, fault: Some(fault.id), only };
            let name = format!("fault {} {cell}", fault.id);
            let is_skipped = faulty.is_sandboxed() && sandbox.is_err();
            trials.push(
                Trial::test(name.clone(), move || tells_apart(&name, check, faulty)).with_ignored_flag(is_skipped),
            );
            if index == 0 {
                let alone = move || fails_nothing_else(fault, Run { only: None, ..faulty });
                trials.push(Trial::test(format!("alone {} {cell}", fault.id), alone).with_ignored_flag(true));
            }
        }
    }
    let names = trials.iter().map(|trial| trial.name().to_owned()).collect();
    let conclusion = libtest_mimic::run(&arguments, trials);
    expected::save_if_updating(&names);
    conclusion.exit_code()
}

fn every_check_has_a_fault() -> Result<(), Failed> {
    let is_shown =
        |check: &Check| faults().any(|fault| fault.check_id() == check.id && !Cell::showing(fault, check).is_empty());
    let bare: Vec<_> = catalogue().filter(|check| !is_shown(check)).map(|check| check.id).collect();
    if bare.is_empty() { Ok(()) } else { Err(format!("no fault shows {}", bare.join(", ")).into()) }
}

fn nothing_fails(cell: Cell) -> Result<(), Failed> {
    let report = Run { cell, profiles: &[], fault: None, only: None }.report()?;
    none_of("failed on the clean server", report.results.iter().filter(is_bad))
}

fn tells_apart(trial: &str, check: &Check, faulty: Run) -> Result<(), Failed> {
    let clean = Run { fault: None, only: None, ..faulty }.report()?;
    let on_clean: Vec<_> = clean.results.iter().filter(|result| result.id == check.id).collect();
    none_of("failed on the clean server", on_clean.iter().copied().filter(is_bad))?;
    expect_any(Status::Pass, "the clean server", &on_clean)?;
    let report = faulty.report()?;
    let on_fault: Vec<_> = report.results.iter().filter(|result| result.id == check.id).collect();
    expect_any(Status::Fail, "its fault", &on_fault)?;
    expected::fails_as_recorded(trial, &on_fault)
}

fn fails_nothing_else(fault: &Fault, faulty: Run) -> Result<(), Failed> {
    let matches =
        |pattern: &str, id: &str| pattern.strip_suffix('*').map_or(id == pattern, |start| id.starts_with(start));
    let is_declared = |id: &str| id == fault.check_id() || fault.also.iter().any(|pattern| matches(pattern, id));
    let report = faulty.report()?;
    none_of(
        "failed too, which the fault does not declare",
        report.results.iter().filter(is_bad).filter(|r| !is_declared(&r.id)),
    )
}

fn is_bad(result: &&CheckResult) -> bool {
    matches!(result.status, Status::Fail | Status::Error)
}

fn expect_any(status: Status, server: &str, results: &[&CheckResult]) -> Result<(), Failed> {
    if results.iter().any(|result| result.status == status) {
        return Ok(());
    }
    Err(format!("expected `{status}` on {server}, but found:\n{}", describe(results.iter().copied())).into())
}

fn none_of<'a>(problem: &str, results: impl Iterator<Item = &'a CheckResult>) -> Result<(), Failed> {
    match describe(results) {
        lines if lines.is_empty() => Ok(()),
        lines => Err(format!("these {problem}:\n{lines}").into()),
    }
}

fn describe<'a>(results: impl Iterator<Item = &'a CheckResult>) -> String {
    let line = |result: &CheckResult| {
        let details = [&result.subject, &result.expected, &result.found, &result.reason].into_iter().flatten();
        format!("  {} {}: {}\n", result.id, result.status, details.cloned().collect::<Vec<_>>().join(" | "))
    };
    results.map(line).collect()
}
