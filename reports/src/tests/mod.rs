//! Tests on made-up reports. Those of the command are beside it.

mod baselines;
mod browser;
mod checks;
mod pages;
mod performance;
mod reading;
mod samples;
mod surface;
mod writing;
