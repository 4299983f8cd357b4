//! How 2026-07-28 divides up the error codes.

use mcpgrill_protocol::headers;

use crate::prelude::*;

pub(crate) const CHECKS: &[Check] =
    &[NO_UNDEFINED_CODE, CODES_KEEP_MEANING, NO_RETIRED_CODES, AVOID_LEGACY_RANGE, CUSTOM_CODES, UNDECLARED_FEATURE];

const SOURCE: &str = "basic/index#error-codes";
const RETIRED: [i64; 2] = [-32002, -32042];

const CODE_MONITOR: Check = Check {
    clauses: &[must(V2026_07_28, SOURCE)],
    sends: "An unknown method and a read of a missing resource. It watches the error of every other sound request too.",
    run: run!(provoke_errors),
    ..CHECK
};

async fn provoke_errors(cx: &Cx) -> Verdict {
    unknown_method(cx).await;
    if cx.surface().declares("resources") {
        let read = cx.session().request("resources/read", json!({"uri": "test://mcpgrill/absent"}));
        cx.once("missing resource", read.into_future()).await;
    }
    Err(Stop::untested("no sound request got an error"))
}

pub(crate) async fn unknown_method(cx: &Cx) -> Reply {
    cx.once("unknown method", async { cx.session().request("mcpgrill/unknown", json!({})).await }).await
}

/// Passes on error -32601. Where no unknown method gets that code, the finding is JSON-RPC's.
pub(crate) async fn expect_unknown(cx: &Cx, reply: &Reply, method: &str) -> Verdict {
    if reply.error_code() == Some(METHOD_NOT_FOUND) {
        return Ok(());
    }
    match unknown_method(cx).await.error_code() {
        Some(METHOD_NOT_FOUND) => Err(reply.fail(format!("error -32601 for {method}"))),
        _ => Err(Stop::untested("no unknown method gets error -32601")),
    }
}

/// Broken requests are left out, since a server of both kinds may answer those as an older revision would.
fn errors(transcript: &Transcript) -> impl Iterator<Item = (&Message, i64)> {
    let sound = transcript.responses().filter(|message| !message.answers_broken());
    sound.filter_map(|message| Some((message, message.error_code()?)))
}

fn forbid(transcript: &Transcript, tally: &mut Tally, expected: &str, is_forbidden: fn(i64) -> bool) {
    for (message, code) in errors(transcript) {
        tally.expect(message, !is_forbidden(code), expected, || format!("error {code}"));
    }
}

const NO_UNDEFINED_CODE: Check = Check {
    id: "errors/no-undefined-mcp-code",
    title: "No error uses a code that MCP keeps for later",
    passes: "Between -32099 and -32020, only -32020, -32021 and -32022 occur.",
    fix: "Give your own errors codes outside -32768 to -32000.",
    watch: Some(|transcript, tally| {
        let is_undefined = |code| (-32099..UNSUPPORTED_VERSION).contains(&code) && !RETIRED.contains(&code);
        forbid(transcript, tally, "no code from -32099 to -32023", is_undefined);
    }),
    ..CODE_MONITOR
};

const NO_RETIRED_CODES: Check = Check {
    id: "errors/no-retired-codes",
    title: "The codes -32002 and -32042 are no longer sent",
    passes: "Neither code answers a 2026-07-28 request.",
    fix: "Send -32602 for a missing resource, and an input_required result for a URL elicitation.",
    watch: Some(|transcript, tally| {
        forbid(transcript, tally, "neither -32002 nor -32042", |code| RETIRED.contains(&code));
    }),
    ..CODE_MONITOR
};

const CUSTOM_CODES: Check = Check {
    id: "errors/custom-codes-outside-reserved",
    title: "A server's own error codes lie outside the range that JSON-RPC reserves",
    clauses: &[should(V2026_07_28, SOURCE)],
    passes: "Between -32768 and -32100, only the five codes of JSON-RPC occur.",
    fix: "Give your own errors codes outside -32768 to -32000.",
    watch: Some(|transcript, tally| {
        let is_reserved = |code| {
            let is_standard = code == PARSE_ERROR || (INTERNAL_ERROR..=INVALID_REQUEST).contains(&code);
            (-32768..=-32100).contains(&code) && !is_standard
        };
        forbid(transcript, tally, "a standard code, or one outside -32768 to -32000", is_reserved);
    }),
    ..CODE_MONITOR
};

const AVOID_LEGACY_RANGE: Check = Check {
    id: "errors/avoid-legacy-range",
    title: "Errors keep out of the legacy codes from -32019 to -32000",
    clauses: &[noted(V2026_07_28, SOURCE)],
    passes: "No such code occurs. One that does only earns a note, since codes already in use are tolerated.",
    fix: "Use a standard code where one fits, and otherwise one outside -32768 to -32000.",
    watch: Some(avoid_legacy_range),
    ..CODE_MONITOR
};

fn avoid_legacy_range(transcript: &Transcript, tally: &mut Tally) {
    for (message, code) in errors(transcript) {
        let is_legacy = (-32019..=-32000).contains(&code) && !RETIRED.contains(&code);
        let verdict = ensure(!is_legacy, "no code from -32019 to -32000", format!("error {code}"));
        tally.record(verdict.showing(message));
    }
}

const CODES_KEEP_MEANING: Check = Check {
    id: "errors/mcp-codes-keep-meaning",
    title: "The codes -32020, -32021 and -32022 are sent only for their own causes",
    passes: "None answers a request whose headers match, whose version is served, or that declares what is asked for.",
    fix: "Renumber any error of your own that had one of these codes before MCP took them.",
    watch: Some(codes_keep_meaning),
    ..CODE_MONITOR
};

fn codes_keep_meaning(transcript: &Transcript, tally: &mut Tally) {
    for (message, code) in errors(transcript) {
        let Some(request) = &message.request else { continue };
        let required = &message["error"]["data"]["requiredCapabilities"];
        let names_any = required.as_object().is_some_and(|required| !required.is_empty());
        let despite = match code {
            HEADER_MISMATCH if headers_match(transcript, request) => Some("no header differs from the body"),
            MISSING_CAPABILITY if names_any && covers(request.meta(meta::CLIENT_CAPABILITIES), required) => {
                Some("the client declared what it asks for")
            }
            UNSUPPORTED_VERSION if request.meta(meta::PROTOCOL_VERSION) == transcript.revision.as_str() => {
                Some("the server serves that version")
            }
            _ => None,
        };
        let found = || format!("error {code}, although {}", despite.unwrap_or_default());
        tally.expect(message, despite.is_none(), "a code that fits the cause", found);
    }
}

/// Whether the headers are right beyond doubt. Those of mirrored arguments have checks of their own.
fn headers_match(transcript: &Transcript, request: &Request) -> bool {
    let Some(sent) = &request.exchange.http else { return true };
    let due = headers::mirrored(request, &transcript.surface);
    let tool = request["params"]["name"].as_str().and_then(|name| transcript.surface.tool(name));
    let is_complete = match request.method() {
        Some("tools/call") => tool.is_some_and(|tool| headers::mirrored_arguments(&tool["inputSchema"]).is_empty()),
        Some("resources/read" | "prompts/get") => due.contains_key(headers::NAME),
        method => method.is_some_and(|method| headers::encode(method) == method),
    };
    let is_sent_as_due = |(name, value)| sent.headers.get(name) == Some(value) && !value.is_empty();
    is_complete && due.contains_key(headers::PROTOCOL_VERSION) && due.iter().all(is_sent_as_due)
}

fn covers(declared: &Value, required: &Value) -> bool {
    match required.as_object() {
        Some(members) => declared.is_object() && members.iter().all(|(key, inner)| covers(&declared[key], inner)),
        None => declared == required,
    }
}

const UNDECLARED_FEATURE: Check = Check {
    id: "errors/undeclared-feature-code",
    title: "The methods of an undeclared capability get error -32601",
    clauses: &[should(V2026_07_28, "schema#methodnotfounderror")],
    needs: &[Need::Passed("discover/implemented")],
    sends: "The list request of each of tools, prompts and resources that is not declared.",
    passes: "Error -32601.",
    fix: "Register a feature's handlers only where its capability is declared.",
    run: run!(undeclared_feature),
    ..CHECK
};

async fn undeclared_feature(cx: &Cx) -> Verdict {
    let mut verdict = Err(Stop::not_applicable("the server declares or serves tools, prompts and resources"));
    for listing in Listing::ALL.into_iter().filter(|listing| !cx.surface().declares(listing.capability)) {
        let reply = cx.session().request(listing.method, json!({})).broken().await;
        // A server that has such items lacks the declaration, which the feature's own check reports.
        if reply.result()[listing.member].get(0).is_none() {
            verdict = Ok(expect_unknown(cx, &reply, listing.method).await?);
        }
    }
    verdict
}
