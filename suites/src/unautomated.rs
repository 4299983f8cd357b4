//! The requirements that no check covers, and why.
