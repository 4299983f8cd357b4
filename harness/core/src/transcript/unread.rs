//! What mcpgrill's own limits kept it from reading, over all sessions and restarts of one server.

use std::collections::BTreeSet;

use tokio::sync::watch;

/// Reading up to a limit takes seconds, and often a restart, so it is not done for one check after another.
const MOST_OVERFLOWS: usize = 2;

#[derive(Debug, Default)]
pub struct Unread(watch::Sender<Record>);

#[derive(Debug, Default)]
struct Record {
    reasons: BTreeSet<String>,
    overflows: usize,
}

impl Unread {
    pub fn note(&self, reason: &str) {
        self.0.send_modify(|record| _ = record.reasons.insert(reason.to_owned()));
    }

    /// Notes a message or a flood that outgrew a limit on size.
    pub fn note_overflow(&self, limit: &str) {
        self.note(limit);
        self.0.send_modify(|record| record.overflows += 1);
    }

    pub fn reasons(&self) -> BTreeSet<String> {
        self.0.borrow().reasons.clone()
    }

    /// Ends once the server has overflowed too often to go on with.
    pub async fn overflows_again(&self) {
        let _ = self.0.subscribe().wait_for(|record| record.overflows >= MOST_OVERFLOWS).await;
    }
}
