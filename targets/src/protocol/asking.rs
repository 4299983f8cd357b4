//! Asking the client for input: a request after a handshake, or an `input_required` result.

#[derive(Debug, Default)]
pub struct Settings {}
