//! What a server asks of its client: sampling, roots and elicitation.

use super::content::*;
use super::features::TOOL;
use super::protocol::RESULT;
use super::shape::Shape::*;
use super::shape::*;
use super::{Definition, define};
use crate::prelude::Revision::*;

const REQUEST_META: Part = optional("_meta", Object(&[optional("progressToken", ID).until(V2025_11_25).apart()]));
const AS_TASK: Part = optional("task", Object(&[optional("ttl", Integer)])).only(V2025_11_25);

/// The params of `ping` and `roots/list`.
pub const REQUEST_PARAMS: Definition = define("RequestParams", Object(&[REQUEST_META]));

const MEDIA: Shape = Object(&[required("data", Text), required("mimeType", Text), ANNOTATED, ITEM_META]);
const TOOL_USE: Shape = Object(&[required("id", Text), required("name", Text), required("input", OBJECT), ITEM_META]);
const TOOL_RESULT: Shape = Object(&[
    required("toolUseId", Text),
    required("content", List(&CONTENT_BLOCK)),
    optional("structuredContent", OBJECT).until(V2025_11_25),
    optional("isError", Flag),
    ITEM_META,
]);
const SAMPLING_BLOCK: Shape = Tagged(
    "type",
    &[
        TEXT_BLOCK,
        case("image", MEDIA),
        case("audio", MEDIA).since(V2025_03_26),
        case("tool_use", TOOL_USE).since(V2025_11_25),
        case("tool_result", TOOL_RESULT).since(V2025_11_25),
    ],
);
const SAMPLING_MESSAGE: Shape = Object(&[
    required("role", ROLE),
    required("content", SAMPLING_BLOCK).until(V2025_06_18),
    required("content", Either(&[case("one", SAMPLING_BLOCK), case("several", List(&SAMPLING_BLOCK))]))
        .since(V2025_11_25),
    ITEM_META.since(V2025_11_25),
]);
const MODEL_PREFERENCES: Shape = Object(&[
    optional("hints", List(&Object(&[optional("name", Text)]))),
    optional("costPriority", Fraction),
    optional("speedPriority", Fraction),
    optional("intelligencePriority", Fraction),
]);

pub const SAMPLING_PARAMS: Definition = define(
    "CreateMessageRequestParams",
    Object(&[
        required("messages", List(&SAMPLING_MESSAGE)),
        required("maxTokens", Integer),
        optional("systemPrompt", Text),
        optional("modelPreferences", MODEL_PREFERENCES),
        optional("includeContext", Word(&["none", "thisServer", "allServers"])),
        optional("temperature", Number),
        optional("stopSequences", TEXTS),
        optional("metadata", OBJECT),
        optional("tools", List(&TOOL.shape)).since(V2025_11_25),
        optional("toolChoice", Object(&[optional("mode", Word(&["auto", "required", "none"]))])).since(V2025_11_25),
        AS_TASK,
        REQUEST_META.until(V2025_11_25),
    ]),
);

const TITLED_OPTIONS: Shape = List(&Object(&[required("const", Text), required("title", Text)]));
const FREE_TEXT: Shape = Object(&[
    optional("minLength", Integer),
    optional("maxLength", Integer),
    optional("format", Word(&["email", "uri", "date", "date-time"])),
]);
const TEXT_FIELD: Shape = All(&[
    Object(&[optional("default", Text).since(V2025_11_25)]),
    Either(&[
        case("free", FREE_TEXT),
        case("choice", Object(&[required("enum", TEXTS), optional("enumNames", TEXTS).until(V2025_06_18)])),
        case("titled choice", Object(&[required("oneOf", TITLED_OPTIONS)])).since(V2025_11_25),
    ]),
]);
const NUMBER_FIELD: Shape =
    Object(&[optional("minimum", Number), optional("maximum", Number), optional("default", Number).since(V2025_11_25)]);
const CHOICES: Shape = Either(&[
    case("plain", Object(&[required("type", Word(&["string"])), required("enum", TEXTS)])),
    case("titled", Object(&[required("anyOf", TITLED_OPTIONS)])),
]);
const MULTIPLE_CHOICE_FIELD: Shape = Object(&[
    required("items", CHOICES),
    optional("minItems", Integer),
    optional("maxItems", Integer),
    optional("default", TEXTS),
]);
const FIELD: Shape = All(&[
    Object(&[TITLE, DESCRIPTION]),
    Tagged(
        "type",
        &[
            case("string", TEXT_FIELD),
            case("number", NUMBER_FIELD),
            case("integer", NUMBER_FIELD),
            case("boolean", Object(&[optional("default", Flag)])),
            case("array", MULTIPLE_CHOICE_FIELD).since(V2025_11_25),
        ],
    ),
]);
const FORM: Shape = Object(&[
    required("type", Word(&["object"])),
    required("properties", Table(&FIELD)),
    optional("required", TEXTS),
    optional("$schema", Text).since(V2025_11_25),
]);

pub const ELICIT_FORM_PARAMS: Definition = define(
    "ElicitRequestFormParams",
    Object(&[
        required("message", Text),
        required("requestedSchema", FORM),
        optional("mode", Word(&["form"])).since(V2025_11_25),
        AS_TASK,
        REQUEST_META.until(V2025_11_25),
    ]),
);

pub const ELICIT_URL_PARAMS: Definition = define(
    "ElicitRequestURLParams",
    Object(&[
        required("mode", Word(&["url"])),
        required("message", Text),
        required("url", Text),
        required("elicitationId", Text).only(V2025_11_25),
        AS_TASK,
        REQUEST_META.until(V2025_11_25),
    ]),
);

const ELICIT_PARAMS: Shape = Either(&[case("form", ELICIT_FORM_PARAMS.shape), case("url", ELICIT_URL_PARAMS.shape)]);

/// One value of `inputRequests`. The params of sampling and elicitation have checks of their own.
pub const INPUT_REQUEST: Definition = define(
    "InputRequest",
    Tagged(
        "method",
        &[
            case("sampling/createMessage", Object(&[required("params", SAMPLING_PARAMS.shape).apart()])),
            case("elicitation/create", Object(&[required("params", ELICIT_PARAMS).apart()])),
            case("roots/list", Object(&[optional("params", REQUEST_PARAMS.shape)])),
        ],
    ),
);

pub const INPUT_REQUIRED_RESULT: Definition = define(
    "InputRequiredResult",
    All(&[
        RESULT.shape,
        Object(&[optional("inputRequests", Table(&INPUT_REQUEST.shape)).apart(), optional("requestState", Text)]),
    ]),
);
