//! Steers an engine through a target's workload.

mod capacity;
mod timeline;

use std::sync::Arc;
use std::time::{Duration, Instant};

use mcpgrill_core::report;
use mcpgrill_core::report::Report;
use mcpgrill_core::report::load::Second;
use mcpgrill_core::target::Target;

use self::timeline::{Leg, Timeline};
use crate::{Engine, Error, Measurement, Options};

/// How often the level is set during a ramp.
const TICK: Duration = Duration::from_millis(100);
const TICKS_A_SECOND: u32 = 10;
/// One call in so many may still be in flight when the clock stops.
const CALLS_FOR_A_STRAGGLER: u64 = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    /// Plays the workload.
    Measure,
    /// Searches for the highest rate that holds the thresholds.
    FindCapacity,
}

/// A second that has just ended.
#[derive(Debug, Clone, Copy)]
pub struct Progress<'a> {
    pub phase: &'a str,
    pub length: Duration,
    pub second: &'a Second,
}

pub async fn run(mut target: Target, goal: Goal, options: Options, show: &dyn Fn(Progress)) -> Result<Report, Error> {
    target.load.validate()?;
    if goal == Goal::FindCapacity {
        capacity::prepare(&mut target.load)?;
    }
    let (timeline, target, interrupt) = (Timeline::of(&target.load), Arc::new(target), options.interrupt.clone());
    let starting = Engine::start(Arc::clone(&target), timeline.most_sessions(), options);
    let Some(engine) = interrupt.run_until_cancelled(starting).await else {
        return Ok(Report { partial: true, ..target.begin_report(report::Kind::Load) });
    };
    let mut driver = Driver { engine: engine?, show };
    driver.engine.open(timeline.first_sessions()).await;
    if !timeline.unmeasured.is_empty() {
        driver.play("warming up", &timeline.unmeasured, Ending::RunOn).await;
    }
    let measured = match goal {
        Goal::Measure => driver.play("measuring", &timeline.measured, Ending::Settle).await.0,
        Goal::FindCapacity => capacity::search(&mut driver, timeline.measured[0], &target.load.thresholds).await,
    };
    Ok(driver.engine.finish(measured).await)
}

struct Driver<'a> {
    engine: Engine,
    show: &'a dyn Fn(Progress),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Ending {
    RunOn,
    /// The calls that are under way at the end are waited for, and count.
    Settle,
}

impl Driver<'_> {
    /// What happened during `legs`, and how far the calls had fallen behind at their end.
    async fn play(&mut self, phase: &str, legs: &[Leg], ending: Ending) -> (Measurement, Duration) {
        let length: Duration = legs.iter().map(|leg| leg.duration).sum();
        let rates = legs.iter().flat_map(|leg| [leg.from.rate, leg.to.rate]).flatten();
        let mut measured = Measurement { highest_rate: rates.reduce(f64::max), ..Measurement::default() };
        let (cpu_before, started_at) = (self.engine.cpu_seconds(), Instant::now());
        let (mut ticks, mut played) = (0, Duration::ZERO);
        while played < length && !self.engine.must_stop() {
            let next = length.min(played + TICK);
            self.engine.steer(timeline::level_at(legs, (played + next) / 2));
            if ticks > 0 && ticks % TICKS_A_SECOND == 0 {
                let counts = self.engine.take();
                let second = self.engine.add_second(&mut measured, &counts);
                (self.show)(Progress { phase, length, second });
            }
            tokio::time::sleep_until((started_at + next).into()).await;
            (ticks, played) = (ticks + 1, next);
        }
        let backlog = self.engine.backlog();
        if ending == Ending::Settle {
            // The clock runs on while an overloaded server catches up, so that the rate is one that it did serve.
            self.engine.wind_down((measured.counts.calls() / CALLS_FOR_A_STRAGGLER) as usize).await;
        }
        measured.seconds = started_at.elapsed().as_millis() as f64 / 1000.0;
        measured.cpu_seconds = self.engine.cpu_seconds() - cpu_before;
        if ending == Ending::Settle {
            self.engine.settle().await;
        }
        let counts = self.engine.take();
        self.engine.add_second(&mut measured, &counts);
        (measured, backlog)
    }
}
