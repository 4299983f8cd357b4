//! Sequences of overlapping messages, one of which is out of turn, cancelled, cut or mutated.

use mcpgrill_protocol::generate::random::Random;
use mcpgrill_protocol::generate::{Style, random};
use mcpgrill_protocol::{Revision, handshake};
use proptest::test_runner::TestRng;
use serde_json::{Value, json};

use super::{Source, in_time};
use crate::case::step::{CALL_TOOL, Mutation, Step};
use crate::oracle::Oracle;

const ORDERLY_REQUESTS: usize = 32;
/// How long a slow call runs before it is cancelled.
const HEAD_START_MS: u8 = 20;
const MEMBERS: [&str; 10] = [
    "",
    "/jsonrpc",
    "/id",
    "/id",
    "/method",
    "/params",
    "/params",
    "/params/name",
    "/params/arguments",
    "/params/_meta",
];

#[derive(Debug, Clone, Copy)]
pub(crate) enum Disorder {
    Reordered,
    Cancelled,
    Cut,
    Mutated,
}

/// What sequences are made from. None of it writes, but for the user's own slow probe.
pub(crate) struct Corpus {
    orderly: Vec<Step>,
    slow: Option<Step>,
    /// The handshake, where the revision has one.
    opening: Vec<Step>,
}

impl Corpus {
    pub fn new(oracle: &Oracle, revision: Revision, sources: &[Source]) -> Self {
        let readers = sources.iter().filter_map(Source::arguments).filter(|arguments| !arguments.writes);
        let named = readers.filter(|arguments| arguments.blank.name.is_some()).take(ORDERLY_REQUESTS);
        let plain = in_time(named).filter_map(|reader| {
            let drawn = reader.schema.valid(Style::Least).generate(&mut random::runner(0, "")).ok()?;
            Some(Step { arguments: drawn.value, ..reader.blank.clone() })
        });
        let lists = oracle.surface.listings();
        let methods = lists.map(|listing| listing.method).chain([revision.noop_method()]);
        let bare = methods.map(|method| Step::new(method, None, json!({})));
        let slow = oracle.target.probes.get("slow").map(|probe| probe.params_marked("aqv"));
        let slow = slow.map(|params| Step::new(CALL_TOOL, params["name"].as_str(), params["arguments"].clone()));
        let greeting = handshake::params(revision.as_str(), json!({}));
        let opening =
            [Step::new(handshake::INITIALIZE, None, greeting), Step::new(handshake::INITIALIZED, None, json!({}))];
        Self {
            orderly: plain.filter(|step| !oracle.asks_for_time(step)).chain(bare).collect(),
            slow,
            opening: opening.into_iter().filter(|_| !revision.is_stateless()).collect(),
        }
    }

    /// Leaves out a subject that stops the server by itself.
    pub fn exclude(&mut self, subject: &str) {
        self.orderly.retain(|step| step.name.is_none() || step.subject() != subject);
    }

    fn any(&self, rng: &mut TestRng) -> Step {
        rng.pick(&self.orderly).cloned().unwrap_or_default()
    }
}

impl Disorder {
    pub const ALL: [Self; 4] = [Self::Reordered, Self::Cancelled, Self::Cut, Self::Mutated];

    pub fn name(self) -> &'static str {
        match self {
            Self::Reordered => Mutation::Stray,
            Self::Cancelled => Mutation::Cancelled { after_ms: 0 },
            Self::Cut => Mutation::Cut { at: 0 },
            Self::Mutated => Mutation::Removed { at: String::new() },
        }
        .family()
    }

    pub fn sequence(self, corpus: &Corpus, rng: &mut TestRng) -> Vec<Step> {
        let mutated = |step: Step, mutation| Step { mutation: Some(mutation), ..step };
        let request = corpus.any(rng);
        let odd = match self {
            // A server may refuse requests while a handshake is open, so none go with it.
            Self::Reordered if !corpus.opening.is_empty() && rng.percent(10) => {
                return corpus.opening.iter().map(|step| mutated(step.clone(), Mutation::Stray)).collect();
            }
            Self::Reordered if rng.percent(30) => mutated(request, Mutation::Repeated),
            Self::Reordered => mutated(stray_notification(corpus, rng), Mutation::Stray),
            Self::Cancelled => match corpus.slow.clone().filter(|_| rng.percent(25)) {
                Some(slow) => mutated(slow, Mutation::Cancelled { after_ms: HEAD_START_MS }),
                None => mutated(request, Mutation::Cancelled { after_ms: 0 }),
            },
            Self::Cut if rng.percent(50) => mutated(request, Mutation::Split { at: rng.between(0, 999) }),
            Self::Cut => mutated(request, Mutation::Cut { at: rng.between(0, 999) }),
            Self::Mutated => mutated(request, changed_member(rng)),
        };
        let mut steps: Vec<_> = (0..rng.between(0, 3)).map(|_| corpus.any(rng)).collect();
        steps.insert(rng.between(0, steps.len()), odd);
        steps
    }
}

/// A notification about something that is over, or never began.
fn stray_notification(corpus: &Corpus, rng: &mut TestRng) -> Step {
    let (method, params) = match rng.between(0, 4) {
        0 if !corpus.opening.is_empty() => ("initialized", json!({})),
        1 => ("progress", json!({"progressToken": "aqv", "progress": 1})),
        2 => ("unheard_of", json!({})),
        3 => ("cancelled", json!({"requestId": junk(rng)})),
        _ => ("cancelled", json!({"requestId": 1})),
    };
    Step::new(&format!("notifications/{method}"), None, params)
}

fn changed_member(rng: &mut TestRng) -> Mutation {
    match rng.one_of(MEMBERS) {
        "" if rng.percent(50) => {
            Mutation::Replaced { at: String::new(), with: json!({"jsonrpc": "2.0", "id": "aqv", "result": {}}) }
        }
        at if !at.is_empty() && rng.percent(25) => Mutation::Removed { at: at.to_owned() },
        at => Mutation::Replaced { at: at.to_owned(), with: junk(rng) },
    }
}

fn junk(rng: &mut TestRng) -> Value {
    let all = json!([null, true, -1, 0.5, 1e300, "", "aqv", "é\0", [], [null], [[]], {}, {"a": null}]);
    all.as_array().and_then(|all| rng.pick(all)).cloned().unwrap_or_default()
}
