//! What nearly every table of faults needs.

pub(super) use serde_json::{Value, json};

pub(super) use super::Flaw::*;
pub(super) use super::flaw::{crash, crash_if, remove};
pub(super) use super::{Fault, Flaw, Profile};
pub(super) use crate::call::Call;
pub(super) use crate::protocol::handle;
pub(super) use crate::rpc;
pub(super) use crate::rpc::*;
