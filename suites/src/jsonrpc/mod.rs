//! JSON-RPC: the envelope of every message, and the errors for bad ones.

mod envelope;
mod errors;
mod ids;
mod requests;

pub(crate) use envelope::{is_foreign, judge_unasked};
pub(crate) use ids::{is_replayed, is_string_or_integer};
pub(crate) use requests::{answers_so_far, answers_to};

use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[
    envelope::VERSION_MEMBER,
    envelope::MESSAGE_SHAPE,
    envelope::UTF8,
    envelope::RESULT_XOR_ERROR,
    envelope::RESULT_IS_OBJECT,
    envelope::ERROR_SHAPE,
    envelope::NOTIFICATION_HAS_NO_ID,
    ids::NO_STRAY_RESPONSE,
    ids::RESPONSE_ID_MATCHES,
    ids::UNREADABLE_ID,
    ids::SERVER_REQUEST_ID_TYPE,
    ids::SERVER_REQUEST_ID_FRESH,
    requests::REQUEST_ANSWERED,
    requests::STRING_AND_INTEGER_IDS,
    requests::NO_REPLY_TO_NOTIFICATION,
    errors::UNKNOWN_METHOD_ERRORS,
    errors::UNKNOWN_METHOD_CODE,
    errors::INVALID_PARAMS_CODE,
    errors::PARSE_ERROR_CODE,
    errors::INVALID_REQUEST_CODE,
    errors::RESERVED_CODES,
];
