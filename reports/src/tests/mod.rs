//! Tests on made-up reports. Those of the command are beside it.

mod baselines;
mod checks;
mod performance;
mod reading;
mod samples;
mod surface;
mod writing;
