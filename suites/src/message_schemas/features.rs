//! Tools, resources, prompts, completion and logging.

use super::content::*;
use super::protocol::{CACHEABLE, NOTICE, RESULT};
use super::shape::Shape::*;
use super::shape::*;
use super::{Definition, define};
use crate::prelude::Revision::*;

pub const LOG_LEVELS: &[&str] = &["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

pub(super) const PAGE: Shape = All(&[CACHEABLE, Object(&[optional("nextCursor", Text)])]);

const OBJECT_ROOT: Part = required("type", Word(&["object"]));
const SCHEMA_OUTLINE: Shape = Object(&[
    optional("$schema", Text).since(V2025_11_25),
    optional("properties", Table(&OBJECT)).until(V2025_11_25),
    optional("required", TEXTS).until(V2025_11_25),
]);

const TOOL_HINTS: Shape = Object(&[
    optional("title", Text),
    optional("readOnlyHint", Flag),
    optional("destructiveHint", Flag),
    optional("idempotentHint", Flag),
    optional("openWorldHint", Flag),
]);

pub const TOOL: Definition = define(
    "Tool",
    Object(&[
        required("name", Text),
        required("inputSchema", All(&[Object(&[OBJECT_ROOT]), SCHEMA_OUTLINE])),
        optional("outputSchema", All(&[Object(&[OBJECT_ROOT.until(V2025_11_25).apart()]), SCHEMA_OUTLINE]))
            .since(V2025_06_18),
        optional("annotations", TOOL_HINTS).since(V2025_03_26),
        optional("execution", Object(&[optional("taskSupport", Word(&["forbidden", "optional", "required"]))]))
            .only(V2025_11_25),
        TITLE,
        DESCRIPTION,
        WITH_ICONS,
        ITEM_META,
    ]),
);

pub const LIST_TOOLS_RESULT: Definition =
    define("ListToolsResult", All(&[PAGE, Object(&[required("tools", List(&TOOL.shape)).apart()])]));

pub const CALL_TOOL_RESULT: Definition = define(
    "CallToolResult",
    All(&[
        RESULT.shape,
        Object(&[
            required("content", List(&CONTENT_BLOCK)),
            optional("isError", Flag),
            optional("structuredContent", OBJECT).since(V2025_06_18).until(V2025_11_25).apart(),
        ]),
    ]),
);

const RESOURCE: Shape =
    All(&[Object(&[required("uri", Text).apart(), required("name", Text).apart()]), RESOURCE_DETAILS]);

pub const LIST_RESOURCES_RESULT: Definition =
    define("ListResourcesResult", All(&[PAGE, Object(&[required("resources", List(&RESOURCE))])]));

pub const RESOURCE_TEMPLATE: Definition = define(
    "ResourceTemplate",
    Object(&[
        required("uriTemplate", Text),
        required("name", Text),
        TITLE,
        DESCRIPTION,
        MIME_TYPE,
        ANNOTATED,
        WITH_ICONS,
        ITEM_META,
    ]),
);

pub const LIST_RESOURCE_TEMPLATES_RESULT: Definition = define(
    "ListResourceTemplatesResult",
    All(&[PAGE, Object(&[required("resourceTemplates", List(&RESOURCE_TEMPLATE.shape)).apart()])]),
);

pub const READ_RESOURCE_RESULT: Definition =
    define("ReadResourceResult", All(&[CACHEABLE, Object(&[required("contents", List(&RESOURCE_CONTENTS))])]));

pub const RESOURCE_UPDATED_PARAMS: Definition =
    define("ResourceUpdatedNotificationParams", All(&[NOTICE, Object(&[required("uri", Text)])]));

const PROMPT_ARGUMENT: Shape = Object(&[required("name", Text), optional("required", Flag), TITLE, DESCRIPTION]);
const PROMPT: Shape = Object(&[
    required("name", Text).apart(),
    optional("arguments", List(&PROMPT_ARGUMENT)),
    TITLE,
    DESCRIPTION,
    WITH_ICONS,
    ITEM_META,
]);

pub const LIST_PROMPTS_RESULT: Definition =
    define("ListPromptsResult", All(&[PAGE, Object(&[required("prompts", List(&PROMPT))])]));

const PROMPT_MESSAGE: Shape = Object(&[required("role", ROLE), required("content", CONTENT_BLOCK)]);

pub const GET_PROMPT_RESULT: Definition = define(
    "GetPromptResult",
    All(&[RESULT.shape, Object(&[required("messages", List(&PROMPT_MESSAGE)), DESCRIPTION])]),
);

const COMPLETION: Shape = Object(&[required("values", TEXTS), optional("total", Integer), optional("hasMore", Flag)]);

pub const COMPLETE_RESULT: Definition =
    define("CompleteResult", All(&[RESULT.shape, Object(&[required("completion", COMPLETION)])]));

pub const LOG_MESSAGE_PARAMS: Definition = define(
    "LoggingMessageNotificationParams",
    All(&[NOTICE, Object(&[required("level", Word(LOG_LEVELS)), required("data", Any), optional("logger", Text)])]),
);
