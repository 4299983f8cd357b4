//! A check is a value and a short function. It knows nothing of printing, timing or clean-up.

mod clause;
mod context;
mod evidence;
mod expect;
mod need;
mod setting;
mod tally;
mod verdict;

pub use clause::{Clause, Rule, advice, dropped, must, noted, policy, robustness, should};
pub use context::{Cx, Memo, SharedContext, stopped_by};
pub use evidence::Evidence;
use futures_util::future::LocalBoxFuture;
use mcpgrill_protocol::{Revision, Transport};
pub use need::Need;
pub use setting::Setting;
pub use tally::{Monitors, Tally};
pub use verdict::{Failure, STILL_SERVING, Stop, Verdict, VerdictExt, ensure};

use crate::transcript::Transcript;

pub const STDIO: &[Transport] = &[Transport::Stdio];
pub const HTTP: &[Transport] = &[Transport::Http];
pub const SSE: &[Transport] = &[Transport::Sse];
pub const HTTP_OR_SSE: &[Transport] = &[Transport::Http, Transport::Sse];

#[derive(Debug, Clone, Copy)]
pub struct Check {
    pub id: &'static str,
    /// The rule, as a statement of what holds.
    pub title: &'static str,
    /// The rule's level and source from each revision on, oldest first.
    pub clauses: &'static [Clause],
    pub transports: &'static [Transport],
    pub needs: &'static [Need],
    pub survives: Survives,
    /// It can be judged where the server wants a token and there is none.
    pub needs_no_token: bool,
    /// What is sent, or for a monitor what is watched.
    pub sends: &'static str,
    /// Which answers pass.
    pub passes: &'static str,
    /// How servers usually fix it.
    pub fix: &'static str,
    /// What would test it, for when a monitor saw nothing relevant.
    pub unseen: &'static str,
    /// Sends something and judges the answer. Write it with [`run!`](crate::run).
    pub run: Option<for<'a> fn(&'a Cx) -> LocalBoxFuture<'a, Verdict>>,
    /// Judges all traffic, whoever sent it. A check with neither function is judged by the runner, `fuzz` or `load`.
    pub watch: Option<fn(&Transcript, &mut Tally)>,
}

/// What a check's rule says that the server outlives. The runner reports an outage accordingly.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Survives {
    /// The rule is about something else.
    Nothing,
    /// The check's own input, so an outage that it causes is reported here alone.
    ItsInput,
    /// A second client, which the runner lets come and go before any check runs.
    SecondClient,
    /// The input of all other checks. The runner alone judges it.
    AnyInput,
}

/// What a check leaves out: `Check { id, title, clauses, run, ..CHECK }`.
pub const CHECK: Check = Check {
    id: "",
    title: "",
    clauses: &[],
    transports: Transport::ALL,
    needs: &[],
    survives: Survives::Nothing,
    needs_no_token: false,
    sends: "",
    passes: "",
    fix: "",
    unseen: "the server sent nothing that this rule covers",
    run: None,
    watch: None,
};

/// Makes [`Check::run`] from an `async fn(&Cx, …) -> Verdict`: `run!(not_found)` or `run!(list_served, Listing::TOOLS)`.
#[macro_export]
macro_rules! run {
    ($function:path $(, $argument:expr)* $(,)?) => {
        Some(|cx| Box::pin($function(cx $(, $argument)*)))
    };
}

impl PartialEq for Check {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Check {
    /// Whether `mcpgrill check` judges it. The rest belong to `fuzz` and `load`.
    pub fn is_judged_by_runner(&self) -> bool {
        self.run.is_some() || self.watch.is_some() || self.survives == Survives::AnyInput
    }

    /// The rule as `revision` states it, if it does.
    pub fn rule_in(&self, revision: Revision) -> Option<Rule> {
        self.clause(revision)?.rule(revision)
    }

    /// The rule that binds a server which speaks `revision` over `transport`.
    pub fn rule(&self, revision: Revision, transport: Transport) -> Option<Rule> {
        self.rule_in(self.governing(revision, transport)?)
    }

    pub fn applies(&self, revision: Revision, transport: Transport) -> bool {
        self.governing(revision, transport).and_then(|revision| self.clause(revision)).is_some_and(Clause::holds)
    }

    /// The later revision whose rule this is, where `revision` itself does not know `transport`.
    fn borrowed_from(&self, revision: Revision, transport: Transport) -> Option<Revision> {
        self.governing(revision, transport).filter(|governing| *governing > revision)
    }

    /// A transport's rules follow the wire in use, whatever revision was agreed over it.
    fn governing(&self, revision: Revision, transport: Transport) -> Option<Revision> {
        let is_of_the_wire = !self.transports.contains(&Transport::Stdio);
        let revision = if is_of_the_wire { transport.governed_by(revision) } else { revision };
        self.transports.contains(&transport).then_some(revision)
    }

    fn clause(&self, revision: Revision) -> Option<&Clause> {
        self.clauses.iter().rfind(|clause| clause.since <= revision)
    }
}
