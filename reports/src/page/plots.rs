//! What is plotted of a load run.

use mcpgrill_core::report::load::{CapacityStep, LoadReport, Second};

const MIB: f64 = 1024.0 * 1024.0;
const TIME: &str = "seconds";

pub struct Plot {
    pub title: &'static str,
    /// What the horizontal axis counts.
    pub axis: &'static str,
    pub lines: Vec<Line>,
}

pub struct Line {
    pub name: &'static str,
    pub points: Vec<(f64, f64)>,
}

type Measure = (&'static str, fn(&Second) -> Option<f64>);

const OVER_TIME: &[(&str, &[Measure])] = &[
    (
        "Latency, ms",
        &[
            ("p50", |second| (second.calls > 0).then_some(second.latency_ms.p50)),
            ("p95", |second| (second.calls > 0).then_some(second.latency_ms.p95)),
            ("p99", |second| (second.calls > 0).then_some(second.latency_ms.p99)),
        ],
    ),
    ("Throughput, calls a second", &[("", |second| Some(second.calls as f64))]),
    ("Errors a second", &[("", |second| Some(second.failed as f64))]),
    ("Server memory, MiB", &[("", |second| Some(second.server?.memory_bytes as f64 / MIB))]),
];

impl Plot {
    pub fn all(load: &LoadReport) -> Vec<Self> {
        let plots = OVER_TIME.iter().map(|(title, measures)| Self::over_time(title, measures, load));
        let capacity = load.capacity.iter().map(|capacity| Self::capacity(&capacity.steps));
        capacity.chain(plots).filter(|plot| plot.lines.iter().any(|line| !line.points.is_empty())).collect()
    }

    /// The latency and throughput of two runs, one over the other.
    pub fn compared(old: &[Second], new: &[Second]) -> Vec<Self> {
        let plot = |title, measure: fn(&Second) -> Option<f64>| Self {
            title,
            axis: TIME,
            lines: vec![Line::over_time("new", new, measure), Line::over_time("old", old, measure)],
        };
        let plots = [
            plot("Median latency, ms", |second| (second.calls > 0).then_some(second.latency_ms.p50)),
            plot("Throughput, calls a second", |second| Some(second.calls as f64)),
        ];
        plots.into_iter().filter(|_| !old.is_empty() && !new.is_empty()).collect()
    }

    fn over_time(title: &'static str, measures: &[Measure], load: &LoadReport) -> Self {
        let lines = measures.iter().map(|&(name, measure)| Line::over_time(name, &load.series, measure)).collect();
        Self { title, axis: TIME, lines }
    }

    fn capacity(steps: &[CapacityStep]) -> Self {
        let line = |name, measure: fn(&CapacityStep) -> f64| Line {
            name,
            points: steps.iter().map(|step| (step.asked_rate, measure(step))).collect(),
        };
        let lines = vec![line("p50", |step| step.latency_ms.p50), line("p99", |step| step.latency_ms.p99)];
        Self { title: "Latency by rate, ms", axis: "calls a second", lines }
    }
}

impl Line {
    fn over_time(name: &'static str, series: &[Second], measure: fn(&Second) -> Option<f64>) -> Self {
        Self {
            name,
            points: series.iter().filter_map(|second| Some((second.second as f64, measure(second)?))).collect(),
        }
    }
}
