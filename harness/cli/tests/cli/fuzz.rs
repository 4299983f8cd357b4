//! `fuzz` and `replay`.
