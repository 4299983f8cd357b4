//! Counting calls, and turning the counts into a report's figures and back.

mod counts;
mod measurement;
mod micros;
mod stored;

pub use counts::{Counts, OperationCounts, Outcome};
pub use measurement::{Measurement, Peak};
pub use micros::Micros;
pub(crate) use stored::quotient;
