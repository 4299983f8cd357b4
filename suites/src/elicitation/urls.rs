//! Elicitation by URL. No URL is ever opened.

use std::collections::HashMap;

use mcpgrill_core::config::names_a_secret;
use mcpgrill_protocol::client::declining;
use url::{Host, Url, form_urlencoded};

use crate::asking::{Ask, AskingCall, ScriptedClient, URL_ELICITATION_REQUIRED, asks, heard_asking, provoke};
use crate::message_schemas::ELICIT_URL_PARAMS;
use crate::prelude::*;

/// A call may wait for a visit that never happens, so one whose URL was accepted gets only this long.
const VISIT: Duration = Duration::from_secs(2);
/// A shorter credential could turn up in a URL by chance.
const SHORTEST_CREDENTIAL: usize = 8;

const SENT_TO_URL: Check = Check {
    sends: "`probes.elicits_url` and the harmless tools, from a client that declares URL elicitation.",
    run: run!(provoke, "elicits_url"),
    ..CHECK
};

pub(super) const URL_SHAPE: Check = Check {
    id: "elicitation/url-shape",
    title: "A URL elicitation has a message and a valid URL",
    clauses: &[
        must(V2025_11_25, "client/elicitation#url-mode-elicitation-requests"),
        must(V2026_07_28, "client/elicitation#url-mode-elicitation-requests"),
    ],
    passes: "A message and an absolute URL; in 2025-11-25 also an `elicitationId` that no other URL has.",
    fix: "Send the whole URL, with its scheme and host, and make a new id for each elicitation.",
    watch: Some(url_shape),
    ..SENT_TO_URL
};

fn url_shape(transcript: &Transcript, tally: &mut Tally) {
    let mut urls_by_id = HashMap::new();
    for ask in asks(transcript).filter(|ask| ask.is_url() && !ask.is_listed_in_error()) {
        let (url, id) = (&ask.params["url"], ask.params["elicitationId"].as_str());
        let id = id.filter(|_| !transcript.revision.is_stateless());
        let is_unique = id.is_none_or(|id| *urls_by_id.entry(id).or_insert(url) == url);
        let verdict = ELICIT_URL_PARAMS
            .judge(transcript.revision, ask.params)
            .and_then(|()| ensure(url_of(&ask).is_some(), "an absolute URL", "a url that does not parse as one"))
            .and_then(|()| ensure(is_unique, "a new elicitationId", "one that was used for another URL"));
        tally.record(verdict.showing(ask.message));
    }
}

fn url_of(ask: &Ask) -> Option<Url> {
    Url::parse(ask.params["url"].as_str().filter(|_| ask.is_url())?).ok()
}

pub(super) const URL_HTTPS: Check = Check {
    id: "elicitation/url-https",
    title: "The user is sent to an https URL",
    clauses: &[should(V2025_11_25, "client/elicitation#safe-url-handling")],
    passes: "https, or any scheme on a loopback host.",
    fix: "Build the URL from the public https address, not from the one behind the proxy.",
    watch: Some(url_https),
    ..SENT_TO_URL
};

fn url_https(transcript: &Transcript, tally: &mut Tally) {
    for (ask, url) in asks(transcript).filter_map(|ask| Some((ask, url_of(&ask)?))) {
        let is_local = url.host().is_some_and(|host| match host {
            Host::Domain(name) => name.rsplit('.').next() == Some("localhost"),
            Host::Ipv4(address) => address.is_loopback(),
            Host::Ipv6(address) => address.is_loopback(),
        });
        tally.expect(ask.message, url.scheme() == "https" || is_local, "https", || url.scheme().to_owned());
    }
}

pub(super) const URL_CARRIES_NO_SECRETS: Check = Check {
    id: "elicitation/url-carries-no-secrets",
    title: "The URL holds no credential and no personal data",
    clauses: &[must(V2025_11_25, "client/elicitation#safe-url-handling")],
    passes: "A URL that shows neither the caller's credentials nor the probe's canary. Opaque ids pass.",
    fix: "Keep the details on the server under a random id, and have the page sign the user in itself.",
    run: run!(url_carries_no_secrets),
    ..SENT_TO_URL
};

async fn url_carries_no_secrets(cx: &Cx) -> Verdict {
    let AskingCall { probe, talk } = heard_asking(cx, "elicits_url", |ask| ask.is_url()).await?;
    let canary = probe.canary.map(|canary| ("the probe's canary", canary));
    let secrets: Vec<_> = credentials(cx).map(|secret| ("the caller's credential", secret)).chain(canary).collect();
    if secrets.is_empty() {
        return Err(Stop::untested("give probes.elicits_url a `canary`: personal data that the URL must not show"));
    }
    for ask in talk.asks().filter(Ask::is_url) {
        let url = ask.params["url"].as_str().unwrap_or_default();
        let decoded: String = form_urlencoded::parse(url.as_bytes()).map(|(k, v)| format!("{k}={v}&")).collect();
        if let Some((what, _)) = secrets.iter().find(|(_, secret)| url.contains(secret) || decoded.contains(secret)) {
            return Err(Stop::fail("only opaque ids in the URL", *what).showing(ask.message));
        }
    }
    Ok(())
}

/// The secret part of each credential that the server was given.
fn credentials(cx: &Cx) -> impl Iterator<Item = String> {
    let sent = cx.session().greeting().and_then(|reply| reply.exchange.header("authorization").map(str::to_owned));
    let named = cx.target().headers.iter().chain(&cx.target().env).filter(|(name, _)| names_a_secret(name));
    let values = named.map(|(_, value)| value.clone()).chain(sent);
    let secrets = values.filter_map(|value| value.split_whitespace().next_back().map(str::to_owned));
    secrets.filter(|secret| secret.len() >= SHORTEST_CREDENTIAL && !secret.contains("://"))
}

pub(super) const COMPLETE_NOTICE: Check = Check {
    id: "elicitation/complete-notice",
    title: "A completion notice names an elicitation that this client was given",
    clauses: &[
        must(V2025_11_25, "client/elicitation#completion-notifications-for-url-mode-elicitation"),
        dropped(V2026_07_28),
    ],
    sends: "A call that sends the user to a URL, which is accepted and not opened. Other clients listen meanwhile.",
    passes: "The `elicitationId` of an earlier request or -32042 error to the same client. The notice is optional.",
    fix: "Remember which session began each elicitation, and send the notice, with its id, to that one alone.",
    run: run!(accept_a_url),
    watch: Some(complete_notice),
    ..CHECK
};

async fn accept_a_url(cx: &Cx) -> Verdict {
    let AskingCall { probe, .. } = heard_asking(cx, "elicits_url", |ask| ask.is_url()).await?;
    let scripted = ScriptedClient::capable(cx).await?;
    let consenting = |request: &Value| match request["params"]["mode"].as_str() {
        Some("url") => Some(json!({"action": "accept"})),
        _ => declining(request),
    };
    scripted.talk(scripted.call(probe.params()).within(VISIT), consenting).await;
    Err(Stop::untested("the server sent no completion notice, which is optional"))
}

fn complete_notice(transcript: &Transcript, tally: &mut Tally) {
    for notice in transcript.calls_of("notifications/elicitation/complete") {
        let id = &notice["params"]["elicitationId"];
        let is_known = id.is_string() && asks(transcript).any(|ask| ask.params["elicitationId"] == *id);
        let found = || if id.is_null() { "no elicitationId" } else { "an id that it was never given" }.to_owned();
        tally.expect(notice, is_known, "the id of an elicitation that this client was given", found);
    }
}

pub(super) const URL_REQUIRED_ERROR: Check = Check {
    id: "elicitation/url-required-error",
    title: "Error -32042 lists the URL elicitations that it waits for",
    clauses: &[must(V2025_11_25, "client/elicitation#url-elicitation-required-error"), dropped(V2026_07_28)],
    passes: "`data.elicitations` holds one or more URL elicitations, each with an `elicitationId`.",
    fix: "Use -32042 only when the user must visit a URL, and list each in `data.elicitations`.",
    watch: Some(url_required_error),
    ..SENT_TO_URL
};

fn url_required_error(transcript: &Transcript, tally: &mut Tally) {
    for error in transcript.responses().filter(|message| message.error_code() == Some(URL_ELICITATION_REQUIRED)) {
        let lists_any = Ask::all_in(error).next().is_some();
        tally.expect(error, lists_any, "a list in data.elicitations", || "no elicitations".to_owned());
        for ask in Ask::all_in(error) {
            tally.record(ELICIT_URL_PARAMS.judge(transcript.revision, ask.params).showing(error));
        }
    }
}
