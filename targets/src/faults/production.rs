//! Faults for authorization, policies and good practice.

use super::prelude::*;

pub(super) const AREAS: &[Area] = &[Area {
    faults: &[],
    profiles: &[Profile { name: "protected", about: "Keeps every production promise", apply: |_| {}, target: "" }],
}];
