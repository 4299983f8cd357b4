//! What a stdio server does once its client has gone.

use std::time::Instant;

use mcpgrill_core::process::tree::cpu_time;

use crate::prelude::*;

const STEP: Duration = Duration::from_secs(1);
/// A process that has done nothing for so many steps is not on its way out.
const IDLE_STEPS: u32 = 3;
/// The CPU time in a step below which it does nothing, and the total that no shutdown needs.
const IDLE_CPU: Duration = Duration::from_millis(20);
const SPINNING_CPU: Duration = Duration::from_secs(3);

pub(super) const ENDS_WITH_INPUT: Check = Check {
    id: "behaviour/ends-with-its-input",
    title: "A server whose stdin has closed ends, and does not spin",
    // From then on it is the specification's own rule, stdio/exits-on-eof.
    clauses: &[robustness(V2024_11_05, ""), dropped(V2026_07_28)],
    transports: STDIO,
    sends: "A quick call to a new process, and then the end of its stdin.",
    passes: "The process ends. One that uses 3 s of CPU, or is still busy at the time-out, fails; one that only stays warns.",
    fix: "When stdin ends, stop timers and background work, and exit. A client that crashes sends no signal.",
    run: run!(ends_with_input),
    ..CHECK
};

async fn ends_with_input(cx: &Cx) -> Verdict {
    const EXPECTED: &str = "the process ends";
    let session = cx.fresh_session().await?;
    let process = session.process().ok_or_else(|| Stop::Error("a stdio session has no process".to_owned()))?;
    // A call may be what opens the pool or starts the timer that keeps it alive.
    if let Ok(call) = cx.ok_call().await {
        session.call_tool(&call).await;
    }
    session.close_input();
    let until = Instant::now() + cx.target().limits.timeout.max(STEP * (IDLE_STEPS + 2));
    let (mut readings, mut idle_steps) = (Vec::new(), 0);
    while idle_steps < IDLE_STEPS && Instant::now() < until {
        if process.exit_within(STEP).await.is_some() {
            return Ok(());
        }
        readings.push(cpu_time(process.id()));
        let used_since = |index: usize| readings[readings.len() - 1].saturating_sub(readings[index]);
        idle_steps = if used_since(readings.len().saturating_sub(2)) < IDLE_CPU { idle_steps + 1 } else { 0 };
        // A busy machine gives a spinning process only a share of a core.
        let never_rests = idle_steps == 0 && Instant::now() >= until && used_since(0) >= SPINNING_CPU / 3;
        if used_since(0) >= SPINNING_CPU || never_rests {
            return Err(Stop::fail(EXPECTED, "it stays after its stdin has closed, and keeps a core busy"));
        }
    }
    Err(Stop::fail(EXPECTED, "it stays after its stdin has closed")).only_warns()
}
