//! The hints with which 2026-07-28 lets clients cache results.

use std::collections::HashMap;

use crate::prelude::*;
use crate::result::results;

pub(crate) const CHECKS: &[Check] = &[HINTS_PRESENT, TTL_NON_NEGATIVE, SCOPE_VALUE, SCOPE_SAME_ACROSS_PAGES];

/// The complete results of the methods that may be cached.
fn cacheable(transcript: &Transcript) -> impl Iterator<Item = (&Message, &Value)> {
    results(transcript).filter(|(message, result)| {
        let mut methods = Listing::ALL.iter().map(|list| list.method).chain(["server/discover", "resources/read"]);
        methods.any(|method| message.answers(method)) && result["resultType"] == "complete"
    })
}

/// Each value that a cacheable result gives for `hint`.
fn hints<'a>(transcript: &'a Transcript, hint: &'a str) -> impl Iterator<Item = (&'a Message, &'a Value)> {
    cacheable(transcript).filter_map(move |(message, result)| Some((message, result.get(hint)?)))
}

fn is_scope(scope: &Value) -> bool {
    scope == "public" || scope == "private"
}

const HINTS_PRESENT: Check = Check {
    id: "caching/hints-present",
    title: "Discovery, lists and reads carry `ttlMs` and `cacheScope`",
    clauses: &[must(V2026_07_28, "server/utilities/caching#cacheable-results")],
    sends: "server/discover, every page of each declared list, and resources/read for a listed resource.",
    passes: "Each complete result has both members.",
    fix: "Add `\"ttlMs\": 0, \"cacheScope\": \"private\"` to these results, which is always safe.",
    run: run!(read_a_resource),
    watch: Some(hints_present),
    ..CHECK
};

/// Discovery and the lists are already in the transcript.
async fn read_a_resource(cx: &Cx) -> Verdict {
    if let Some(uri) = cx.surface().resources.iter().find_map(|resource| resource["uri"].as_str()) {
        cx.session().read_resource(uri).await;
    }
    Err(Stop::untested("no cacheable result was complete"))
}

fn hints_present(transcript: &Transcript, tally: &mut Tally) {
    for (message, result) in cacheable(transcript) {
        let missing: Vec<_> = ["ttlMs", "cacheScope"].into_iter().filter(|hint| result.get(hint).is_none()).collect();
        tally.expect(message, missing.is_empty(), "ttlMs and cacheScope", || format!("no {}", missing.join(" or ")));
    }
}

const TTL_NON_NEGATIVE: Check = Check {
    id: "caching/ttl-non-negative",
    title: "`ttlMs` is a whole number of zero or more",
    clauses: &[must(V2026_07_28, "server/utilities/caching#time-to-live-ttl-field")],
    sends: "Nothing: it watches every cacheable result.",
    passes: "An integer that is not negative.",
    fix: "Send 0, not -1, for a result that must not be reused, and round to whole milliseconds.",
    watch: Some(ttl_non_negative),
    ..CHECK
};

fn ttl_non_negative(transcript: &Transcript, tally: &mut Tally) {
    for (message, ttl) in hints(transcript, "ttlMs") {
        let holds = ttl.as_f64().is_some_and(|ttl| ttl >= 0.0 && ttl.fract() == 0.0);
        tally.expect(message, holds, "an integer of 0 or more", || ttl.to_string());
    }
}

const SCOPE_VALUE: Check = Check {
    id: "caching/scope-value",
    title: "`cacheScope` is `public` or `private`",
    clauses: &[must(V2026_07_28, "server/utilities/caching#cache-scope-field")],
    sends: "Nothing: it watches every cacheable result.",
    passes: "Exactly one of these two strings.",
    fix: "Send `private` unless the result is the same for every user.",
    watch: Some(scope_value),
    ..CHECK
};

fn scope_value(transcript: &Transcript, tally: &mut Tally) {
    for (message, scope) in hints(transcript, "cacheScope") {
        tally.expect(message, is_scope(scope), "\"public\" or \"private\"", || scope.to_string());
    }
}

const SCOPE_SAME_ACROSS_PAGES: Check = Check {
    id: "caching/scope-same-across-pages",
    title: "All pages of a list have the same `cacheScope`",
    clauses: &[must(V2026_07_28, "server/utilities/caching#interaction-with-pagination")],
    sends: "Nothing: it watches each list being walked.",
    passes: "Each page has the scope of the page whose cursor led to it. `ttlMs` may differ.",
    fix: "Decide the scope for the whole list, not from the items on a page.",
    unseen: "no list had a second page",
    watch: Some(scope_same_across_pages),
    ..CHECK
};

fn scope_same_across_pages(transcript: &Transcript, tally: &mut Tally) {
    let mut scope_before = HashMap::new();
    for (message, page) in cacheable(transcript).filter(|(_, page)| is_scope(&page["cacheScope"])) {
        let Some(request) = &message.request else { continue };
        let (method, scope) = (request.method(), &page["cacheScope"]);
        if let Some(&before) = request["params"]["cursor"].as_str().and_then(|at| scope_before.get(&(method, at))) {
            tally.expect(message, scope == before, &format!("{before}, as on the page before"), || scope.to_string());
        }
        scope_before.extend(page["nextCursor"].as_str().map(|next| ((method, next), scope)));
    }
}
