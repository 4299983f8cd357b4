//! The rules that `load` judges itself. The passive checks of the suites read a sample of its traffic too.

mod figures;
mod growth;
mod run;

use mcpgrill_core::check::{CHECK, Check, policy, robustness};
use mcpgrill_protocol::Revision::V2024_11_05;

pub(crate) use self::figures::{figure, judge_figures, obstacles};
pub(crate) use self::growth::Reading;
pub(crate) use self::run::{Seen, judge_run};

pub const CHECKS: &[Check] =
    &[CALLS_SUCCEED, SESSIONS_OPEN, ANSWERS_MATCH_CALLS, ANSWERS_VALID, SERVER_SURVIVES, MEMORY_GROWTH, THRESHOLD];
/// Those that follow from a report's figures alone.
pub(crate) const FIGURE_CHECKS: &[Check] = &[CALLS_SUCCEED, SESSIONS_OPEN, THRESHOLD];

const LOADED: Check = Check {
    clauses: &[robustness(V2024_11_05, "")],
    sends: "The calls of the workload, from many sessions at once.",
    unseen: "no call was answered",
    ..CHECK
};

const CALLS_SUCCEED: Check = Check {
    id: "load/calls-succeed",
    title: "Calls succeed under load",
    passes: "No call fails. Failures earn a note until they are half of all calls; a threshold sets a tighter limit.",
    fix: "Start from the commonest kind of failure and its example. If a single call fails too, mend the arguments.",
    unseen: "no call was made",
    ..LOADED
};

const SESSIONS_OPEN: Check = Check {
    id: "load/sessions-open",
    title: "Sessions open under load",
    sends: "A handshake for each session, or in a stateless revision a connection.",
    passes: "No handshake fails. Failures earn a note until they are half of all handshakes.",
    fix: "Raise the server's limits on connections, open files and sessions, or ask for fewer sessions.",
    unseen: "no session was opened",
    ..LOADED
};

const ANSWERS_MATCH_CALLS: Check = Check {
    id: "load/answers-match-calls",
    title: "Each answer goes to the call that asked for it",
    passes: "Each answer has its call's id, and none has another call's {unique} marker in place of its own.",
    fix: "Keep a request's state in the request, and give each session a transport of its own.",
    ..LOADED
};

const ANSWERS_VALID: Check = Check {
    id: "load/answers-valid",
    title: "Every answer under load is well formed",
    passes: "Each is JSON-RPC with the shape that its method requires, and structuredContent fits the outputSchema.",
    fix: "Write each message whole, under one lock or from one task, and share no buffer between calls.",
    ..LOADED
};

const SERVER_SURVIVES: Check = Check {
    id: "load/server-survives",
    title: "The server outlives the load",
    passes: "A launched server is still running when the load ends.",
    fix: "Bound queues, connections and memory, and turn away what does not fit.",
    unseen: "only a server that mcpgrill launches can be watched",
    ..LOADED
};

const MEMORY_GROWTH: Check = Check {
    id: "load/memory-growth",
    title: "Memory does not keep growing with calls or closed sessions",
    passes: "The resident memory of a launched server's processes levels off, or grows only a little for each call.",
    fix: "Find what each call or session leaves behind, such as a task, a listener or an entry in a map, and drop it.",
    ..SERVER_SURVIVES
};

pub(crate) const THRESHOLD: Check = Check {
    id: "load/threshold",
    title: "The figures keep to the thresholds",
    clauses: &[policy(V2024_11_05)],
    passes: "The figure that each threshold names, such as p99<50ms or errors<0.1%, is within its limit.",
    fix: "Find the highest rate that holds it with --find-capacity, then add capacity or speed up the slow operation.",
    unseen: "nothing that this threshold covers was measured",
    ..LOADED
};
