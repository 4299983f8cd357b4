//! What is sent: steps, the values that they take from one another, and the file that keeps them.

pub(crate) mod bindings;
pub(crate) mod saved;
pub(crate) mod step;
