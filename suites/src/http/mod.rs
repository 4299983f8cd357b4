//! Streamable HTTP, apart from its sessions and MCP headers.

mod early_close;
mod get;
mod origin;
mod posts;
mod replies;
mod resumption;
mod stateless;
mod streams;

use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[
    origin::VALIDATED,
    origin::FORBIDDEN,
    posts::SINGLE_ENDPOINT,
    posts::REQUEST_CONTENT_TYPE,
    posts::JSON_BODY,
    posts::NOTIFICATION_202,
    posts::CLIENT_RESPONSE_202,
    replies::MESSAGES_RELATED,
    replies::ENDS_AFTER_RESPONSE,
    replies::PRIMING_EVENT,
    replies::NO_PROXY_BUFFERING,
    early_close::DELIVERS_RESPONSE,
    early_close::NOT_CLOSED_EARLY,
    early_close::NEEDS_EVENT_ID,
    early_close::RETRY_BEFORE_CLOSE,
    get::STREAM_OR_405,
    get::NO_RESPONSES,
    get::UNRELATED,
    get::NO_BROADCAST,
    resumption::EVENT_IDS_UNIQUE,
    resumption::SAME_STREAM_ONLY,
    resumption::DISCONNECT_IS_NOT_CANCEL,
    stateless::UNKNOWN_METHOD_404,
    stateless::MISSING_META_400,
    stateless::LEGACY_VERBS_405,
    stateless::SESSION_HEADER_IGNORED,
    stateless::LAST_EVENT_ID_IGNORED,
];

const SENDING: &str = "basic/transports/streamable-http#sending-messages";
const RECEIVING: &str = "basic/transports/streamable-http#receiving-messages";
