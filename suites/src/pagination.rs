//! Pagination: following, reusing and spoiling a cursor.

use std::collections::BTreeSet;
use std::rc::Rc;

use mcpgrill_core::session::Pages;

use crate::content::{ABSENT, items};
use crate::lists::{changing, names, walked};
use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[CURSOR_CONTINUES, CURSOR_STABLE, INVALID_CURSOR];

const CURSOR_CONTINUES: Check = Check {
    id: "pagination/cursor-continues",
    title: "Following `nextCursor` leads to the end of a list",
    clauses: &[should(V2024_11_05, "server/utilities/pagination#request-format")],
    sends: "Each declared list method, again and again with the cursor that it last returned.",
    passes: "A page without `nextCursor` comes. Pages may be empty and of any size. A list too long to read is only noted.",
    fix: "Start from the cursor that the request gives, and leave `nextCursor` out of the last page: \"\" is a cursor.",
    run: run!(cursor_continues),
    ..CHECK
};

async fn cursor_continues(cx: &Cx) -> Verdict {
    for pages in paged_lists(cx).await? {
        cx.about(pages.listing.method, reaches_its_end(&pages));
    }
    Ok(())
}

fn reaches_its_end(pages: &Pages) -> Verdict {
    let Some(last) = pages.replies.last() else { return Ok(()) };
    if pages.loops {
        Err(last.fail_finding("a last page, without `nextCursor`", "pages keep coming, with nothing new in them"))
    } else if pages.unfinished && pages.listing == Listing::RESOURCES {
        Err(Stop::untested(pages.listing.cut_short()))
    } else if pages.unfinished {
        // It may end yet, but later than a client that offers the whole list would wait.
        let failure = Stop::fail("a last page, without `nextCursor`", pages.listing.cut_short());
        Err(failure.showing(&pages.replies[0])).only_notes()
    } else {
        last.expect(last.is_result(), "the next page")
    }
}

const CURSOR_STABLE: Check = Check {
    id: "pagination/cursor-stable",
    title: "A cursor gives the same page each time",
    clauses: &[should(V2024_11_05, "server/utilities/pagination#implementation-guidelines")],
    sends: "The first cursor of each paged list a second time.",
    passes: "The same items come back, unless the list itself has changed.",
    fix: "Put the position in the cursor, and keep no place on the server that a request moves on or uses up.",
    run: run!(cursor_stable),
    ..CHECK
};

async fn cursor_stable(cx: &Cx) -> Verdict {
    for pages in paged_lists(cx).await? {
        cx.about(pages.listing.method, second_page_repeats(cx, &pages).await);
    }
    Ok(())
}

async fn second_page_repeats(cx: &Cx, pages: &Pages) -> Verdict {
    let (listing, [first, second, ..]) = (pages.listing, &pages.replies[..]) else {
        return Err(Stop::untested("only the first page was read"));
    };
    second.precondition()?;
    let again = cx.session().request(listing.method, json!({"cursor": first.result()["nextCursor"]})).await;
    if again.is_result() && keys_on(&again, listing) == keys_on(second, listing) {
        return Ok(());
    }
    // A list that another call changed may have changed back since, so the failure must repeat.
    let anew = cx.session().list(listing).await;
    let cursor = json!({"cursor": anew.replies.first().map(|first| &first.result()["nextCursor"])});
    let repeats =
        async || keys_on(&cx.session().request(listing.method, cursor).await, listing) != keys_on(second, listing);
    if names(&anew) != names(pages) || (again.is_result() && !repeats().await) {
        return Err(changing(listing));
    }
    let found = if again.is_result() { "other items".to_owned() } else { again.to_string() };
    Err(again.fail_finding("the items that this cursor gave before", found).showing(second))
}

fn keys_on(page: &Reply, listing: Listing) -> BTreeSet<&str> {
    items(&page.result()[listing.member]).filter_map(|item| item[listing.key].as_str()).collect()
}

const INVALID_CURSOR: Check = Check {
    id: "pagination/invalid-cursor",
    title: "A cursor that the server never gave gets -32602",
    clauses: &[should(V2024_11_05, "server/utilities/pagination#error-handling")],
    sends: "Each declared list method with a made-up cursor.",
    passes: "Error -32602. Any other answer is only noted for a list that has one page.",
    fix: "Refuse a cursor that does not decode, where the default is to start again from the first page.",
    run: run!(invalid_cursor),
    ..CHECK
};

async fn invalid_cursor(cx: &Cx) -> Verdict {
    let mut whole = Tally::default();
    for pages in walked_lists(cx).await.iter().filter(|pages| pages.replies[0].is_result()) {
        let reply = cx.session().request(pages.listing.method, json!({"cursor": ABSENT})).broken().await;
        let verdict = reply.expect_error(INVALID_PARAMS);
        whole.record(if is_paged(pages) { verdict } else { verdict.only_notes() });
    }
    let gravest = whole.verdicts().next().map(|(_, verdict)| verdict.clone());
    gravest.unwrap_or_else(|| Err(Stop::not_applicable("the server serves no list")))
}

async fn walked_lists(cx: &Cx) -> Vec<Rc<Pages>> {
    let declared = cx.surface().listings();
    join_all(declared.map(|listing| walked(cx, listing))).await
}

async fn paged_lists(cx: &Cx) -> Result<Vec<Rc<Pages>>, Stop> {
    let paged: Vec<_> = walked_lists(cx).await.into_iter().filter(|pages| is_paged(pages)).collect();
    if paged.is_empty() { Err(Stop::not_applicable("no list has a second page")) } else { Ok(paged) }
}

fn is_paged(pages: &Pages) -> bool {
    pages.replies[0].result()["nextCursor"].is_string()
}
