//! `list` and `explain`.
