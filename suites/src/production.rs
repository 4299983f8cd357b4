//! What a server promises in production: authorization, policies and good practice.

use crate::prelude::*;

pub(crate) const AREAS: &[&[Check]] = &[];
