//! The rules that tools, resources and prompts share.

pub(crate) mod changes;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use mcpgrill_core::session::Pages;

use crate::calls;
use crate::content::{items, quoted};
use crate::prelude::*;

/// One walk through a list, which the checks of a revision share.
pub(crate) async fn walked(cx: &Cx, listing: Listing) -> Rc<Pages> {
    cx.once(listing.method, async { Rc::new(cx.session().list(listing).await) }).await
}

/// Judges each listed item. Only a failure names its item, so a long list that is sound makes one result.
pub(crate) async fn judge_each(cx: &Cx, listing: Listing, judge: impl Fn(&Value) -> Verdict) -> Verdict {
    let pages = walked(cx, listing).await;
    pages.replies[0].precondition()?;
    let mut whole = Err(Stop::not_applicable(format!("{} is empty", listing.method)));
    let paged =
        pages.replies.iter().flat_map(|page| items(&page.result()[listing.member]).map(move |item| (page, item)));
    for (index, (page, item)) in paged.enumerate() {
        let name = item[listing.key].as_str().filter(|name| !name.is_empty());
        match judge(item).showing(page) {
            failure @ Err(Stop::Fail(_)) => cx.about(name.unwrap_or(&format!("item {}", index + 1)), failure),
            // An item that could not be judged outranks a pass, and that outranks one which the rule is not about.
            unjudged @ Err(Stop::Untested(_)) if whole.is_ok() => whole = unjudged,
            verdict if matches!(whole, Err(Stop::NotApplicable(_))) => whole = verdict,
            _ => {}
        }
    }
    if pages.unfinished { Err(Stop::untested(listing.cut_short())) } else { whole }
}

/// Stops a check whose request was turned away for lack of permission, which says nothing of its rule.
pub(crate) fn admitted(reply: Reply) -> Result<Reply, Stop> {
    match reply.status() {
        Some(status @ (401 | 403)) => Err(Stop::untested(format!("give credentials that do not get HTTP {status}"))),
        _ => Ok(reply),
    }
}

/// Judges the answer to a probe that the user says fails inside the server.
pub(crate) fn expect_internal_error(reply: Reply, probe: &str) -> Verdict {
    if reply.is_result() {
        return Err(Stop::untested(format!("probes.{probe} did not fail")));
    }
    admitted(reply)?.expect_error(INTERNAL_ERROR)
}

pub(crate) async fn capability_declared(cx: &Cx, listing: Listing) -> Verdict {
    if cx.surface().declares(listing.capability) {
        return Ok(());
    }
    let reply = cx.session().request(listing.method, json!({})).broken().await;
    match items(&reply.result()[listing.member]).count() {
        0 if reply.is_silent() => Err(Stop::untested(format!("{} got {reply}", listing.method))),
        0 => Ok(()),
        _ => Err(reply.fail_finding(
            format!("`{}` among the server's capabilities", listing.capability),
            format!("it is not declared, yet {} lists some", listing.method),
        )),
    }
}

/// The list is served with and without params, and each entry has the strings that are `required`.
pub(crate) async fn list_served(cx: &Cx, listing: Listing, required: &[&str]) -> Verdict {
    let pages = walked(cx, listing).await;
    expect_page(pages.replies[0].clone(), listing)?;
    if !cx.revision.is_stateless() {
        expect_page(cx.session().request(listing.method, Value::Null).await, listing)?;
    }
    for page in pages.replies.iter().filter(|page| page.is_result()) {
        expect_page(page.clone(), listing)?;
        for entry in items(&page.result()[listing.member]) {
            if let Some(member) = required.iter().find(|member| !entry[member].is_string()) {
                return Err(page.fail_finding(format!("a string `{member}` in each entry"), quoted(entry)));
            }
        }
    }
    Ok(())
}

pub(crate) fn expect_page(reply: Reply, listing: Listing) -> Verdict {
    let reply = admitted(reply)?;
    let listed = &reply.expect_result()?[listing.member];
    ensure(listed.is_array(), format!("an array in `{}`", listing.member), quoted(listed)).showing(&reply)
}

pub(crate) async fn names_unique(cx: &Cx, listing: Listing) -> Verdict {
    let pages = walked(cx, listing).await;
    if pages.loops {
        return Err(Stop::untested("fix pagination/cursor-continues first"));
    }
    let mut uses = BTreeMap::new();
    pages.keys().into_iter().for_each(|name| *uses.entry(name).or_insert(0) += 1);
    // A list that changes between two pages may show one item on both.
    let may_have_shifted = pages.replies.len() > 1 && uses.values().any(|uses| *uses > 1);
    if may_have_shifted && names(&cx.session().list(listing).await) != names(&pages) {
        return Err(changing(listing));
    }
    judge_each(cx, listing, |item| match item[listing.key].as_str().and_then(|name| uses.get(name)) {
        Some(uses) if *uses > 1 => Err(Stop::fail("one entry with this name", format!("{uses} entries"))),
        _ => Ok(()),
    })
    .await
}

pub(crate) async fn connection_independent(cx: &Cx, listing: Listing) -> Verdict {
    let (used, unused) = two_connections(cx).await?;
    let (first, second) = (used.list(listing).await, unused.list(listing).await);
    let (ours, theirs) = (whole(&first)?, whole(&second)?);
    let Some(odd) = ours.symmetric_difference(&theirs).next() else { return Ok(()) };
    if whole(&used.list(listing).await)? != ours || whole(&unused.list(listing).await)? != theirs {
        return Err(changing(listing));
    }
    // On stdio the other connection is another process, with its own scratch folder and without what calls wrote.
    let may_be_own_data =
        ours.len() == theirs.len() || !cx.target().tools.allow.is_empty() || cx.target().is_sandboxed();
    if cx.transport == Transport::Stdio && listing == Listing::RESOURCES && may_be_own_data {
        return Err(Stop::untested("two processes of the server hold different resources; test it over HTTP"));
    }
    let is_writer =
        |call: &Probe| call.tool.as_deref().and_then(|it| cx.surface().tool(it)).is_some_and(|it| !it.is_read_only());
    if cx.transport == Transport::Stdio
        && cx.target().is_sandboxed()
        && calls::succeeding(cx).await.iter().any(is_writer)
    {
        return Err(Stop::untested("a tool that writes may have changed the list of one process; test it over HTTP"));
    }
    let failure =
        Stop::fail("the same set on both connections", format!("only one of them lists {}", quoted(&json!(odd))));
    Err(failure.showing(&first.replies[0]).showing(&second.replies[0]))
}

/// One connection that has carried calls, and one that has only listed.
async fn two_connections(cx: &Cx) -> Result<(Session, Session), Stop> {
    let unused = cx.shared_session("only lists", &cx.options()).await?;
    let succeeding = calls::succeeding(cx).await;
    if cx.transport == Transport::Stdio {
        return Ok((cx.session().clone(), unused));
    }
    // The shared session has many sockets, and one of its own has one.
    let used = cx.fresh_session().await?;
    if let Some(call) = succeeding.first() {
        used.call_tool(call).await;
    }
    Ok((used, unused))
}

/// The names or URIs in a list, whatever their order.
pub(crate) fn names(pages: &Pages) -> BTreeSet<&str> {
    pages.keys().into_iter().collect()
}

/// As [`names`], for a check that needs all of them.
pub(crate) fn whole(pages: &Pages) -> Result<BTreeSet<&str>, Stop> {
    if pages.unfinished {
        return Err(Stop::untested(pages.listing.cut_short()));
    }
    let unread = || Stop::untested(format!("{} could not be read to its end", pages.listing.method));
    pages.is_whole().then(|| names(pages)).ok_or_else(unread)
}

pub(crate) fn changing(listing: Listing) -> Stop {
    Stop::untested(format!("{} changed while it was read; run again when the server is quiet", listing.method))
}
