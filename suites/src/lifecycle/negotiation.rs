//! `initialize`, and agreeing on a version.

use crate::prelude::*;

const NEGOTIATION: &str = "basic/lifecycle#version-negotiation";
const UNSUPPORTED: &str = "1999-01-01";
const AFTER_AN_ORDERLY_ANSWER: &[Need] = &[Need::Passed(SURVIVES_FAILED_NEGOTIATION.id)];

pub(super) const INITIALIZE_RESULT: Check = Check {
    id: "lifecycle/initialize-result",
    title: "`initialize` is answered with a version, capabilities and the server's identity",
    clauses: &[must(V2024_11_05, "basic/lifecycle#initialization"), dropped(V2026_07_28)],
    sends: "`initialize`.",
    passes: "`protocolVersion`, `serverInfo.name` and `serverInfo.version` are strings, and `capabilities` an object.",
    fix: "Give the server a name and a version, and send `capabilities` even when it is empty.",
    run: run!(initialize_result),
    ..CHECK
};

async fn initialize_result(cx: &Cx) -> Verdict {
    let greeting = greeting(cx)?;
    let result = greeting.result();
    let members = [
        ("protocolVersion as a string", result["protocolVersion"].is_string()),
        ("capabilities as an object", result["capabilities"].is_object()),
        ("serverInfo.name as a string", result["serverInfo"]["name"].is_string()),
        ("serverInfo.version as a string", result["serverInfo"]["version"].is_string()),
    ];
    members.into_iter().try_for_each(|(member, holds)| ensure(holds, member, "a result without it").showing(&greeting))
}

pub(super) const SURVIVES_FAILED_NEGOTIATION: Check = Check {
    id: "lifecycle/survives-failed-negotiation",
    title: "A version that the server lacks is handled in an orderly way",
    clauses: &[should(V2024_11_05, "basic/lifecycle#error-handling"), dropped(V2026_07_28)],
    sends: "`initialize` with the version 1999-01-01 and no capabilities, on a new connection.",
    passes: "Any result or error, or an HTTP 4xx status. A crash or silence fails.",
    fix: "Treat an unknown version as an ordinary case, and answer with one that the server has.",
    run: run!(survives_failed_negotiation),
    ..CHECK
};

async fn survives_failed_negotiation(cx: &Cx) -> Verdict {
    let reply = ask_for(cx, UNSUPPORTED).await?;
    reply.expect(reply.message.is_some() || reply.is_client_error(), "a result or an error")
}

pub(super) const COUNTER_OFFERS_VERSION: Check = Check {
    id: "lifecycle/counter-offers-version",
    title: "An unsupported version is met with a supported one",
    clauses: &[must(V2024_11_05, NEGOTIATION), dropped(V2026_07_28)],
    needs: AFTER_AN_ORDERLY_ANSWER,
    sends: "`initialize` with the version 1999-01-01, on a new connection.",
    passes: "A result with another version. An error only warns, since the specification shows one as an example.",
    fix: "Return the client's version only if it is in the server's own list, and otherwise the newest in that list.",
    run: run!(counter_offers_version),
    ..CHECK
};

async fn counter_offers_version(cx: &Cx) -> Verdict {
    const EXPECTED: &str = "a version that the server supports";
    let reply = ask_for(cx, UNSUPPORTED).await?;
    match version_in(&reply) {
        Some(UNSUPPORTED) => Err(reply.fail_finding(EXPECTED, format!("{UNSUPPORTED}, which does not exist"))),
        Some(_) => Ok(()),
        None if reply.is_refusal() => Err(reply.fail(EXPECTED)).only_warns(),
        None => Err(Stop::untested(format!("initialize got {reply}, and no version"))),
    }
}

pub(super) const ECHOES_SUPPORTED_VERSION: Check = Check {
    id: "lifecycle/echoes-supported-version",
    title: "A version that the server supports is returned unchanged",
    clauses: &[must(V2024_11_05, NEGOTIATION), dropped(V2026_07_28)],
    needs: AFTER_AN_ORDERLY_ANSWER,
    sends: "`initialize` with the version that the server itself offered, on a new connection.",
    passes: "That very version.",
    fix: "Offer only versions that are in the list against which requests are matched.",
    run: run!(echoes_supported_version),
    ..CHECK
};

async fn echoes_supported_version(cx: &Cx) -> Verdict {
    // A server that makes no offer is known to support only the revision being graded.
    let offer = counter_offer(cx).await.map_or_else(|_| cx.revision.to_string(), |(offer, _)| offer);
    let reply = ask_for(cx, &offer).await?;
    let expected = format!("{offer}, which the server itself offered");
    match version_in(&reply) {
        Some(version) => ensure(version == offer, expected, version).showing(&reply),
        None if reply.is_result() => Err(Stop::untested(format!("fix {} first", INITIALIZE_RESULT.id))),
        None => Err(reply.fail(expected)),
    }
}

pub(super) const COUNTER_OFFER_IS_LATEST: Check = Check {
    id: "lifecycle/counter-offer-is-latest",
    title: "The version offered in place of an unsupported one is the server's newest",
    clauses: &[should(V2024_11_05, NEGOTIATION), dropped(V2026_07_28)],
    needs: AFTER_AN_ORDERLY_ANSWER,
    sends: "`initialize` with the version 1999-01-01, and then with each revision that is newer than the offer.",
    passes: "The server agrees to none of the newer ones. 2026-07-28, which has no handshake, is left out.",
    fix: "Fall back on the newest supported version, not on a fixed default.",
    run: run!(counter_offer_is_latest),
    ..CHECK
};

async fn counter_offer_is_latest(cx: &Cx) -> Verdict {
    let (offer, reply) = counter_offer(cx).await?;
    let handshakes = Revision::ALL.into_iter().rev().filter(|revision| !revision.is_stateless());
    for newer in handshakes.map(Revision::as_str).filter(|revision| *revision > offer.as_str()) {
        if version_in(&ask_for(cx, newer).await?) == Some(newer) {
            return Err(reply.fail_finding(format!("{newer}, which the server also speaks"), offer));
        }
    }
    Ok(())
}

async fn counter_offer(cx: &Cx) -> Result<(String, Reply), Stop> {
    let reply = ask_for(cx, UNSUPPORTED).await?;
    let offer = version_in(&reply).filter(|version| *version != UNSUPPORTED).map(str::to_owned);
    Ok((offer.ok_or_else(|| Stop::untested("the server offers no version in place of an unknown one"))?, reply))
}

/// The answer to a first `initialize` for `version`. Each version costs at most one connection in a run.
async fn ask_for(cx: &Cx, version: &str) -> Result<Reply, Stop> {
    if version == cx.revision.as_str() {
        return greeting(cx);
    }
    let ask = async {
        let session = cx.connect(&cx.options()).await?;
        let reply = session.initialize(version).await;
        if reply.message.is_some() {
            // A server may end a connection on which nothing was agreed.
            session.close_input();
        }
        // Only the session id matters, so that the session can be ended.
        let _ = session.adopt(reply.clone());
        Ok(reply)
    };
    cx.once_per_run(&format!("initialize {version}"), ask).await
}

fn greeting(cx: &Cx) -> Result<Reply, Stop> {
    cx.session().greeting().ok_or_else(|| Stop::Error("the shared session has no greeting".to_owned()))
}

fn version_in(reply: &Reply) -> Option<&str> {
    reply.result()["protocolVersion"].as_str()
}
