//! Changes in throughput, latency and errors that are larger than the runs' own noise.
//!
//! Figures are compared as ratios, so all the arithmetic is on their logarithms.

use mcpgrill_core::report::load::{LoadReport, Second};
use serde::{Deserialize, Serialize};

use super::{Change, ChangeKind, Diff};

/// How many standard errors a change must exceed.
const CONFIDENCE: f64 = 3.0;
/// Two runs also differ by what lasts through a whole run, such as the machine's state, which neither's seconds show.
const SMALLEST_RATIO: f64 = 1.15;
/// A tail rests on few calls, and a capacity on few steps.
const SMALLEST_TAIL_RATIO: f64 = 2.0;
const SMALLEST_CAPACITY_RATIO: f64 = 1.25;
/// Latencies closer than these differ by how soon a sleeping core wakes, or by one time slice.
const SMALLEST_MS: f64 = 0.05;
const SMALLEST_TAIL_MS: f64 = 5.0;
const SMALLEST_ERROR_SHARE: f64 = 0.001;
/// Noise that would hide a change of this ratio earns a note.
const LOUD_RATIO: f64 = 1.3;
/// The standard deviation of a normal distribution, in median absolute deviations.
const SPREAD_PER_MEDIAN_DEVIATION: f64 = 1.4826;

/// A figure of both runs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Compared {
    pub name: String,
    pub unit: String,
    pub old: f64,
    pub new: f64,
}

struct Figure {
    name: String,
    unit: &'static str,
    values: [f64; 2],
    more_is_better: bool,
    /// The ratio by which the values must differ.
    noise: f64,
}

pub fn compare(old: &LoadReport, new: &LoadReport, diff: &mut Diff) {
    diff.changes.extend(errors(old, new));
    diff.figures = side_by_side(old, new);
    let figures = match figures(old, new, diff.floor.map_or(SMALLEST_RATIO, |floor| 1.0 + floor)) {
        Ok(figures) => figures,
        Err(why) => return diff.notes.push(format!("Throughput and latency are not compared: {why}.")),
    };
    let known = diff.changes.len();
    for figure in figures.iter().filter(|figure| figure.has_changed()) {
        let slower = if figure.is_worse() { new } else { old };
        if slower.generator.saturated {
            diff.notes.push(format!("The {} differs, but mcpgrill was the limit in the slower run.", figure.name));
        } else {
            diff.changes.push(figure.change());
        }
    }
    let quietest = figures.iter().map(|figure| figure.noise).fold(f64::MAX, f64::min);
    if diff.changes.len() == known && quietest > LOUD_RATIO {
        let percent = 100.0 * (quietest - 1.0);
        diff.notes.push(format!("The runs are so noisy that a change under {percent:.0}% cannot show: run longer."));
    }
}

fn side_by_side(old: &LoadReport, new: &LoadReport) -> Vec<Compared> {
    type Read = fn(&LoadReport) -> Option<f64>;
    let of_the_whole: [(_, _, Read); _] = [
        ("capacity", "/s", |run| run.capacity.as_ref()?.rate),
        ("throughput", "/s", |run| Some(run.rate)),
        ("latency p50", "ms", |run| Some(run.latency_ms.p50)),
        ("latency p95", "ms", |run| Some(run.latency_ms.p95)),
        ("latency p99", "ms", |run| Some(run.latency_ms.p99)),
        ("failed calls", "%", |run| Some(100.0 * run.failed as f64 / run.calls.max(1) as f64)),
        ("sessions", "", |run| Some(run.sessions as f64)),
        ("server memory", "MiB", |run| Some((run.series.last()?.server?.memory_bytes >> 20) as f64)),
    ];
    let compared = |name, unit: &str, old, new| Compared { name, unit: unit.to_owned(), old, new };
    let of_the_whole = of_the_whole
        .into_iter()
        .filter_map(|(name, unit, read)| Some(compared(name.into(), unit, read(old)?, read(new)?)));
    let of_operations = old.operations.iter().filter(|_| old.operations.len() > 1).filter_map(|before| {
        let after = new.operations.iter().find(|after| after.name == before.name)?;
        Some(compared(format!("latency p50 of {}", before.name), "ms", before.latency_ms.p50, after.latency_ms.p50))
    });
    of_the_whole.chain(of_operations).collect()
}

/// The error says why the runs are not comparable. No ratio below `smallest_ratio` counts.
fn figures(old: &LoadReport, new: &LoadReport, smallest_ratio: f64) -> Result<Vec<Figure>, &'static str> {
    let runs = [old, new];
    let per_second =
        |name: &str, values, noise| Figure { name: name.into(), unit: "/s", values, more_is_better: true, noise };
    if let (Some(before), Some(after)) = (&old.capacity, &new.capacity) {
        let capacity = [before, after].map(|capacity| capacity.rate.unwrap_or(0.0));
        let figure = per_second("capacity", capacity, SMALLEST_CAPACITY_RATIO.max(smallest_ratio));
        return if before.objective == after.objective { Ok(vec![figure]) } else { Err("the objectives differ") };
    }
    let [asked_before, asked_after] = runs.map(|run| run.pacing.as_ref().map_or(Err(run.sessions), |it| Ok(it.rate)));
    if asked_before != asked_after
        || !old.operations.iter().map(|it| &it.name).eq(new.operations.iter().map(|it| &it.name))
    {
        return Err("the runs differ in their sessions, rate or operations");
    }
    if runs.iter().any(|run| run.series.len() < 2) {
        return Err("a run of under two seconds does not show its noise");
    }

    let noise = |measure: fn(&Second) -> f64, error: fn(&[f64]) -> f64| {
        let [before, after] = runs.map(|run| error(&deviations(&run.series, measure)));
        (CONFIDENCE * before.hypot(after)).exp()
    };
    let latency = |name: String, values: [f64; 2], noise: f64, smallest_ms: f64| {
        let noise = noise.max(1.0 + smallest_ms / values[0].min(values[1]).max(f64::EPSILON));
        Figure { name, unit: " ms", values, more_is_better: false, noise }
    };
    let median_noise = noise(|second| second.latency_ms.p50, error_of_median).max(smallest_ratio);
    let tail_noise = noise(|second| second.latency_ms.p99, error_of_mean).max(SMALLEST_TAIL_RATIO.max(smallest_ratio));
    let mut figures = vec![
        latency("latency p50".into(), runs.map(|run| run.latency_ms.p50), median_noise, SMALLEST_MS),
        latency("latency p99".into(), runs.map(|run| run.latency_ms.p99), tail_noise, SMALLEST_TAIL_MS),
    ];
    // An open loop sends at the rate that it was given.
    if old.pacing.is_none() {
        let rate_noise = noise(Second::rate, error_of_mean).max(smallest_ratio);
        figures.insert(0, per_second("throughput", runs.map(|run| run.rate), rate_noise));
    }
    for (before, after) in old.operations.iter().zip(&new.operations).filter(|_| old.operations.len() > 1) {
        // One operation's median rests on its share of the calls.
        let share = (before.calls.max(1) as f64 / old.calls.max(1) as f64).min(1.0);
        let (name, values) = (format!("latency p50 of {}", before.name), [before, after].map(|it| it.latency_ms.p50));
        figures.push(latency(name, values, median_noise.powf(share.powf(-0.25)), SMALLEST_MS));
    }
    Ok(figures)
}

/// How far each second's logarithm of a measure lies from their median, the nearest first.
fn deviations(series: &[Second], measure: fn(&Second) -> f64) -> Vec<f64> {
    // The last second also holds the calls that were in flight at the end.
    let whole = if series.len() > 2 { &series[..series.len() - 1] } else { series };
    let mut logs: Vec<_> = whole.iter().map(measure).filter(|value| *value > 0.0).map(f64::ln).collect();
    logs.sort_by(f64::total_cmp);
    let median = middle(&logs);
    let mut deviations: Vec<_> = logs.iter().map(|log| (log - median).abs()).collect();
    deviations.sort_by(f64::total_cmp);
    deviations
}

fn middle(sorted: &[f64]) -> f64 {
    sorted.get(sorted.len() / 2).copied().unwrap_or(0.0)
}

/// One stall moves the whole run's figure little, and must not deafen the comparison.
fn error_of_mean(deviations: &[f64]) -> f64 {
    let kept = &deviations[..deviations.len() - (deviations.len() + 3) / 10];
    let variance = kept.iter().map(|deviation| deviation.powi(2)).sum::<f64>() / (kept.len().max(2) - 1) as f64;
    standard_error(variance.sqrt(), kept.len())
}

/// A median hardly moves with a minority of disturbed seconds, so they are no part of its error either.
fn error_of_median(deviations: &[f64]) -> f64 {
    standard_error(SPREAD_PER_MEDIAN_DEVIATION * middle(deviations), deviations.len())
}

/// Neighbouring seconds are alike, so n of them count as the square root of n.
fn standard_error(spread: f64, seconds: usize) -> f64 {
    spread / (seconds.max(2) as f64).powf(0.25)
}

fn errors(old: &LoadReport, new: &LoadReport) -> Option<Change> {
    let [before, after] = [old, new].map(|run| run.failed as f64 / run.calls.max(1) as f64);
    let variance = |share: f64, run: &LoadReport| share * (1.0 - share) / run.calls.max(1) as f64;
    let noise = (CONFIDENCE * (variance(before, old) + variance(after, new)).sqrt()).max(SMALLEST_ERROR_SHARE);
    let detail = format!("went from {:.2}% to {:.2}%", 100.0 * before, 100.0 * after);
    ((after - before).abs() > noise)
        .then(|| Change::new(ChangeKind::Performance, "failed calls", detail, after > before))
}

impl Figure {
    fn has_changed(&self) -> bool {
        let [old, new] = self.values;
        old.max(new) > old.min(new) * self.noise
    }

    fn is_worse(&self) -> bool {
        (self.values[1] < self.values[0]) == self.more_is_better
    }

    fn change(&self) -> Change {
        let ([old, new], unit) = (self.values, self.unit);
        let digits = if old.min(new) < 100.0 { 2 } else { 0 };
        let (change, noise) = (100.0 * (new / old - 1.0), 100.0 * (self.noise - 1.0));
        let size = if old > 0.0 { format!(" ({change:+.0}%, where noise is {noise:.0}%)") } else { String::new() };
        let detail = format!("went from {old:.digits$}{unit} to {new:.digits$}{unit}{size}");
        Change::new(ChangeKind::Performance, &self.name, detail, self.is_worse())
    }
}
