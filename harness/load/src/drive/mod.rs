//! Steers an engine through a target's workload.

mod capacity;
mod play;
mod sweep;
mod timeline;

use std::sync::Arc;
use std::time::Duration;

use mcpgrill_core::report;
use mcpgrill_core::report::Report;
use mcpgrill_core::report::load::Second;
use mcpgrill_core::target::Target;

use self::play::{Driver, Ending};
use self::timeline::Timeline;
use crate::{Engine, Error, Options};

/// In churn on a launched server, unless the workload says.
const USUAL_ABANDON: f64 = 0.5;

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
    if target.is_launched() && target.load.has_churn() {
        target.load.abandon.get_or_insert(USUAL_ABANDON);
    }
    let (timeline, target, interrupt) = (Timeline::of(&target.load), Arc::new(target), options.interrupt.clone());
    let (workload, most_sessions) = (&target.load, timeline.most_sessions());
    let starting = Engine::start(Arc::clone(&target), most_sessions, options);
    let Some(engine) = interrupt.run_until_cancelled(starting).await else {
        return Ok(Report { partial: true, ..target.begin_report(report::Kind::Load) });
    };
    let mut driver = Driver { engine: engine?, show };
    let mut measured = if workload.sweep.is_empty() {
        driver.engine.open(timeline.first_sessions()).await;
        driver.warm_up(&timeline.unmeasured).await;
        match goal {
            Goal::Measure => driver.play("measuring", &timeline.measured, Ending::Settle).await,
            Goal::FindCapacity => capacity::search(&mut driver, timeline.measured[0], &workload.thresholds).await,
        }
    } else {
        sweep::run(&mut driver, &timeline.measured, workload.warm_up).await
    };
    // Sessions that come and go are all open at once only if they began together.
    let are_all_open =
        !workload.has_churn() || (!workload.has_arrivals() && timeline.first_sessions() == most_sessions);
    measured.asked_sessions = are_all_open.then_some(most_sessions as u64);
    Ok(driver.engine.finish(measured).await)
}
