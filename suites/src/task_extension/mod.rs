//! The Tasks extension of 2026-07-28, in which the server decides which calls become tasks.

mod access;
mod course;
mod methods;
mod negotiation;
mod states;

use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[
    negotiation::ONLY_WHEN_DECLARED,
    negotiation::REQUIRED_ERROR,
    negotiation::METHODS_NEED_CAPABILITY,
    negotiation::LISTEN_NEEDS_CAPABILITY,
    states::RESULT_TYPES,
    states::TASK_MEMBERS,
    states::CREATED_DURABLY,
    states::STATUS_PAYLOAD,
    states::TOOL_ERROR_COMPLETES,
    states::TERMINAL_IS_FINAL,
    states::NOTIFICATIONS,
    methods::UNKNOWN_ID_ON_GET,
    methods::UNKNOWN_ID_ON_CHANGE,
    methods::CANCEL_ACKNOWLEDGED,
    methods::UPDATE_ACKNOWLEDGED,
    methods::INPUT_KEYS_UNIQUE,
    methods::UNKNOWN_KEYS_IGNORED,
    access::IDS_UNGUESSABLE,
    access::ISOLATED_BY_CALLER,
];

const EXTENSION: &str = "io.modelcontextprotocol/tasks";
const SOURCE: &str = "https://github.com/modelcontextprotocol/ext-tasks/blob/main/specification/draft/tasks.md";
const METHODS: [&str; 3] = ["tasks/get", "tasks/update", "tasks/cancel"];

/// What most of these checks share.
const OF_TASKS: Check = Check {
    clauses: &[must(V2026_07_28, SOURCE)],
    needs: &[Need::Capability("extensions.io.modelcontextprotocol/tasks")],
    sends: "`probes.task`, or a harmless tool that makes a task, polled with `tasks/get` until it ends.",
    ..CHECK
};
