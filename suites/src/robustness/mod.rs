//! What a server must outlive: a check for each kind of input, so that each fix shows.

mod cancellation;
mod connections;
mod envelope;
mod handshake;
mod ids;
mod isolation;
mod offer;
mod text;

use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[
    SERVER_SURVIVES,
    isolation::CLIENTS_ISOLATED,
    isolation::CALLS_ISOLATED,
    text::TEXT_NOT_JSON,
    text::TRUNCATED_JSON,
    text::NON_STANDARD_JSON,
    text::TRAILING_BYTES,
    text::EMPTY_MESSAGE,
    text::INVALID_UTF8,
    text::OTHER_ENCODINGS,
    text::CONTROL_CHARACTERS,
    text::LONE_SURROGATE,
    text::EXTREME_NUMBERS,
    text::DEEP_NESTING,
    envelope::MESSAGE_NOT_OBJECT,
    envelope::MALFORMED_BATCH,
    envelope::WRONG_VERSION_MEMBER,
    envelope::WRONG_METHOD_TYPE,
    envelope::WRONG_PARAMS_TYPE,
    envelope::WRONG_META_TYPE,
    envelope::MALFORMED_NOTIFICATION,
    envelope::STRAY_RESPONSE,
    ids::NULL_ID,
    ids::FRACTIONAL_ID,
    ids::STRUCTURED_ID,
    ids::HUGE_ID,
    ids::DUPLICATE_ID,
    ids::ODD_STRING_ID,
    envelope::WRONG_PARAMETER_TYPES,
    text::UNICODE_LINE_BREAKS,
    text::LARGE_MESSAGE,
    text::SPLIT_WRITES,
    handshake::MESSAGES_BEFORE_HANDSHAKE,
    handshake::MALFORMED_INITIALIZE,
    handshake::REPEATED_HANDSHAKE,
    cancellation::UNKNOWN_ID,
    cancellation::MALFORMED_ID,
    cancellation::BEFORE_REQUEST,
    cancellation::AFTER_RESPONSE,
    cancellation::INITIALIZE,
    cancellation::WHILE_RUNNING,
    cancellation::AT_ONCE,
    cancellation::TWICE,
    cancellation::STRING_ID,
    cancellation::ZERO_ID,
    cancellation::RETYPED_ID,
    connections::DROPPED_MID_REQUEST,
    connections::DROPPED_EVENT_STREAM,
    connections::DROPPED_DURING_CALL,
    connections::CLIENT_LEAVES_DURING_CALL,
];

const ALWAYS: &[Clause] = &[robustness(V2024_11_05, "")];
const WITH_A_HANDSHAKE: &[Clause] = &[robustness(V2024_11_05, ""), dropped(V2026_07_28)];

const ROBUST: Check = Check { survives: Survives::ItsInput, ..CHECK };

/// The runner reports every death here, whichever check caused it.
const SERVER_SURVIVES: Check = Check {
    id: "robustness/server-survives",
    title: "The server outlives everything that the other checks send",
    clauses: &[robustness(V2024_11_05, "")],
    sends: "A cheap request after each check and once a second, and a new HTTP client after any check that goes wrong.",
    passes: "Each one is answered. A failure names, as its subject, the check whose input killed or hung the server.",
    fix: "Catch errors for each message, so that a bad one ends that request and not the read loop or the process.",
    survives: Survives::AnyInput,
    ..CHECK
};

/// A check of input that need not be answered. The runner adds the proof that a new client is served.
const OUTLIVED: Check = Check {
    clauses: ALWAYS,
    needs: &[Need::Expendable],
    passes: "Any answer or none, but no HTTP 5xx, so long as the same client and a new one are still served.",
    ..ROBUST
};

/// A check of requests that are well-formed, however odd.
const ANSWERED: Check = Check {
    passes: "A result, an error or an HTTP 4xx status, and the same client and a new one are still served.",
    ..OUTLIVED
};

/// A check of requests that are well-formed, but that a parser may give up on.
const HEEDED: Check = Check {
    passes: "A result, an error with or without its id, or an HTTP 4xx status, and the same client and a new one are \
             still served.",
    ..OUTLIVED
};
