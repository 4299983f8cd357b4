//! The two ways in which a run ends without a verdict.

/// Wrong usage or a bad file: exit code 2.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct BadInput(pub String);

/// The target could not be tested: exit code 3.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct CannotTest(pub String);

/// An error followed by its sources, since HTTP and TLS errors keep the cause at the bottom.
pub fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

impl From<mcpgrill_protocol::GlobError> for BadInput {
    fn from(error: mcpgrill_protocol::GlobError) -> Self {
        Self(error.to_string())
    }
}
