//! A tool that is marked read-only changes nothing that another shows.

use std::time::Instant;

use super::effects::{Effect, is_quick_and_works, is_same, look, observers};
use super::survey::{Surveyed, survey};
use super::{OF_TOOLS, deadline, report};
use crate::prelude::*;

const UNSEEN: &str = "no two read-only tools worked, one of them without free text";
const EXPECTED: &str = "a read-only tool changes nothing";

pub(super) const CHANGES_NOTHING: Check = Check {
    id: "behaviour/read-only-changes-nothing",
    title: "A read-only tool changes nothing that another tool shows",
    clauses: &[robustness(V2025_03_26, "")],
    sends: "Each quick read-only tool, between two calls of another.",
    passes: "The other's answer stays the same. It fails if that changes with each of three calls and not between \
             them. A count that grows, or a change that comes once in each process, only warns.",
    fix: "Set readOnlyHint to false, since clients call such tools without asking, or move the change to a tool of its own.",
    run: run!(changes_nothing),
    ..OF_TOOLS
};

async fn changes_nothing(cx: &Cx) -> Verdict {
    report(cx, cx.once_per_run(UNSEEN, watch_each(cx)).await, UNSEEN)
}

async fn watch_each(cx: &Cx) -> Vec<(String, Verdict)> {
    let tools = survey(cx).await;
    let suspects: Vec<_> = tools.iter().filter(|tool| tool.tool.is_read_only() && is_quick_and_works(tool)).collect();
    let observers = observers(&tools);
    if observers.is_empty()
        || suspects.iter().all(|suspect| observers.len() == 1 && suspect.name() == observers[0].name())
    {
        return Vec::new();
    }
    // On stdio this is a new process, in which no earlier call has used up what there is to change.
    let session = cx.fresh_session().await.unwrap_or_else(|_| cx.session().clone());
    let (until, mut verdicts) = (deadline(cx, 5), Vec::new());
    for observer in observers {
        let first = look(&session, observer).await;
        let is_steady = first.is_success() && is_same(&first, &look(&session, observer).await);
        let others = suspects.iter().filter(|suspect| is_steady && suspect.name() != observer.name());
        for suspect in others.take_while(|_| Instant::now() < until) {
            verdicts.push((suspect.name().to_owned(), leaves_alone(cx, &session, observer, suspect).await));
        }
    }
    verdicts
}

async fn leaves_alone(cx: &Cx, session: &Session, observer: &Surveyed, suspect: &Surveyed) -> Verdict {
    let params = suspect.base().variant.params();
    let Some(effect) = Effect::of(session, observer, &params).await else { return Ok(()) };
    let failure = effect.failure(EXPECTED, format!("the call changes what {} shows", observer.name()));
    if Effect::repeats(session, observer, &params).await {
        return if effect.is_a_count() { failure.only_warns() } else { failure };
    }
    match Effect::of(&cx.fresh_session().await?, observer, &params).await {
        Some(again) if is_same(&again.after, &effect.after) => failure.only_warns(),
        _ => Err(Stop::untested(format!("what {} shows changed once, and not again", observer.name()))),
    }
}
