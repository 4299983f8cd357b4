//! The endpoint with a slash added or dropped, as users type it.

use super::ALWAYS;
use crate::prelude::*;

const FORWARDED_PROTO: &str = "x-forwarded-proto";

pub(super) const KEEPS_HTTPS: Check = Check {
    id: "behaviour/redirect-keeps-https",
    title: "Behind a TLS proxy, a redirect for a trailing slash stays on https",
    clauses: ALWAYS,
    transports: HTTP,
    sends: "A no-op to the endpoint with its trailing slash added or dropped, with `X-Forwarded-Proto: https`.",
    passes: "Any answer but a redirect to `http://`, which only warns unless the target is https or has that header. A \
             redirect that turns the POST into a GET warns too.",
    fix: "Serve both paths, or redirect with 307 to a relative URL, or let the framework trust the proxy's headers.",
    run: run!(keeps_https),
    ..CHECK
};

async fn keeps_https(cx: &Cx) -> Verdict {
    let endpoint = cx.server().endpoint().ok_or_else(|| Stop::Error("an HTTP server has no endpoint".to_owned()))?;
    let (mut url, path) = (endpoint.url().clone(), endpoint.url().path());
    if path == "/" {
        return Err(Stop::not_applicable("the endpoint is the root, which has only one spelling"));
    }
    url.set_path(&path.strip_suffix('/').map_or_else(|| format!("{path}/"), str::to_owned));
    let is_given = cx.target().headers.keys().any(|name| name.eq_ignore_ascii_case(FORWARDED_PROTO));
    let is_behind_tls = is_given || url.scheme() == "https";
    let noop = cx.session().noop().at(url).broken();
    let reply = if is_behind_tls { noop.await } else { noop.header(FORWARDED_PROTO, "https").await };
    let status = reply.status().ok_or_else(|| Stop::untested(format!("the other spelling got {reply}")))?;
    let Some(location) = reply.header("location").filter(|_| (300..400).contains(&status)) else { return Ok(()) };
    let stays = !location.to_ascii_lowercase().starts_with("http://");
    let verdict =
        ensure(stays, "a redirect that stays on https", "one to http://, which clients refuse").showing(&reply);
    if is_behind_tls { verdict } else { verdict.only_warns() }?;
    ensure(matches!(status, 307 | 308), "307 or 308, which keep the POST", format!("HTTP {status}"))
        .showing(&reply)
        .only_warns()
}
