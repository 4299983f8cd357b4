//! Writes that are repeated, and writes that overlap.

use std::time::Instant;

use mcpgrill_protocol::error_text::Complaint;

use super::effects::{Effect, is_quick_and_works, look, observers};
use super::survey::{Surveyed, call, survey};
use super::variants::destroys;
use super::{Judged, OF_TOOLS, deadline, each_tool};
use crate::prelude::*;

const AT_ONCE: usize = 4;
/// A race is lost only by chance, so it gets this many tries to be lost twice.
const RACES: usize = 4;

pub(super) const IDEMPOTENT_REPEATS: Check = Check {
    id: "behaviour/idempotent-repeats",
    title: "A tool that is marked idempotent can be repeated",
    clauses: &[robustness(V2025_03_26, "")],
    sends: "The same call several times to each allowed tool with idempotentHint, and reads in between.",
    passes: "After the first call, what the reading tools show stays the same, and no exception comes. A count that grows only warns.",
    fix: "Look for what the call would make before making it, or set idempotentHint to false: clients retry such calls.",
    run: run!(idempotent_repeats),
    ..OF_TOOLS
};

async fn idempotent_repeats(cx: &Cx) -> Verdict {
    survey(cx).await;
    let until = deadline(cx, 4);
    let judge = async |cx: &Cx, writer: &Surveyed| {
        let is_due = is_writer(cx, writer) && writer.tool["annotations"]["idempotentHint"] == true;
        if is_due && Instant::now() < until { can_be_repeated(cx, writer).await } else { None }
    };
    each_tool(cx, judge, "no idempotent write worked whose effect a reading tool shows").await
}

fn is_writer(cx: &Cx, tool: &Surveyed) -> bool {
    !tool.reads() && !destroys(&tool.tool) && is_quick_and_works(tool) && cx.policy().may_pick(tool.name())
}

async fn can_be_repeated(cx: &Cx, writer: &Surveyed) -> Judged {
    let (tools, session) = (survey(cx).await, cx.session());
    if let (Some(_), Some(failure)) = (thrown_by_a_repeat(cx, writer).await, thrown_by_a_repeat(cx, writer).await) {
        return Some(Err(failure));
    }
    for observer in observers(&tools) {
        let params = writer.base().variant.params();
        if Effect::of(session, observer, &params).await.is_none() {
            continue;
        }
        return Some(match Effect::of(session, observer, &params).await {
            Some(effect) if Effect::repeats(session, observer, &params).await => {
                let found = format!("each repeat changes what {} shows", observer.name());
                let failure = effect.failure("a repeated call has no further effect", found);
                if effect.is_a_count() { failure.only_warns() } else { failure }
            }
            _ => Ok(()),
        });
    }
    None
}

async fn thrown_by_a_repeat(cx: &Cx, writer: &Surveyed) -> Option<Stop> {
    let (marker, first) = write(cx, writer).await;
    let again = call(cx.session(), writer.base().variant.call.params_marked(&marker)).await;
    let is_thrown = |it: &Complaint| it.is_unintended() || it.words.to_lowercase().contains("unique constraint");
    let thrown = complaint(writer, &again)
        .filter(is_thrown)
        .filter(|_| first.is_success() && complaint(writer, &first).is_none())?;
    Some(again.fail_finding("a repeated call is taken, or refused with a reason", &thrown.words).showing(&first))
}

fn complaint(writer: &Surveyed, reply: &Reply) -> Option<Complaint> {
    Complaint::of(reply.refusal(), Some(&writer.tool), &reply.exchange.json["params"]["arguments"])
}

pub(super) const OVERLAPPING_KEPT: Check = Check {
    id: "behaviour/overlapping-writes-kept",
    title: "Writes that overlap are all kept",
    sends: "To each allowed tool whose text a reading tool shows: four calls one by one, and four at once.",
    passes: "The reading tool shows the text of each call that succeeded. It fails if that is twice not so, or an \
             exception comes, for calls at once, and never for calls one by one.",
    fix: "Hold a lock or a transaction from the read to the write. Models make several calls at once.",
    run: run!(overlapping_kept),
    ..OF_TOOLS
};

async fn overlapping_kept(cx: &Cx) -> Verdict {
    survey(cx).await;
    let until = deadline(cx, 4);
    let judge = async |cx: &Cx, writer: &Surveyed| {
        let is_due = is_writer(cx, writer) && writer.base().variant.call.is_marked();
        if is_due && Instant::now() < until { keeps_overlapping(cx, writer).await } else { None }
    };
    each_tool(cx, judge, "no write worked whose text a reading tool shows").await
}

async fn keeps_overlapping(cx: &Cx, writer: &Surveyed) -> Judged {
    let tools = survey(cx).await;
    let (marker, _) = write(cx, writer).await;
    for observer in observers(&tools) {
        if look(cx.session(), observer).await.mentions(&marker) {
            return race(cx, writer, observer).await;
        }
    }
    None
}

async fn race(cx: &Cx, writer: &Surveyed, observer: &Surveyed) -> Judged {
    // The control shows that the observer has room for them all, before a loss and after it.
    let keeps_lone_writes = async || {
        let mut writes = Vec::new();
        for _ in 0..AT_ONCE {
            writes.push(write(cx, writer).await);
        }
        writes.iter().all(|(_, reply)| reply.is_success()) && loss(cx, writer, observer, &writes).await.is_none()
    };
    keeps_lone_writes().await.then_some(())?;
    let mut has_lost = false;
    for round in 1..=RACES {
        let writes = join_all((0..AT_ONCE).map(|_| write(cx, writer))).await;
        match loss(cx, writer, observer, &writes).await {
            None if !has_lost && round >= RACES / 2 => return Some(Ok(())),
            None => {}
            Some(failure) if keeps_lone_writes().await => match has_lost {
                true => return Some(Err(failure)),
                false => has_lost = true,
            },
            Some(failure) => {
                // A store that the overlap corrupted cannot show it a second time.
                let after = look(cx.session(), observer).await;
                return (after.is_refusal() && !after.is_throttled()).then(|| Err(failure).only_warns());
            }
        }
    }
    Some(Err(Stop::untested("a write was lost once, and not again")))
}

async fn write(cx: &Cx, writer: &Surveyed) -> (String, Reply) {
    let marker = marker::new();
    let reply = call(cx.session(), writer.base().variant.call.params_marked(&marker)).await;
    (marker, reply)
}

async fn loss(cx: &Cx, writer: &Surveyed, observer: &Surveyed, writes: &[(String, Reply)]) -> Option<Stop> {
    const EXPECTED: &str = "each of the calls that overlap is kept";
    for (_, reply) in writes {
        if let Some(complaint) = complaint(writer, reply).filter(Complaint::is_unintended) {
            return Some(reply.fail_finding(EXPECTED, complaint.to_string()));
        }
    }
    let lost = |shown: &Reply| {
        let mut accepted = writes.iter().filter(|(_, reply)| reply.is_success() && complaint(writer, reply).is_none());
        accepted.find(|(marker, _)| !shown.mentions(marker)).map(|(_, reply)| reply)
    };
    lost(&look(cx.session(), observer).await)?;
    // A store may take a moment to show a write.
    cx.session().settle().await;
    let shown = look(cx.session(), observer).await;
    let found = format!("a call succeeded, and {} does not show it", observer.name());
    Some(shown.fail_finding(EXPECTED, found).showing(lost(&shown)?))
}
