//! Searches for the highest rate that holds the thresholds: doubling until one fails, then halving the gap.

use std::num::NonZeroUsize;
use std::time::Duration;

use mcpgrill_core::BadInput;
use mcpgrill_core::config::workload::{HIGHEST_RATE, Measure, Threshold, Workload};
use mcpgrill_core::report::load::{Capacity, CapacityStep, LoadReport};

use super::play::{Driver, Ending};
use super::timeline::Leg;
use crate::checks::figure;
use crate::{Level, Measurement, Peak};

const FIRST_RATE: f64 = 50.0;
const LOWEST_RATE: f64 = 1.0;
const STEP: Duration = Duration::from_secs(3);
const SESSIONS: usize = 64;
const LATENCY_OBJECTIVE: &str = "p99<500ms";
const ERROR_OBJECTIVE: &str = "errors<1%";
/// The search ends when the lowest rate that failed is within this factor of the highest that held.
const PRECISION: f64 = 1.1;

/// Fills in what the search needs and the workload leaves out.
pub(super) fn prepare(workload: &mut Workload) -> Result<(), BadInput> {
    if !workload.stages.is_empty() || !workload.think.is_zero() || !workload.sweep.is_empty() || workload.has_arrivals()
    {
        let words =
            "--find-capacity sets the pace itself, so it takes no stages or think time, no sweep and no arrivals";
        return Err(BadInput(words.to_owned()));
    }
    workload.rate.get_or_insert(FIRST_RATE);
    workload.duration.get_or_insert(STEP);
    workload.sessions = workload.sessions.or(NonZeroUsize::new(SESSIONS));
    let limits = |unit| objective(&workload.thresholds).any(|threshold| threshold.measure.unit() == unit);
    let missing = [(LATENCY_OBJECTIVE, "ms"), (ERROR_OBJECTIVE, "%")].into_iter().filter(|(_, unit)| !limits(*unit));
    let missing: Vec<Threshold> = missing.filter_map(|(text, _)| text.parse().ok()).collect();
    workload.thresholds.extend(missing);
    Ok(())
}

/// The measurement of the best step, or of the lowest if none held.
pub(super) async fn search(driver: &mut Driver<'_>, first: Leg, thresholds: &[Threshold]) -> Measurement {
    let mut capacity =
        Capacity { objective: objective(thresholds).map(Threshold::to_string).collect(), ..Capacity::default() };
    let (mut best, mut next) = (Measurement::default(), first.to.rate);
    let (mut overloaded, mut unloaded) = (None, None);
    while let Some(asked_rate) = next {
        let leg = Leg::holding(Level { rate: next, ..first.to }, first.duration);
        let measured = driver.play(&format!("trying {asked_rate}/s"), &[leg], Ending::Settle).await;
        let mut load = measured.counts.figures(&driver.engine.operations(), measured.seconds, next);
        load.scenarios = measured.counts.scenario_figures(&driver.engine.scenarios());
        let is_cut_short = driver.engine.must_stop();
        let held = !is_cut_short && measured.behind.is_none() && holds(thresholds, &load);
        // The first rate that holds is the lowest, as is the last that fails.
        if held {
            unloaded.get_or_insert_with(|| measured.counts.clone());
        } else {
            overloaded.clone_from(&measured.peak);
        }
        if held || capacity.rate.is_none() {
            (best, capacity.rate) = (measured, next.filter(|_| held));
        }
        let LoadReport { rate, calls, failed, latency_ms, .. } = load;
        capacity.steps.push(CapacityStep { asked_rate, rate, calls, failed, latency_ms, held });
        let failed_at = capacity.steps.iter().filter(|step| !step.held).map(|step| step.asked_rate).reduce(f64::min);
        next = next_rate(capacity.rate, failed_at).filter(|_| !is_cut_short);
    }
    capacity.steps.sort_by(|a, b| a.asked_rate.total_cmp(&b.asked_rate));
    // A rate that was close to the limit says nothing of the server at ease.
    let is_light =
        capacity.rate.zip(capacity.steps.first()).is_some_and(|(rate, first)| 2.0 * first.asked_rate <= rate);
    let peak = overloaded.or(best.peak.take()).map(|peak| Peak { unloaded: unloaded.filter(|_| is_light), ..peak });
    Measurement { capacity: Some(capacity), peak, ..best }
}

/// The thresholds that get harder to hold as the rate rises.
fn objective(thresholds: &[Threshold]) -> impl Iterator<Item = &Threshold> {
    let is_of_calls = |measure| {
        !matches!(measure, Measure::Rate | Measure::Sessions | Measure::HandshakeP99 | Measure::HandshakeErrors)
    };
    thresholds.iter().filter(move |threshold| is_of_calls(threshold.measure))
}

fn holds(thresholds: &[Threshold], load: &LoadReport) -> bool {
    let keeps_to = |threshold: &Threshold| figure(threshold, load).is_none_or(|figure| threshold.holds_for(figure));
    load.calls > 0 && objective(thresholds).all(keeps_to)
}

fn next_rate(held: Option<f64>, failed: Option<f64>) -> Option<f64> {
    match (held, failed) {
        (Some(held), None) => Some(2.0 * held).filter(|rate| *rate <= HIGHEST_RATE),
        (None, failed) => Some((failed? / 2.0).floor()).filter(|rate| *rate >= LOWEST_RATE),
        (Some(held), Some(failed)) => {
            Some(f64::midpoint(held, failed).floor()).filter(|rate| *rate > held && failed > held * PRECISION)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_ends_just_below_any_capacity() {
        for capacity in [0.5, 1.0, 7.0, 49.0, 50.0, 1234.0, 90_000.0] {
            let (mut held, mut failed, mut next) = (None, None, Some(FIRST_RATE));
            while let Some(rate) = next {
                *(if rate <= capacity { &mut held } else { &mut failed }) = next;
                next = next_rate(held, failed);
            }
            assert_eq!(held.is_some(), capacity >= LOWEST_RATE);
            assert!(held.is_none_or(|held| held <= capacity && held * PRECISION >= capacity), "{capacity}: {held:?}");
        }
    }
}
