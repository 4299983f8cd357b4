//! The figures of a load run.

use mcpgrill_core::report::Report;
use mcpgrill_core::report::load::{Capacity, Latency, LoadReport, Second, Usage};

use super::style::{draw, field, heading, line};
use crate::table::{Cell, Table, Tone};
use crate::words::{count, one_line};

const EXAMPLE_BYTES: usize = 110;
const CURVE_WIDTH: f64 = 24.0;
const TREND_WIDTH: usize = 60;
const BLOCKS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub(super) fn section(report: &Report) -> String {
    let Some(load) = &report.load else { return String::new() };
    let notes: String = load.notes.iter().map(|note| line(Tone::Warn, note)).collect();
    let tables = [operations(load), failures(load), notes].into_iter().filter(|text| !text.is_empty());
    let capacity = load.capacity.as_ref().map(capacity).unwrap_or_default();
    capacity + &heading("Load") + &summary(load) + &tables.map(|text| format!("\n{text}")).collect::<String>()
}

fn summary(load: &LoadReport) -> String {
    let LoadReport { calls, failed, seconds, rate, handshakes, generator, .. } = load;
    let asked = load.pacing.as_ref().map(|pacing| format!(" (asked for {:.0})", pacing.rate)).unwrap_or_default();
    let streams = Some(handshakes.streams).filter(|streams| *streams > 0);
    let streams = streams.map(|streams| format!(", {}", count(streams as usize, "idle stream"))).unwrap_or_default();
    let opened = format!(
        "{} over {}{streams}; {}, {} failed, p50 {}, p99 {}",
        load.sessions,
        load.protocol,
        count(handshakes.attempts as usize, "handshake"),
        handshakes.failed,
        time(handshakes.latency_ms.p50),
        time(handshakes.latency_ms.p99)
    );
    let own_cpu = format!("{:.2} s of CPU on {}", generator.cpu_seconds, count(generator.threads as usize, "thread"));
    let rows = [
        (
            "calls",
            Some(format!("{calls} in {seconds:.1} s, {rate:.0} a second{asked}, {} failed", share(*failed, *calls))),
        ),
        ("latency", Some(percentiles(&load.latency_ms))),
        ("send lag", load.pacing.as_ref().map(|pacing| percentiles(&pacing.send_lag_ms))),
        ("sessions", Some(opened)),
        ("rate", trend(&load.series, |second| second.calls as f64, |most| format!("{most} calls"))),
        ("p99", trend(&load.series, |second| second.latency_ms.p99, time)),
        ("server", server(load)),
        ("generator", Some(own_cpu)),
    ];
    rows.into_iter().filter_map(|(label, text)| Some(field(label, text?))).collect()
}

fn server(load: &LoadReport) -> Option<String> {
    let usages: Vec<Usage> = load.series.iter().filter_map(|second| second.server).collect();
    let (first, last) = (usages.first()?, usages.last()?);
    let cpu = usages.iter().map(|usage| usage.cpu_percent).sum::<f64>() / usages.len() as f64;
    let files = usages.iter().map(|usage| usage.open_files).max()?;
    let (from, to) = (first.memory_bytes >> 20, last.memory_bytes >> 20);
    Some(format!("{cpu:.0}% of a core, memory from {from} to {to} MiB, up to {files} open files"))
}

/// One block for each second, or for the highest of several.
fn trend(series: &[Second], figure: fn(&Second) -> f64, spell: fn(f64) -> String) -> Option<String> {
    let highest = |seconds: &[Second]| seconds.iter().map(figure).fold(0.0, f64::max);
    let top = Some(highest(series)).filter(|top| *top > 0.0 && series.len() > 2)?;
    let block = |seconds| BLOCKS[(highest(seconds) / top * (BLOCKS.len() - 1) as f64).round() as usize];
    let blocks: String = series.chunks(series.len().div_ceil(TREND_WIDTH)).map(block).collect();
    Some(format!("{blocks}  highest second: {}", spell(top)))
}

fn operations(load: &LoadReport) -> String {
    let mut table =
        Table::new(["operation", ">calls", ">failed", ">invalid", ">p50", ">p99", ">first byte", ">bytes", ">tokens"]);
    for operation in &load.operations {
        let bad = |part| Cell::new(if part > 0 { Tone::Bad } else { Tone::Plain }, share(part, operation.calls));
        table.row([
            one_line(&operation.name, 40).into(),
            operation.calls.into(),
            bad(operation.failed),
            bad(operation.invalid),
            time(operation.latency_ms.p50).into(),
            time(operation.latency_ms.p99).into(),
            time(operation.first_byte_ms.p50).into(),
            operation.result_bytes.round().into(),
            operation.result_tokens.into(),
        ]);
    }
    draw(&table)
}

fn failures(load: &LoadReport) -> String {
    let mut table = Table::new(["failure", "of", ">count", "example"]);
    for (stage, failures) in [("calls", &load.failures), ("handshakes", &load.handshakes.failures)] {
        for (kind, count) in failures {
            let example = one_line(load.failure_examples.get(kind).map_or("", String::as_str), EXAMPLE_BYTES);
            table.row([Cell::new(Tone::Bad, kind), stage.into(), count.into(), Cell::new(Tone::Dim, example)]);
        }
    }
    draw(&table)
}

fn capacity(capacity: &Capacity) -> String {
    let objective = capacity.objective.join(" and ");
    let title = match capacity.rate {
        Some(rate) => format!("Capacity: {rate} calls a second hold {objective}"),
        None => format!("Capacity: no rate held {objective}"),
    };
    // On a logarithmic scale, since latency rises by orders of magnitude past the knee.
    let height = |latency: &Latency| (latency.p99 * 10.0).max(1.0).ln();
    let top = capacity.steps.iter().map(|step| height(&step.latency_ms)).fold(1.0, f64::max);
    let mut table = Table::new([">asked", ">calls/s", ">failed", ">p50", ">p99", "", ""]);
    for step in &capacity.steps {
        let (tone, word) = if step.held { (Tone::Good, "held") } else { (Tone::Bad, "failed") };
        table.row([
            step.asked_rate.into(),
            step.rate.round().into(),
            share(step.failed, step.calls).into(),
            time(step.latency_ms.p50).into(),
            time(step.latency_ms.p99).into(),
            Cell::new(tone, word),
            Cell::new(tone, "▇".repeat((CURVE_WIDTH * height(&step.latency_ms) / top).ceil() as usize)),
        ]);
    }
    heading(title) + &draw(&table)
}

fn percentiles(latency: &Latency) -> String {
    let Latency { p50, p90, p95, p99, p999, max } = *latency;
    let named = [("p50", p50), ("p90", p90), ("p95", p95), ("p99", p99), ("p99.9", p999), ("max", max)];
    named.map(|(name, ms)| format!("{name} {}", time(ms))).join("   ")
}

fn time(ms: f64) -> String {
    match ms {
        ..1.0 => format!("{:.0} µs", ms * 1000.0),
        ..10.0 => format!("{ms:.2} ms"),
        ..1000.0 => format!("{ms:.1} ms"),
        _ => format!("{:.2} s", ms / 1000.0),
    }
}

fn share(part: u64, whole: u64) -> String {
    if part == 0 { "0".to_owned() } else { format!("{part} ({:.2}%)", 100.0 * part as f64 / whole as f64) }
}
