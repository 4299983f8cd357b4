//! Tells a leak from warm-up. A leak costs the same for each call to the end, while warm-up slows down.

use std::time::Instant;

use mcpgrill_core::check::{Stop, Verdict};
use mcpgrill_core::report::load::Usage;

/// The calls are cut into so many equal parts. The first is taken for warm-up.
const PARTS: usize = 5;
const FEWEST_READINGS: usize = 8;
const FEWEST_CALLS: u64 = 100;
/// A leak gains at least this much in all, and for each call.
const LEAST_GROWTH: f64 = 8.0 * MIB;
const LEAST_FOR_A_CALL: f64 = 1024.0;
/// No part of a leak gains less than this share of the mean.
const STEADINESS: f64 = 0.5;
const MIB: f64 = 1024.0 * 1024.0;

/// A launched server at one moment.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Reading {
    pub at: Instant,
    pub usage: Usage,
    pub cpu_seconds: f64,
    /// All that were sent so far.
    pub calls: u64,
    /// Those asked for.
    pub sessions: usize,
}

pub(super) fn levels_off(readings: &[Reading]) -> Verdict {
    // Sessions that are added take memory rightly, so only what follows the last rise counts.
    let start = readings.windows(2).rposition(|pair| pair[1].sessions > pair[0].sessions).map_or(0, |rise| rise + 1);
    let points: Vec<_> = readings[start..].iter().map(|at| (at.calls, at.usage.memory_bytes)).collect();
    let Some(leak) = steady_growth(&points)? else { return Ok(()) };
    let found = format!(
        "it grew steadily, by {:.0} MiB over the last {} calls: {:.1} KiB for each",
        leak.bytes / MIB,
        leak.calls,
        leak.bytes / leak.calls as f64 / 1024.0
    );
    Err(Stop::fail("memory levels off after warm-up", found))
}

#[derive(Debug)]
struct Growth {
    bytes: f64,
    calls: u64,
}

/// `points` are the calls so far, and the memory then.
fn steady_growth(points: &[(u64, u64)]) -> Result<Option<Growth>, Stop> {
    let calls = points.last().zip(points.first()).map_or(0, |(last, first)| last.0 - first.0);
    if points.len() < FEWEST_READINGS || calls < FEWEST_CALLS {
        return Err(Stop::untested("hold the sessions steady for at least 8 s and 100 calls"));
    }
    let floors: Vec<_> =
        (1..=PARTS as u64).map(|part| floor_from(points, points[0].0 + calls * part / PARTS as u64)).collect();
    let growth = Growth { bytes: floors[PARTS - 1] - floors[0], calls: calls - calls / PARTS as u64 };
    let least_gain = STEADINESS * growth.bytes / (PARTS - 1) as f64;
    let is_steady = floors.windows(2).all(|pair| pair[1] - pair[0] >= least_gain);
    let is_large = growth.bytes >= LEAST_GROWTH.max(LEAST_FOR_A_CALL * growth.calls as f64);
    Ok((is_steady && is_large).then_some(growth))
}

/// The least memory at or after `calls`. What a collector gave back later was never kept.
fn floor_from(points: &[(u64, u64)], calls: u64) -> f64 {
    let (before, after) = points.split_at(points.partition_point(|point| point.0 < calls));
    let between = before.last().zip(after.first()).map(|(&(from, low), &(to, high))| {
        low as f64 + (high as f64 - low as f64) * (calls - from) as f64 / (to - from) as f64
    });
    after.iter().map(|point| point.1 as f64).chain(between).fold(f64::INFINITY, f64::min)
}
