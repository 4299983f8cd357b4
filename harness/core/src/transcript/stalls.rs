//! The requests that have waited out a time-out, so that one hang is not paid for again by every check and revision.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use mcpgrill_protocol::marker;

use super::Exchange;

/// Once this many tools, prompts or resources have hung, and none has worked, their method is taken to hang.
const MOST_SUBJECTS: usize = 2;
const LEAST_BRIEF: Duration = Duration::from_millis(500);

/// It holds over all sessions and restarts of one server, and learns nothing until it is told to.
#[derive(Debug, Default)]
pub struct Stalls(Mutex<Option<Record>>);

/// How a request stands to one that went unanswered. Either way it is awaited only until a later one is answered.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stall {
    /// It is the same, so its silence is the same failure.
    Same,
    /// It is only for the same tool or method, so its silence proves nothing.
    Alike,
}

/// A request's method, and its tool, prompt or resource.
type Subject = (String, String);

#[derive(Debug, Default)]
struct Record {
    /// With the params of each request that went unanswered.
    hung: HashMap<Subject, HashSet<String>>,
    served: HashSet<Subject>,
    /// The requests behind which the whole server hung.
    blocking: HashSet<Subject>,
    has_hung_the_server: bool,
}

impl Stalls {
    pub fn start_learning(&self) {
        self.record().get_or_insert_default();
    }

    /// Notes that `sent` waited out a whole time-out.
    pub(crate) fn note_silence(&self, sent: &Exchange) {
        if let Some(record) = &mut *self.record() {
            record.hung.entry(subject(sent)).or_default().insert(params(sent));
        }
    }

    /// Notes that `sent` succeeded within the time-out.
    pub(crate) fn note_success(&self, sent: &Exchange) {
        if let Some(record) = &mut *self.record() {
            if let Some(hung) = record.hung.get_mut(&subject(sent)) {
                hung.remove(&params(sent));
            }
            record.served.insert(subject(sent));
        }
    }

    /// Notes that the server hung, behind `oldest` if a request was open. The others were only kept waiting by that.
    pub fn note_hung_server(&self, oldest: Option<&Exchange>) {
        if let Some(record) = &mut *self.record() {
            record.hung.clear();
            record.blocking.extend(oldest.map(subject));
            record.has_hung_the_server = true;
        }
    }

    pub(crate) fn awaiting(&self, sent: &Exchange) -> Option<Stall> {
        let record = self.record();
        let (record, subject) = (record.as_ref().filter(|record| !record.hung.is_empty())?, subject(sent));
        let hung = record.hung.get(&subject);
        if hung.is_some_and(|hung| hung.contains(&params(sent))) {
            return Some(Stall::Same);
        }
        let is_of_method = |(method, _): &&Subject| *method == subject.0;
        let all_hang = record.hung.keys().filter(is_of_method).count() >= MOST_SUBJECTS
            && !record.served.iter().any(|it| is_of_method(&it));
        (all_hang || (hung.is_some() && !record.served.contains(&subject))).then_some(Stall::Alike)
    }

    /// How long a no-op may take once a hang has been proven. A tool, prompt or resource that is not known to hang the
    /// server may only be slow, so behind such a request there is no short cut.
    pub(crate) fn noop_timeout(
        &self,
        oldest: impl FnOnce() -> Option<Arc<Exchange>>,
        usual: Duration,
    ) -> Option<Duration> {
        self.record().as_ref().filter(|record| record.has_hung_the_server)?;
        let open = oldest().map(|sent| subject(&sent)).filter(|(_, name)| !name.is_empty());
        let is_known = open.is_none_or(|open| self.record().as_ref().is_some_and(|it| it.blocking.contains(&open)));
        is_known.then(|| brief(usual))
    }

    fn record(&self) -> MutexGuard<'_, Option<Record>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The wait for what has already been seen to hang.
pub(crate) fn brief(timeout: Duration) -> Duration {
    (timeout / 10).max(LEAST_BRIEF).min(timeout)
}

fn subject(sent: &Exchange) -> Subject {
    let params = &sent.json["params"];
    let name = params["name"].as_str().or(params["uri"].as_str());
    (sent.json["method"].as_str().unwrap_or_default().to_owned(), name.unwrap_or_default().to_owned())
}

/// The params, without what differs from one call or revision to the next.
fn params(sent: &Exchange) -> String {
    let members = sent.json["params"].as_object().into_iter().flatten().filter(|(name, _)| *name != "_meta");
    marker::hide(&members.map(|(name, value)| format!("{name}{value}")).collect::<String>())
}
