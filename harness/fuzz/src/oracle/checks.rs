//! The rules that `fuzz` judges itself. The passive checks of the suites watch its traffic too.

use mcpgrill_core::check::{CHECK, Check, robustness};
use mcpgrill_protocol::Revision::V2024_11_05;

pub const CHECKS: &[Check] = &[
    SURVIVES_INPUT,
    ANSWERS_IN_TIME,
    SESSION_STAYS_USABLE,
    NO_INTERNAL_ERROR,
    NO_INJECTION,
    NO_STACK_TRACE,
    INVALID_INPUT_REFUSED,
    TOOL_SUCCEEDS,
];

const FUZZED: Check = Check {
    clauses: &[robustness(V2024_11_05, "")],
    sends: "Generated tool and prompt arguments, resource URIs and cursors, then disordered protocol messages.",
    unseen: "no generated input was answered",
    ..CHECK
};

pub(crate) const SURVIVES_INPUT: Check = Check {
    id: "fuzz/survives-input",
    title: "No generated input ends the server",
    passes: "The server is still running after each input, whatever it answered.",
    fix: "Catch errors around each handler and each message, so that a bad one ends only its own request.",
    ..FUZZED
};

pub(crate) const ANSWERS_IN_TIME: Check = Check {
    id: "fuzz/answers-in-time",
    title: "Every generated request is answered",
    passes: "Any result or error within the time-out. A call that is slow because its arguments ask for it passes.",
    fix: "Bound each loop and wait, and make sure that every path through a handler sends a response.",
    ..FUZZED
};

pub(crate) const SESSION_STAYS_USABLE: Check = Check {
    id: "fuzz/session-stays-usable",
    title: "No generated input leaves the session dead",
    passes: "A cheap request that follows the input is answered.",
    fix: "Keep one message's error from ending the read loop, dropping the session or leaving a lock held.",
    ..FUZZED
};

pub(crate) const NO_INTERNAL_ERROR: Check = Check {
    id: "fuzz/no-internal-error",
    title: "Valid input gets no internal error",
    passes: "Arguments that the inputSchema allows draw no error -32603, HTTP 5xx or unintended exception, with \
             or without isError.",
    fix: "Handle the value, refuse it with isError and a reason, or narrow the inputSchema to rule it out.",
    ..FUZZED
};

pub(crate) const NO_INJECTION: Check = Check {
    id: "fuzz/no-injection",
    title: "No generated quote breaks an SQL query or a shell command",
    passes: "Text with a quote draws no syntax error from either. An argument that is itself a query or code may.",
    fix: "Pass values as bound parameters or as separate arguments of the program, never inside the query or command.",
    unseen: "no call with a quote in its arguments succeeded",
    ..FUZZED
};

pub(crate) const NO_STACK_TRACE: Check = Check {
    id: "fuzz/no-stack-trace",
    title: "No generated input gets a stack trace",
    passes: "No error, failed tool result or HTTP error body holds a stack trace.",
    fix: "Log the trace, and answer with a short message that the caller can act on.",
    ..FUZZED
};

pub(crate) const INVALID_INPUT_REFUSED: Check = Check {
    id: "fuzz/invalid-input-refused",
    title: "A missing or wrongly typed argument is refused",
    sends: "Tool arguments that break exactly one constraint of the inputSchema.",
    passes: "Any refusal. A value that can be coerced, or a missing one that has a default, may also succeed.",
    fix: "Validate the arguments against the inputSchema before the tool runs.",
    unseen: "no call with a missing or wrongly typed argument was answered",
    ..FUZZED
};

pub(crate) const TOOL_SUCCEEDS: Check = Check {
    id: "fuzz/tool-succeeds",
    title: "Each tool works for some valid input",
    sends: "Valid arguments from the inputSchema, its examples, the probes and earlier results.",
    passes: "One call succeeds. It fails only if every call is an internal error; mere refusals leave it untested.",
    fix: "Call the tool with the arguments shown, and mend the error that it raises.",
    unseen: "no tool may be called; allow one with --allow-tool",
    ..FUZZED
};
