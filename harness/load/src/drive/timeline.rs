//! The level of load at each moment of a workload.

use std::time::Duration;

use mcpgrill_core::config::workload::Workload;

use crate::Level;

const DURATION: Duration = Duration::from_secs(10);
const SWEEP_STEP: Duration = Duration::from_secs(5);
const SESSIONS: usize = 10;
/// An open loop gets enough sessions for answers that take this many seconds, within these bounds.
const EXPECTED_LATENCY: f64 = 0.25;
const MOST_SESSIONS_UNASKED: usize = 1000;

/// A steady move from one level to another.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Leg {
    pub from: Level,
    pub to: Level,
    pub duration: Duration,
}

#[derive(Debug)]
pub(super) struct Timeline {
    /// The ramp and the warm-up.
    pub unmeasured: Vec<Leg>,
    /// At least one.
    pub measured: Vec<Leg>,
}

impl Leg {
    pub fn holding(level: Level, duration: Duration) -> Self {
        Self { from: level, to: level, duration }
    }
}

impl Timeline {
    pub fn of(workload: &Workload) -> Self {
        if !workload.sweep.is_empty() {
            let step = |sessions| Leg::holding(Level { sessions, rate: None }, workload.duration.unwrap_or(SWEEP_STEP));
            return Self { unmeasured: Vec::new(), measured: workload.sweep.iter().map(|it| step(it.get())).collect() };
        }
        let start = starting_level(workload);
        let foot = if workload.is_open() { Level::paused(start.sessions) } else { Level { sessions: 1, ..start } };
        let unmeasured =
            [Leg { from: foot, to: start, duration: workload.ramp }, Leg::holding(start, workload.warm_up)];
        let stages = workload.stages.iter().scan(start, |level, stage| {
            let to = Level {
                sessions: stage.sessions.unwrap_or(level.sessions),
                rate: stage.rate.or(stage.arrivals).or(level.rate),
            };
            Some(Leg { from: std::mem::replace(level, to), to, duration: stage.duration })
        });
        let hold = workload.stages.is_empty().then(|| Leg::holding(start, workload.duration.unwrap_or(DURATION)));
        Self {
            unmeasured: unmeasured.into_iter().filter(|leg| !leg.duration.is_zero()).collect(),
            measured: stages.chain(hold).collect(),
        }
    }

    pub fn first_sessions(&self) -> usize {
        self.legs().find(|leg| !leg.duration.is_zero()).map_or(0, |leg| leg.from.sessions)
    }

    pub fn most_sessions(&self) -> usize {
        self.legs().map(|leg| leg.from.sessions.max(leg.to.sessions)).max().unwrap_or(0)
    }

    fn legs(&self) -> impl Iterator<Item = &Leg> {
        self.unmeasured.iter().chain(&self.measured)
    }
}

/// What stages move, and the workload does not set, starts from nothing.
fn starting_level(workload: &Workload) -> Level {
    let usual_sessions = match workload.rates().reduce(f64::max) {
        _ if workload.session_counts().next().is_some() => 1,
        Some(_) if workload.has_arrivals() => MOST_SESSIONS_UNASKED,
        Some(rate) => ((rate * EXPECTED_LATENCY) as usize).clamp(SESSIONS, MOST_SESSIONS_UNASKED),
        None => SESSIONS,
    };
    let rate = workload.is_open().then(|| workload.rate.or(workload.arrivals).unwrap_or(0.0));
    Level { sessions: workload.sessions.map_or(usual_sessions, usize::from), rate }
}

pub(super) fn level_at(legs: &[Leg], mut time: Duration) -> Level {
    for Leg { from, to, duration } in legs {
        if time < *duration {
            let between = |from: f64, to: f64| from + (to - from) * time.div_duration_f64(*duration);
            // Rounded up, so that a ramp does reach its top.
            let sessions = between(from.sessions as f64, to.sessions as f64).ceil() as usize;
            return Level { sessions, rate: from.rate.zip(to.rate).map(|(from, to)| between(from, to)) };
        }
        time -= *duration;
    }
    legs.last().map_or(Level::paused(0), |leg| leg.to)
}

#[cfg(test)]
mod tests {
    use mcpgrill_core::target::Target;

    use super::*;

    #[test]
    fn stages_move_steadily_from_the_level_before() {
        let stages =
            "[{ duration = '2s', rate = 100 }, { duration = '0s', sessions = 8 }, { duration = '4s', rate = 0 }]";
        let file = format!("load = {{ sessions = 4, warm_up = '1s', stages = {stages} }}");
        let timeline = Timeline::of(&Target::from_toml(&file, "t.toml").unwrap().load);
        let at = |seconds| level_at(&timeline.measured, Duration::from_secs(seconds));
        assert_eq!(at(1), Level { sessions: 4, rate: Some(50.0) });
        assert_eq!(at(3), Level { sessions: 8, rate: Some(75.0) });
        assert_eq!((timeline.first_sessions(), timeline.most_sessions(), timeline.unmeasured.len()), (4, 8, 1));
    }
}
