//! Reports to test with.

use mcpgrill_core::report::fuzz::{Coverage, FuzzReport, LeftAlone};
use mcpgrill_core::report::load::*;
use mcpgrill_core::report::{Kind, Level, Report};
use mcpgrill_core::target::Target;
use mcpgrill_protocol::Revision;
use serde_json::{Value, json};

use crate::{Diff, Document, Matrix};

/// A report with a result for each line of `id revision level status [subject]`.
pub fn report(lines: &[&str]) -> Report {
    let mut report = Report { target: "orders".to_owned(), ..Target::default().begin_report(Kind::Check) };
    for line in lines {
        let words: Vec<_> = line.split(' ').collect();
        let mut result = json!({"id": words[0], "revision": words[1], "level": words[2], "status": words[3]});
        (result["transport"], result["subject"]) = (json!("stdio"), json!(words.get(4)));
        if words[3] == "fail" {
            (result["expected"], result["found"]) = (json!("right"), json!("wrong"));
        }
        report.results.push(serde_json::from_value(result).unwrap());
    }
    let is_graded = |revision: &Revision| report.results.iter().any(|result| result.revision == *revision);
    Report { revisions: Revision::ALL.into_iter().filter(is_graded).collect(), ..report }
}

pub fn passing() -> Report {
    report(&["a/b 2025-06-18 must pass"])
}

pub fn offering(surface: Value) -> Report {
    Report { surface: Some(serde_json::from_value(surface).unwrap()), ..passing() }
}

/// A closed loop of one session, whose calls take these many milliseconds in each second.
pub fn loaded(latencies: &[f64]) -> Report {
    let latency = |ms: f64| Latency { p50: ms, p90: ms, p95: ms, p99: 2.0 * ms, p999: 3.0 * ms, max: 4.0 * ms };
    let second = |(second, ms): (u64, &f64)| {
        let server = Some(Usage::default());
        Second {
            second,
            calls: (1000.0 / ms) as u64,
            sessions: 1,
            latency_ms: latency(*ms),
            failed: 0,
            server,
            seconds: None,
        }
    };
    let series: Vec<_> = (1..).zip(latencies).map(second).collect();
    let calls: u64 = series.iter().map(|second| second.calls).sum();
    let rate = calls as f64 / series.len() as f64;
    let mut each_call: Vec<_> = series.iter().flat_map(|it| vec![it.latency_ms.p50; it.calls as usize]).collect();
    each_call.sort_by(f64::total_cmp);
    let latency_ms = latency(each_call[each_call.len() / 2]);
    let load = LoadReport { calls, sessions: 1, rate, latency_ms, series, ..Default::default() };
    Report { kind: Kind::Load, load: Some(load), ..passing() }
}

pub fn diff(old: &Report, new: &Report) -> Diff {
    let gating = [Level::Must, Level::Robustness, Level::Policy, Level::Should];
    Diff::between(("old", &old.clone().into()), ("new", &new.clone().into()), &gating).unwrap()
}

/// Each change as `kind name: detail`, after a `!` if it is a regression.
pub fn changes(old: &Report, new: &Report) -> Vec<String> {
    let mark = |is_regression| if is_regression { "! " } else { "" };
    let changes = diff(old, new).changes.into_iter();
    changes.map(|it| format!("{}{} {}: {}", mark(it.regression), it.kind, it.name, it.detail)).collect()
}

/// One document of each kind, with every optional part present and `text` wherever a server's words can be.
pub fn documents(text: &str) -> [Document; 3] {
    let some = || Some(text.to_owned());
    let mut full = loaded(&[1.0, 2.0, 1.0]);
    full.results =
        report(&["a/b 2025-06-18 must fail", "a/c 2025-06-18 advice fail", "b/d 2025-06-18 must untested"]).results;
    for result in &mut full.results {
        (result.subject, result.found, result.reason, result.repeat, result.link) =
            (some(), some(), some(), some(), some());
        result.conversation = serde_json::from_value(json!([{"direction": "received", "text": text}])).unwrap();
    }
    (full.results[1].accepted, full.results[2].promised) = (some(), true);
    let surface =
        json!({"server": {"name": text}, "instructions": text, "tools": [{"name": text, "description": text}]});
    (full.surface, full.file, full.pinned) = (offering(surface).surface, some(), full.revisions.clone());
    [&mut full.obstacles, &mut full.filters, &mut full.stale].into_iter().for_each(|list| list.extend(some()));
    let tools = vec![Coverage { name: text.to_owned(), ..Coverage::default() }];
    full.fuzz = Some(FuzzReport { tools, left_alone: vec![LeftAlone::default()], ..FuzzReport::default() });
    let load = full.load.as_mut().unwrap();
    load.operations = vec![Operation { name: text.to_owned(), ..Operation::default() }];
    load.capacity = Some(Capacity { steps: vec![CapacityStep::default()], ..Capacity::default() });
    load.pacing = Some(Pacing::default());

    let diff = diff(&Report { surface: offering(json!({})).surface, ..loaded(&[1.0]) }, &full);
    let matrix = Matrix { reports: vec![passing(), full.clone()], untested: [(text.into(), text.into())].into() };
    [full.into(), Document::Diff(diff), Document::Matrix(matrix)]
}
