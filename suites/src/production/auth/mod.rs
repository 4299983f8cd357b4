//! Authorization: tokens, scopes, challenges and metadata.

pub mod challenges;
pub mod documents;
pub mod endpoints;
pub mod gate;
pub mod hijacking;
pub mod presence;
pub mod resource;
pub mod scopes;
pub mod sign_in;
pub mod tokens;

use crate::prelude::{Check, STREAMABLE};

const TOKEN_HANDLING: &str = "basic/authorization/index#token-handling";
const TOKEN_REQUIREMENTS: &str = "basic/authorization/index#token-requirements";
const ERROR_HANDLING: &str = "basic/authorization/index#error-handling";

/// What a check leaves out, if it needs no token.
const WITHOUT_TOKEN: Check = Check { needs_no_token: true, ..STREAMABLE };
