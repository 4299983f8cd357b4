//! The rules that `load` judges itself. The passive checks of the suites read a sample of its traffic too.

mod concurrency;
mod figures;
mod growth;
mod leaks;
mod run;

use mcpgrill_core::check::{CHECK, Check, HTTP, HTTP_OR_SSE, advice, dropped, policy, robustness};
use mcpgrill_protocol::Revision::{V2024_11_05, V2026_07_28};

pub(crate) use self::concurrency::{TimedCall, Trial, needed_sessions, slow_operations};
pub(crate) use self::figures::{figure, judge_figures, obstacles};
pub(crate) use self::growth::{Growth, Reading};
pub(crate) use self::leaks::{Controls, IdleSessions, past_expiry};
pub(crate) use self::run::{Inquiry, Seen, judge_run, name_causes};

pub const CHECKS: &[Check] = &[
    CALLS_SUCCEED,
    SESSIONS_OPEN,
    ANSWERS_MATCH_CALLS,
    ANSWERS_VALID,
    SERVER_SURVIVES,
    MEMORY_GROWTH,
    RESOURCE_GROWTH,
    ABANDONED_SESSIONS_FREED,
    IDLE_SESSION_MEMORY,
    TOOL_BLOCKS_OTHERS,
    CONCURRENCY_CAP,
    ONE_CORE,
    SESSIONS_STAY_KNOWN,
    THRESHOLD,
];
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

const WATCHED: Check =
    Check { unseen: "only a server that mcpgrill launches, or that --pid names, can be watched", ..LOADED };

const MEMORY_GROWTH: Check = Check {
    id: "load/memory-growth",
    title: "Memory does not keep growing with calls or closed sessions",
    passes: "The resident memory of the server's processes levels off. Slow growth earns a warning.",
    fix: "Find what each call or session leaves behind, such as a task, a listener or an entry in a map, and drop it.",
    ..WATCHED
};

const RESOURCE_GROWTH: Check = Check {
    id: "load/resource-growth",
    title: "Open files, threads and child processes do not keep growing",
    passes: "Each count levels off. Growth that the sessions themselves could account for earns a warning.",
    fix: "Close each file, socket and client, and wait for each thread and child, also when a call fails.",
    ..WATCHED
};

const ABANDONED_SESSIONS_FREED: Check = Check {
    id: "load/abandoned-sessions-freed",
    title: "A session that its client leaves without a DELETE is freed",
    clauses: &[policy(V2024_11_05), dropped(V2026_07_28)],
    transports: HTTP,
    sends: "Sessions that come and go, of which the share `--abandon` sends no DELETE.",
    passes: "What the server uses does not grow with them. That earns only a note, unless `policy.session_expiry` \
        promises an end, after which the oldest must also be unknown.",
    fix: "End sessions that have been idle for a set time, and cap their number. Most clients never send DELETE.",
    ..WATCHED
};

const IDLE_SESSION_MEMORY: Check = Check {
    id: "load/idle-session-memory",
    title: "An idle session costs little memory",
    clauses: &[advice(V2024_11_05)],
    transports: HTTP_OR_SSE,
    sends: "The handshakes of at least 20 sessions, before any call.",
    passes: "The server's memory grows by less than 512 KiB for each.",
    fix: "Build tools, schemas, clients and caches once, and share them among sessions.",
    ..WATCHED
};

const TOOL_BLOCKS_OTHERS: Check = Check {
    id: "load/tool-blocks-others",
    title: "A slow call does not hold up other sessions",
    sends: "After the load, a few calls of each slow operation, one at a time, while another session pings.",
    passes: "The pings do not wait for the calls. If they do, that earns a warning, or on stdio a note.",
    fix: "Take blocking work off the event loop: await an async client, or run it in a thread or worker.",
    ..LOADED
};

const CONCURRENCY_CAP: Check = Check {
    id: "load/concurrency-cap",
    title: "Calls do not queue for a pool or a lock",
    clauses: &[advice(V2024_11_05)],
    sends: "The load, and then a few calls of each slow operation, one at a time.",
    passes: "A call takes less than twice as long under the load as it does alone.",
    fix: "Look for a pool, semaphore or worker count of that size, or at 1 a lock. Enlarge it, or hold it for less time.",
    ..LOADED
};

const ONE_CORE: Check = Check {
    id: "load/one-core",
    title: "The server is not held to one core",
    clauses: &[advice(V2024_11_05)],
    passes: "While calls wait and other cores are idle, the server does not use just one core to the full.",
    fix: "Run several processes or replicas, or move heavy work to workers. A profile shows where the time goes.",
    ..WATCHED
};

const SESSIONS_STAY_KNOWN: Check = Check {
    id: "load/sessions-stay-known",
    title: "Every replica behind the URL knows a session",
    clauses: &[robustness(V2024_11_05, ""), dropped(V2026_07_28)],
    transports: HTTP,
    sends: "If the load got HTTP 404 or 400: 16 pings in one new session, each on a connection of its own.",
    passes: "The session is not unknown at one request and known again at a later one.",
    fix: "Keep each session on one replica with a sticky cookie, share the sessions' state, or give out no session ids.",
    ..LOADED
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
