//! From a suspected failure to a small, confirmed finding.

pub(crate) mod findings;
pub(crate) mod investigation;
mod simpler_scripts;
