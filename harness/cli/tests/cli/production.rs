//! Production promises.
