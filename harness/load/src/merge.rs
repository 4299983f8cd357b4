//! Joins the reports of runs that loaded one server at the same time.

use mcpgrill_core::BadInput;
use mcpgrill_core::check::Setting;
use mcpgrill_core::config::workload::Threshold;
use mcpgrill_core::report::load::{Latency, LoadReport, Second};
use mcpgrill_core::report::{CheckResult, Report};
use mcpgrill_core::target::Target;

use crate::checks::{FIGURE_CHECKS, THRESHOLD};
use crate::{Counts, checks};

/// Each part comes with the name that errors call it by. The parts' own thresholds and `thresholds` are judged anew.
pub fn merge(parts: &[(String, Report)], thresholds: &[Threshold]) -> Result<Report, BadInput> {
    let Some((_, first)) = parts.first() else { return Err(BadInput("there is no report to merge".to_owned())) };
    let loads = parts.iter().map(|(name, part)| figures_of(name, part, first)).collect::<Result<Vec<_>, _>>()?;
    let names = distinct(loads.iter().flat_map(|load| &load.operations).map(|operation| operation.name.clone()));
    let scenarios = distinct(loads.iter().flat_map(|load| &load.scenarios).map(|scenario| scenario.name.clone()));
    let mut counts = Counts::default();
    for ((name, _), load) in parts.iter().zip(&loads) {
        counts.merge(&Counts::restore(load, &names, &scenarios).map_err(|cause| BadInput(format!("{name}: {cause}")))?);
    }
    let load = LoadReport { scenarios: counts.scenario_figures(&scenarios), ..join(&counts, &names, &loads) };

    let reports = || parts.iter().map(|(_, part)| part);
    let superseded: Vec<_> = loads.iter().flat_map(|load| checks::obstacles(load)).collect();
    let obstacles = reports().flat_map(|part| part.obstacles.clone()).filter(|words| !superseded.contains(words));
    let mut merged = Report {
        partial: reports().any(|part| part.partial),
        obstacles: distinct(obstacles.chain(checks::obstacles(&load))),
        results: results(reports().flat_map(|part| &part.results), &load, thresholds, first),
        load: Some(load),
        stale: Vec::new(),
        ..first.clone()
    };
    merged.run.started = reports().map(|part| part.run.started.clone()).min().unwrap_or_default();
    merged.run.seconds = reports().map(|part| part.run.seconds).fold(0.0, f64::max);
    for traces in reports().skip(1).filter_map(|part| part.run.traces.as_ref()) {
        merged.run.traces.get_or_insert_default().merge(traces);
    }
    Ok(merged)
}

fn figures_of<'a>(name: &str, part: &'a Report, first: &Report) -> Result<&'a LoadReport, BadInput> {
    let problem = match &part.load {
        Some(load) if load.capacity.is_some() => "is a capacity search, whose steps do not add up",
        Some(load) if load.sweep.is_some() => "is a sweep, whose steps do not add up",
        Some(_) if (&part.revisions, part.transport) != (&first.revisions, first.transport) => {
            "differs from the first report in its revision or transport"
        }
        Some(load) if !part.revisions.is_empty() => return Ok(load),
        _ => "holds no figures of `load`",
    };
    Err(BadInput(format!("{name} {problem}")))
}

fn join(counts: &Counts, names: &[String], loads: &[&LoadReport]) -> LoadReport {
    let longest = |seconds: fn(&LoadReport) -> f64| loads.iter().map(|load| seconds(load)).fold(0.0, f64::max);
    let rate = loads.iter().filter_map(|load| Some(load.pacing.as_ref()?.rate)).reduce(|sum, rate| sum + rate);
    let mut joined = counts.figures(names, longest(|load| load.seconds), rate);
    joined.handshakes.startup_seconds = longest(|load| load.handshakes.startup_seconds);
    joined.protocol = distinct(loads.iter().map(|load| load.protocol.clone())).join(", ");
    joined.notes = distinct(loads.iter().flat_map(|load| load.notes.clone()));
    joined.asked_sessions = loads.iter().try_fold(0_u64, |sum, load| Some(sum.saturating_add(load.asked_sessions?)));
    if let Some(pacing) = &mut joined.pacing {
        let parts = || loads.iter().filter_map(|load| load.pacing.as_ref());
        pacing.unit = parts().find_map(|part| part.unit.clone());
        pacing.behind_seconds = parts().filter_map(|part| part.behind_seconds).reduce(f64::max);
    }
    joined.needed_sessions = loads.iter().filter_map(|load| load.needed_sessions).max();
    for load in loads {
        joined.outages.extend_from_slice(&load.outages);
        joined.sessions = joined.sessions.saturating_add(load.sessions);
        joined.unmeasured_calls = joined.unmeasured_calls.saturating_add(load.unmeasured_calls);
        joined.generator.threads = joined.generator.threads.saturating_add(load.generator.threads);
        joined.workers.extend_from_slice(&load.workers);
        joined.generator.cpu_seconds += load.generator.cpu_seconds;
        joined.generator.saturated |= load.generator.saturated;
        joined.series.resize(joined.series.len().max(load.series.len()), Second::default());
        joined.series.iter_mut().zip(&load.series).for_each(|(sum, second)| add_second(sum, second));
    }
    joined
}

/// Seconds store no histograms, so each percentile is the highest of the parts'. The true one is no higher.
fn add_second(sum: &mut Second, part: &Second) {
    let highest = |percentile: fn(&Latency) -> f64| percentile(&sum.latency_ms).max(percentile(&part.latency_ms));
    *sum = Second {
        second: part.second,
        seconds: if sum.second == 0 {
            part.seconds
        } else {
            Some(sum.length().max(part.length())).filter(|it| *it != 1.0)
        },
        calls: sum.calls.saturating_add(part.calls),
        failed: sum.failed.saturating_add(part.failed),
        sessions: sum.sessions.saturating_add(part.sessions),
        latency_ms: Latency {
            p50: highest(|latency| latency.p50),
            p90: highest(|latency| latency.p90),
            p95: highest(|latency| latency.p95),
            p99: highest(|latency| latency.p99),
            p999: highest(|latency| latency.p999),
            max: highest(|latency| latency.max),
        },
        server: sum.server.or(part.server),
    };
}

/// The gravest result of each check, but what follows from the figures is judged from the joined ones.
fn results<'a>(
    parts: impl Iterator<Item = &'a CheckResult>,
    load: &LoadReport,
    thresholds: &[Threshold],
    first: &Report,
) -> Vec<CheckResult> {
    let is_of_figures = |result: &CheckResult| FIGURE_CHECKS.iter().any(|check| check.id == result.id);
    let (superseded, mut results): (Vec<_>, Vec<_>) = parts.cloned().partition(is_of_figures);
    let stated = superseded.iter().filter(|result| result.id == THRESHOLD.id);
    let stated = stated.filter_map(|result| result.subject.as_deref()?.parse().ok());
    let thresholds = distinct(stated.chain(thresholds.iter().cloned()));
    let setting = Setting { target: &Target::default(), revision: first.revisions[0], transport: first.transport };
    let judged = checks::judge_figures(load, &thresholds, &setting);
    results.extend(judged.into_iter().map(|result| CheckResult { repeat: None, ..result }));
    results.sort_by(|a, b| (a.key(), a.status, a.level).cmp(&(b.key(), b.status, b.level)));
    results.dedup_by(|later, earlier| later.key() == earlier.key());
    results.iter_mut().for_each(|result| result.accepted = None);
    results
}

fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.fold(Vec::new(), |mut kept, item| {
        kept.extend(Some(item).filter(|item| !kept.contains(item)));
        kept
    })
}
