//! How much load there is.

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Level {
    pub sessions: usize,
    /// Calls a second from all sessions together. With none, each session calls again as soon as it is answered.
    pub rate: Option<f64>,
}

impl Level {
    /// Sessions that are open and make no calls.
    pub fn paused(sessions: usize) -> Self {
        Self { sessions, rate: Some(0.0) }
    }
}
