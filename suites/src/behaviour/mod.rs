//! What a server's own code does: its tools, and how it treats the clients that it will really meet.

mod arguments;
mod browsers;
mod effects;
mod errors;
mod nulls;
mod offered;
mod paging;
mod read_only;
mod redirect;
mod results;
mod shutdown;
mod stalls;
mod survey;
mod variants;
mod writes;

use std::time::Instant;

use self::survey::{Surveyed, survey};
use crate::calls::{Sample, lacking};
use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[
    shutdown::ENDS_WITH_INPUT,
    redirect::KEEPS_HTTPS,
    browsers::CORS_COMPLETE,
    offered::RESOURCES_READABLE,
    offered::PROMPTS_GETTABLE,
    errors::SURVIVES_VALID_CALLS,
    errors::NO_UNINTENDED_ERROR,
    errors::NO_INJECTION,
    errors::FAILURES_FLAGGED,
    offered::TOOLS_CALLABLE,
    arguments::SCHEMA_HONOURED,
    arguments::UNKNOWN_ID_REFUSED,
    paging::LIMIT_HONOURED,
    results::NO_SECRET,
    results::READABLE,
    results::FAILURE_FITS_SCHEMA,
    results::FITS_A_MODEL,
    results::NOT_CONSTANT,
    read_only::CHANGES_NOTHING,
    writes::IDEMPOTENT_REPEATS,
    writes::OVERLAPPING_KEPT,
    stalls::STALLS_NOBODY,
    nulls::TOLERATED,
];

const ALWAYS: &[Clause] = &[robustness(V2024_11_05, "")];
/// For what does harm, but cannot be proved a bug from outside.
const WARNING: &[Clause] = &[should(V2024_11_05, "")];
const ADVICE: &[Clause] = &[advice(V2024_11_05)];

/// A check that reads the survey.
const OF_TOOLS: Check = Check {
    clauses: ALWAYS,
    needs: &[Need::Capability("tools"), Need::Alone, SURVEY_SURVIVED],
    sends: "Nothing of its own: it reads the answers to the calls of behaviour/survives-valid-calls.",
    ..CHECK
};

/// What a check needs before it asks for [`best_calls`].
pub(crate) const SURVEY_SURVIVED: Need = Need::Passed(errors::SURVIVES_VALID_CALLS.id);

/// A call of each tool that worked if any did, with ids that the server itself gave.
pub(crate) async fn best_calls(cx: &Cx) -> Vec<Sample> {
    let sample = |tool: &Surveyed| Sample { call: tool.base().variant.call.clone(), reply: tool.base().reply.clone() };
    survey(cx).await.iter().map(sample).collect()
}

/// A verdict on a tool, or `None` where its calls show nothing about the rule.
type Judged = Option<Verdict>;

/// Judges each surveyed tool, once for all revisions. `unseen` says what no tool showed, and so tells checks apart.
async fn each_tool(cx: &Cx, judge: impl AsyncFn(&Cx, &Surveyed) -> Judged, unseen: &str) -> Verdict {
    let judge_each = async {
        let mut verdicts = Vec::new();
        for tool in survey(cx).await.iter() {
            verdicts.extend(judge(cx, tool).await.map(|verdict| (tool.name().to_owned(), verdict)));
        }
        verdicts
    };
    report(cx, cx.once_per_run(unseen, judge_each).await, unseen)
}

/// Only a failure names its tool, which keeps the report of a large server short.
fn report(cx: &Cx, verdicts: Vec<(String, Verdict)>, unseen: &str) -> Verdict {
    let mut whole = Err(lacking(cx, unseen));
    for (tool, verdict) in verdicts {
        match verdict {
            Err(Stop::Fail(_)) => cx.about(&tool, verdict),
            _ if whole.is_ok() => {}
            _ => whole = verdict,
        }
    }
    whole
}

/// When a check that could go on for long must stop: after one of so many `parts` of the time-out.
fn deadline(cx: &Cx, parts: u32) -> Instant {
    Instant::now() + cx.target().limits.timeout / parts
}
