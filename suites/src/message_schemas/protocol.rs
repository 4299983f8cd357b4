//! Results in general, greetings, progress, cancellation, subscriptions and tasks.

use mcpgrill_protocol::meta::{SERVER_INFO, SUBSCRIPTION_ID};

use super::content::*;
use super::features::PAGE;
use super::shape::Shape::*;
use super::shape::*;
use super::{Definition, define};
use crate::prelude::Revision::*;

const IMPLEMENTATION: Shape = Object(&[
    required("name", Text).apart(),
    required("version", Text).apart(),
    TITLE,
    DESCRIPTION.since(V2025_11_25),
    optional("websiteUrl", Text).since(V2025_11_25),
    WITH_ICONS,
]);

pub const RESULT: Definition = define(
    "Result",
    Object(&[
        required("resultType", Text).since(V2026_07_28).apart(),
        optional("_meta", Object(&[optional(SERVER_INFO, IMPLEMENTATION).since(V2026_07_28).apart()])),
    ]),
);

pub(super) const CACHEABLE: Shape = All(&[
    RESULT.shape,
    Object(&[
        required("ttlMs", Count).since(V2026_07_28).apart(),
        required("cacheScope", Word(&["public", "private"])).since(V2026_07_28).apart(),
    ]),
]);

/// What the params of every notification share.
pub(super) const NOTICE: Shape =
    Object(&[optional("_meta", Object(&[optional(SUBSCRIPTION_ID, ID).since(V2026_07_28).apart()]))]);

pub const NOTIFICATION_PARAMS: Definition = define("NotificationParams", NOTICE);

const LIST_CHANGED: Part = optional("listChanged", Flag);
const TASK_SUPPORT: Shape = Object(&[
    optional("list", OBJECT),
    optional("cancel", OBJECT),
    optional("requests", Object(&[optional("tools", Object(&[optional("call", OBJECT)]))])),
]);
const CAPABILITIES: Shape = Object(&[
    optional("tools", Object(&[LIST_CHANGED])),
    optional("prompts", Object(&[LIST_CHANGED])),
    optional("resources", Object(&[LIST_CHANGED, optional("subscribe", Flag)])),
    optional("logging", OBJECT),
    optional("completions", OBJECT).since(V2025_03_26),
    optional("tasks", TASK_SUPPORT).only(V2025_11_25),
    optional("experimental", Table(&OBJECT)),
    optional("extensions", Table(&OBJECT)).since(V2026_07_28),
]);
const GREETING: Shape = Object(&[required("capabilities", CAPABILITIES), optional("instructions", Text)]);

pub const INITIALIZE_RESULT: Definition = define(
    "InitializeResult",
    All(&[
        RESULT.shape,
        GREETING,
        Object(&[required("protocolVersion", Text).apart(), required("serverInfo", IMPLEMENTATION)]),
    ]),
);

pub const DISCOVER_RESULT: Definition =
    define("DiscoverResult", All(&[CACHEABLE, GREETING, Object(&[required("supportedVersions", TEXTS).apart()])]));

pub const PROGRESS_PARAMS: Definition = define(
    "ProgressNotificationParams",
    All(&[
        NOTICE,
        Object(&[
            required("progressToken", ID).apart(),
            required("progress", Number),
            optional("total", Number),
            optional("message", Text).since(V2025_03_26),
        ]),
    ]),
);

pub const CANCELLED_PARAMS: Definition = define(
    "CancelledNotificationParams",
    All(&[
        NOTICE,
        Object(&[
            required("requestId", ID).until(V2025_06_18).apart(),
            optional("requestId", ID).only(V2025_11_25).apart(),
            required("requestId", ID).since(V2026_07_28).apart(),
            optional("reason", Text),
        ]),
    ]),
);

const SUBSCRIPTION_FILTER: Shape = Object(&[
    optional("toolsListChanged", Flag),
    optional("promptsListChanged", Flag),
    optional("resourcesListChanged", Flag),
    optional("resourceSubscriptions", TEXTS),
]);

pub const ACKNOWLEDGED_PARAMS: Definition = define(
    "SubscriptionsAcknowledgedNotificationParams",
    All(&[NOTICE, Object(&[required("notifications", SUBSCRIPTION_FILTER)])]),
);

const TASK: Shape = Object(&[
    required("taskId", Text).apart(),
    required("status", Word(&["working", "input_required", "completed", "failed", "cancelled"])),
    required("createdAt", Text).apart(),
    required("lastUpdatedAt", Text).apart(),
    required("ttl", Either(&[case("limited", Integer), case("unlimited", Null)])).apart(),
    optional("statusMessage", Text),
    optional("pollInterval", Integer),
]);

pub const CREATE_TASK_RESULT: Definition =
    define("CreateTaskResult", All(&[RESULT.shape, Object(&[required("task", TASK)])]));

/// Also the result of `tasks/cancel`, and the params of a status notification.
pub const GET_TASK_RESULT: Definition = define("GetTaskResult", All(&[RESULT.shape, TASK]));

pub const LIST_TASKS_RESULT: Definition =
    define("ListTasksResult", All(&[PAGE, Object(&[required("tasks", List(&TASK))])]));
