//! Steps through counts of sessions, and finds where throughput stops following them.

use std::time::Duration;

use mcpgrill_core::report::load::{Second, Stage, Sweep};

use super::play::{Driver, Ending, stage};
use super::timeline::Leg;
use crate::Measurement;

/// Past the knee, throughput grows with less than this power of the sessions: by a fifth when they double.
const FLAT: f64 = 0.25;

/// All steps as one measurement, without the time between them.
pub(super) async fn run(driver: &mut Driver<'_>, steps: &[Leg], warm_up: Duration) -> Measurement {
    let mut whole = Measurement::default();
    for step in steps {
        driver.engine.open(step.to.sessions).await;
        driver.warm_up(&[Leg::holding(step.to, warm_up)]).await;
        if driver.engine.must_stop() {
            break;
        }
        let part = driver.play(&format!("{} sessions", step.to.sessions), &[*step], Ending::Settle).await;
        let opened = part.series.iter().map(|second| second.sessions).max().unwrap_or(0);
        let before = whole.series.len() as u64;
        whole.series.extend(part.series.into_iter().map(|second| Second { second: before + second.second, ..second }));
        whole.counts.merge(&part.counts);
        whole.stages.extend(part.peak.iter().map(stage).map(
            |stage| match part.counts.handshakes.failures.is_empty() {
                true => stage,
                false => Stage { sessions: opened, ..stage },
            },
        ));
        (whole.seconds, whole.cpu_seconds) = (whole.seconds + part.seconds, whole.cpu_seconds + part.cpu_seconds);
        (whole.started_at, whole.peak) = (whole.started_at.or(part.started_at), part.peak);
    }
    Measurement { sweep: Some(Sweep { knee: knee(&whole.stages) }), ..whole }
}

/// None while throughput still rises at the last step.
fn knee(steps: &[Stage]) -> Option<u64> {
    let gains_little =
        |from: &Stage, to: &Stage| to.rate < from.rate * (to.sessions as f64 / from.sessions as f64).powf(FLAT);
    let is_knee = |at: &usize| steps[at + 1..].iter().all(|later| gains_little(&steps[*at], later));
    (0..steps.len().saturating_sub(1)).find(is_knee).map(|at| steps[at].sessions)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_knee_is_where_more_sessions_stop_bringing_more_calls() {
        let knee = |steps: &[(u64, f64)]| {
            knee(&Vec::from_iter(steps.iter().map(|&(sessions, rate)| Stage { sessions, rate, ..Stage::default() })))
        };
        assert_eq!(knee(&[(1, 50.0), (4, 195.0), (16, 200.0), (64, 120.0)]), Some(4));
        assert_eq!(knee(&[(1, 50.0), (4, 200.0), (16, 790.0)]), None);
        assert_eq!(knee(&[(100, 100.0), (110, 110.0)]), None);
        assert_eq!(knee(&[(1, 0.0), (4, 0.0)]), None);
    }
}
