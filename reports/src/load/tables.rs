//! The figures of a load run, as rows and tables.

use mcpgrill_core::report::load::{Capacity, Latency, LoadReport, Usage};

use super::{share, time};
use crate::table::{Cell, Table, Tone};
use crate::words::{count, one_line};

const NAME_BYTES: usize = 60;

/// A label and a text for each fact about the whole run.
pub fn summary(load: &LoadReport) -> Vec<(&'static str, String)> {
    let LoadReport { calls, failed, seconds, rate, generator, .. } = load;
    let asked = load.pacing.as_ref().map(|pacing| {
        let unit = pacing.unit.as_ref().map(|unit| format!(" {unit}")).unwrap_or_default();
        format!(" (asked for {}{unit})", (pacing.rate * 100.0).round() / 100.0)
    });
    let (asked, failed) = (asked.unwrap_or_default(), share(*failed, *calls));
    let own_cpu = format!("{:.2} s of CPU on {}", generator.cpu_seconds, count(generator.threads as usize, "thread"));
    let rows = [
        ("calls", Some(format!("{calls} in {seconds:.1} s, {rate:.0} a second{asked}, {failed} failed"))),
        ("latency", Some(percentiles(&load.latency_ms))),
        ("send lag", load.pacing.as_ref().map(|pacing| percentiles(&pacing.send_lag_ms))),
        ("sessions", Some(sessions(load))),
        ("streams", streams(load)),
        ("server", server(load)),
        ("generator", Some(own_cpu)),
    ];
    rows.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
}

fn sessions(LoadReport { sessions, asked_sessions, protocol, handshakes, .. }: &LoadReport) -> String {
    let asked = asked_sessions.filter(|asked| asked > sessions).map(|asked| format!(" of {asked}")).unwrap_or_default();
    let abandoned =
        if handshakes.abandoned > 0 { format!("; {} abandoned", handshakes.abandoned) } else { String::new() };
    let (attempts, Latency { p50, p99, .. }) =
        (count(handshakes.attempts as usize, "handshake"), handshakes.latency_ms);
    let failed = handshakes.failed;
    format!(
        "{sessions}{asked} over {protocol}; {attempts}, {failed} failed, p50 {}, p99 {}{abandoned}",
        time(p50),
        time(p99)
    )
}

fn streams(LoadReport { handshakes, .. }: &LoadReport) -> Option<String> {
    let held = count(Some(handshakes.streams).filter(|streams| *streams > 0)? as usize, "idle stream");
    Some(match handshakes.streams_closed {
        0 => format!("{held}, held to the end"),
        closed => {
            format!("{held}, which the server closed {} and mcpgrill opened again", count(closed as usize, "time"))
        }
    })
}

fn server(load: &LoadReport) -> Option<String> {
    let usages: Vec<Usage> = load.series.iter().filter_map(|second| second.server).collect();
    let (first, last) = (usages.first()?, usages.last()?);
    let cpu = usages.iter().map(|usage| usage.cpu_percent).sum::<f64>() / usages.len() as f64;
    let files = usages.iter().map(|usage| usage.open_files).max()?;
    let (from, to) = (first.memory_bytes >> 20, last.memory_bytes >> 20);
    let idle =
        load.idle_session_bytes.map(|bytes| format!(" ({} KiB for an idle session)", bytes >> 10)).unwrap_or_default();
    Some(format!("{cpu:.0}% of a core, memory from {from} to {to} MiB{idle}, up to {files} open files"))
}

pub fn operations(load: &LoadReport) -> Table {
    let kind = if load.scenarios.is_empty() { "operation" } else { "step" };
    let mut table =
        Table::new([kind, ">calls", ">failed", ">invalid", ">p50", ">p99", ">first byte", ">bytes", ">tokens"]);
    for operation in &load.operations {
        let time = |ms| if operation.calls > 0 { time(ms) } else { String::new() };
        table.row([
            one_line(&operation.name, NAME_BYTES).into(),
            operation.calls.into(),
            bad(operation.failed, operation.calls),
            bad(operation.invalid, operation.calls),
            time(operation.latency_ms.p50).into(),
            time(operation.latency_ms.p99).into(),
            time(operation.first_byte_ms.p50).into(),
            operation.result_bytes.round().into(),
            operation.result_tokens.into(),
        ]);
    }
    table
}

pub fn scenarios(load: &LoadReport) -> Table {
    let mut table = Table::new(["scenario", ">runs", ">failed", ">p50", ">p95", ">p99"]);
    for scenario in &load.scenarios {
        let counts =
            [one_line(&scenario.name, NAME_BYTES).into(), scenario.runs.into(), bad(scenario.failed, scenario.runs)];
        table.row(counts.into_iter().chain(times(&scenario.latency_ms, scenario.runs)));
    }
    table
}

/// With their title.
pub fn stages(load: &LoadReport) -> (String, Table) {
    let knee = load.sweep.and_then(|sweep| sweep.knee);
    let title = match (load.sweep, knee) {
        (_, Some(knee)) => {
            format!("Sweep: the knee is at {}, and more mostly add to the wait", count(knee as usize, "session"))
        }
        (Some(_), None) => "Sweep: no knee among these steps".to_owned(),
        (None, None) => "Stages".to_owned(),
    };
    let asked = if load.pacing.is_some() { ">to a rate of" } else { "" };
    let mut table = Table::new([">sessions", asked, ">seconds", ">succeeded/s", ">failed", ">p50", ">p95", ">p99", ""]);
    for stage in &load.stages {
        let load = [
            stage.sessions.into(),
            stage.asked_rate.map(|rate| rate.to_string()).unwrap_or_default().into(),
            format!("{:.1}", stage.seconds).into(),
            stage.rate.round().into(),
            bad(stage.failed, stage.calls),
        ];
        let mark = Cell::new(Tone::Strong, if knee == Some(stage.sessions) { "knee" } else { "" });
        table.row(load.into_iter().chain(times(&stage.latency_ms, stage.calls)).chain([mark]));
    }
    (title, table)
}

/// With its title.
pub fn capacity(capacity: &Capacity, load: &LoadReport) -> (String, Table) {
    let objective = capacity.objective.join(" and ");
    let unit = load.pacing.as_ref().and_then(|pacing| pacing.unit.as_deref()).unwrap_or("calls");
    let title = match (capacity.rate, load.needed_sessions) {
        (Some(rate), None) => format!("Capacity: {rate} {unit} a second hold {objective}"),
        (Some(rate), Some(_)) => format!("Capacity: at least {rate} {unit} a second hold {objective}"),
        (None, _) => format!("Capacity: no rate held {objective}"),
    };
    let mut table = Table::new([">asked", ">calls/s", ">failed", ">p50", ">p95", ">p99", ""]);
    for step in &capacity.steps {
        let verdict = match (step.held, load.needed_sessions) {
            (true, _) => Cell::new(Tone::Good, "held"),
            (false, None) => Cell::new(Tone::Bad, "failed"),
            (false, Some(_)) => Cell::new(Tone::Warn, "too few sessions"),
        };
        let counts = [step.asked_rate.into(), step.rate.round().into(), bad(step.failed, step.calls)];
        table.row(counts.into_iter().chain(times(&step.latency_ms, step.calls)).chain([verdict]));
    }
    (title, table)
}

pub fn outages(load: &LoadReport) -> Table {
    let mut table = Table::new(["outage or restart", ">calls lost", ">time to recover"]);
    for outage in &load.outages {
        let recovery = outage.recovery_seconds.map_or("never".to_owned(), |seconds| time(1000.0 * seconds));
        table.row([
            Cell::new(Tone::Bad, format!("at {:.1} s", outage.at_second)),
            outage.calls_lost.into(),
            recovery.into(),
        ]);
    }
    table
}

pub fn failures(load: &LoadReport, example_bytes: usize) -> Table {
    let mut table = Table::new(["failure", "of", ">count", "example"]);
    for (stage, failures) in [("calls", &load.failures), ("handshakes", &load.handshakes.failures)] {
        for (kind, count) in failures {
            let example = one_line(load.failure_examples.get(kind).map_or("", String::as_str), example_bytes);
            table.row([Cell::new(Tone::Bad, kind), stage.into(), count.into(), Cell::new(Tone::Dim, example)]);
        }
    }
    table
}

fn bad(part: u64, whole: u64) -> Cell {
    Cell::new(if part > 0 { Tone::Bad } else { Tone::Plain }, share(part, whole))
}

fn times(latency: &Latency, calls: u64) -> [Cell; 3] {
    [latency.p50, latency.p95, latency.p99].map(|ms| if calls > 0 { time(ms).into() } else { "".into() })
}

fn percentiles(latency: &Latency) -> String {
    let Latency { p50, p90, p95, p99, p999, max } = *latency;
    let named = [("p50", p50), ("p90", p90), ("p95", p95), ("p99", p99), ("p99.9", p999), ("max", max)];
    named.map(|(name, ms)| format!("{name} {}", time(ms))).join(",  ")
}
