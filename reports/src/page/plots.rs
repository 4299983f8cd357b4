//! What is plotted of a load run.

use mcpgrill_core::report::load::{CapacityStep, LoadReport, Second, Stage};

const MIB: f64 = 1024.0 * 1024.0;
const TIME: &str = "seconds";

pub struct Plot {
    pub title: &'static str,
    /// What the horizontal axis counts.
    pub axis: &'static str,
    /// Where it has any, the points stand evenly apart at 0, 1, 2 and so on, and these name them.
    pub steps: Vec<String>,
    /// It takes the page's width, so that those above and below it share its axis.
    pub is_wide: bool,
    pub lines: Vec<Line>,
}

pub struct Line {
    pub name: &'static str,
    /// With no height where nothing was measured.
    pub points: Vec<(f64, Option<f64>)>,
}

type Measure<T> = (&'static str, fn(&T) -> Option<f64>);

const OVER_TIME: &[(&str, &[Measure<Second>])] = &[
    ("Throughput, calls a second", &[("", |second| Some(second.rate()))]),
    (
        "Latency, ms",
        &[
            ("p50", |second| (second.calls > 0).then_some(second.latency_ms.p50)),
            ("p95", |second| (second.calls > 0).then_some(second.latency_ms.p95)),
            ("p99", |second| (second.calls > 0).then_some(second.latency_ms.p99)),
        ],
    ),
    ("Errors a second", &[("", |second| Some(second.failed as f64 / second.length()))]),
    ("Open sessions", &[("", |second| Some(second.sessions as f64))]),
    ("Server CPU, % of a core", &[("", |second| Some(second.server?.cpu_percent))]),
    ("Server memory, MiB", &[("", |second| Some(second.server?.memory_bytes as f64 / MIB))]),
    (
        "Server files and threads",
        &[
            ("open files", |second| Some(second.server?.open_files as f64)),
            ("threads", |second| Some(second.server?.threads as f64).filter(|threads| *threads > 0.0)),
        ],
    ),
];

impl Plot {
    pub fn over_time(series: &[Second]) -> Vec<Self> {
        let plot = |&(title, measures): &(_, &[Measure<Second>])| {
            let lines = measures.iter().map(|&(name, measure)| Line::over_time(name, series, measure)).collect();
            Self { title, axis: TIME, steps: Vec::new(), is_wide: true, lines }
        };
        OVER_TIME.iter().map(plot).filter(Self::has_points).collect()
    }

    /// The latency and throughput of two runs, one over the other.
    pub fn compared(old: &[Second], new: &[Second]) -> Vec<Self> {
        let plot = |title, measure: fn(&Second) -> Option<f64>| {
            let lines = vec![Line::over_time("new", new, measure), Line::over_time("old", old, measure)];
            Self { title, axis: TIME, steps: Vec::new(), is_wide: false, lines }
        };
        let plots = [
            plot("Median latency, ms", |second| (second.calls > 0).then_some(second.latency_ms.p50)),
            plot("Throughput, calls a second", |second| Some(second.rate())),
        ];
        plots.into_iter().filter(|_| !old.is_empty() && !new.is_empty()).collect()
    }

    pub fn distribution(load: &LoadReport) -> Vec<Self> {
        let points = &load.distribution;
        let plot = Self::by_step(("Latency, ms", "percentile"), points, |it| it.percent, &[("", |it| Some(it.ms))]);
        plot.map(|plot| Self { is_wide: true, ..plot }).into_iter().collect()
    }

    pub fn capacity(steps: &[CapacityStep]) -> Vec<Self> {
        let latency: &[Measure<CapacityStep>] =
            &[("p50", |it| Some(it.latency_ms.p50)), ("p99", |it| Some(it.latency_ms.p99))];
        let plot = |title, measures| Self::by_step((title, "rate asked for"), steps, |it| it.asked_rate, measures);
        let served: &[Measure<CapacityStep>] = &[("", |it| Some(it.rate))];
        [plot("Throughput, calls a second", served), plot("Latency by rate, ms", latency)]
            .into_iter()
            .flatten()
            .collect()
    }

    pub fn sweep(steps: &[Stage]) -> Vec<Self> {
        let latency: &[Measure<Stage>] = &[
            ("p50", |it| (it.calls > 0).then_some(it.latency_ms.p50)),
            ("p99", |it| (it.calls > 0).then_some(it.latency_ms.p99)),
        ];
        let plot = |title, measures| Self::by_step((title, "sessions"), steps, |it| it.sessions as f64, measures);
        let served: &[Measure<Stage>] = &[("", |it| Some(it.rate))];
        [plot("Successful calls a second", served), plot("Latency, ms", latency)].into_iter().flatten().collect()
    }

    fn by_step<T>(
        (title, axis): (&'static str, &'static str),
        steps: &[T],
        name: fn(&T) -> f64,
        measures: &[Measure<T>],
    ) -> Option<Self> {
        let line = |&(name, measure): &Measure<T>| Line {
            name,
            points: steps.iter().enumerate().map(|(index, step)| (index as f64, measure(step))).collect(),
        };
        let (steps, lines) =
            (steps.iter().map(|step| name(step).to_string()).collect(), measures.iter().map(line).collect());
        Some(Self { title, axis, steps, is_wide: false, lines }).filter(Self::has_points)
    }

    fn has_points(&self) -> bool {
        self.lines.iter().flat_map(|line| &line.points).any(|(_, height)| height.is_some())
    }
}

impl Line {
    fn over_time(name: &'static str, series: &[Second], measure: fn(&Second) -> Option<f64>) -> Self {
        let point = |time: &mut f64, second: &Second| {
            *time += second.length();
            Some((*time, measure(second)))
        };
        Self { name, points: series.iter().scan(0.0, point).collect() }
    }
}
