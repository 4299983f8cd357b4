//! Tools: their list, their definitions, their results and their errors.

mod arguments;

mod definitions;
mod errors;
mod header_annotations;
mod listing;
mod results;

use crate::prelude::*;

const DECLARED: Need = Need::Capability("tools");
const OF_TOOLS: Check = Check { needs: &[DECLARED], ..CHECK };

pub(crate) const CHECKS: &[Check] = &[
    listing::CAPABILITY_DECLARED,
    listing::LIST_SERVED,
    listing::CONNECTION_INDEPENDENT,
    listing::ORDER_STABLE,
    listing::LIST_CHANGED_SENT,
    definitions::SHAPE,
    definitions::INPUT_SCHEMA_VALID,
    definitions::OUTPUT_SCHEMA_OBJECT_ROOT,
    definitions::NAMES_UNIQUE,
    definitions::NAME_LENGTH,
    definitions::NAME_CHARACTERS,
    header_annotations::SYNTAX,
    header_annotations::UNIQUE,
    header_annotations::TYPE,
    header_annotations::REACHABLE,
    results::SHAPE,
    results::BINARY_CONTENT,
    results::STRUCTURED_IS_OBJECT,
    results::STRUCTURED_MATCHES_SCHEMA,
    results::STRUCTURED_MIRRORED,
    results::EMBEDDING_IMPLIES_RESOURCES,
    errors::UNKNOWN_TOOL,
    errors::NAME_CASE_SENSITIVE,
    errors::MALFORMED_CALL,
    errors::FAILURE_AS_ISERROR,
    arguments::INPUT_VALIDATED,
    arguments::BAD_INPUT_AS_ISERROR,
    arguments::SUPPORTS_2020_12,
];
