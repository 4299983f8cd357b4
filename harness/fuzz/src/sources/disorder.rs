//! Sequences of overlapping messages, one of which is out of turn, cancelled, cut or mutated.

use mcpgrill_core::Revision;
use mcpgrill_core::session::{Listing, meta};
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRng;
use serde_json::{Value, json};

use super::{Source, in_time};
use crate::dice::{self, Dice};
use crate::judge::Judge;
use crate::schema::Style;
use crate::step::{CALL_TOOL, Step, Twist};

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
pub(crate) struct Ingredients {
    orderly: Vec<Step>,
    slow: Option<Step>,
    /// The handshake, where the revision has one.
    opening: Vec<Step>,
}

impl Ingredients {
    pub fn new(judge: &Judge, revision: Revision, sources: &[Source]) -> Self {
        let readers = sources.iter().filter_map(Source::arguments).filter(|arguments| !arguments.writes);
        let named = readers.filter(|arguments| arguments.blank.name.is_some()).take(ORDERLY_REQUESTS);
        let plain = in_time(named).filter_map(|reader| {
            let tree = reader.schema.valid(Style::Least).new_tree(&mut dice::runner(0, "")).ok()?;
            Some(Step { arguments: tree.current().value, ..reader.blank.clone() })
        });
        let lists = Listing::ALL.into_iter().filter(|listing| judge.surface.declares(listing.capability));
        let methods = lists.map(|listing| listing.method).chain([if revision.is_stateless() {
            "server/discover"
        } else {
            "ping"
        }]);
        let bare = methods.map(|method| Step::new(method, None, json!({})));
        let slow = judge.target.probes.get("slow").map(|probe| probe.params_marked("aqv"));
        let slow = slow.map(|params| Step::new(CALL_TOOL, params["name"].as_str(), params["arguments"].clone()));
        let greeting = json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": meta::client_info()});
        let opening =
            [Step::new("initialize", None, greeting), Step::new("notifications/initialized", None, json!({}))];
        Self {
            orderly: plain.filter(|step| !judge.asks_for_time(step)).chain(bare).collect(),
            slow,
            opening: opening.into_iter().filter(|_| !revision.is_stateless()).collect(),
        }
    }

    /// Leaves out a subject that stops the server by itself.
    pub fn strike(&mut self, subject: &str) {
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
            Self::Reordered => Twist::Stray,
            Self::Cancelled => Twist::Cancelled { after_ms: 0 },
            Self::Cut => Twist::Cut { at: 0 },
            Self::Mutated => Twist::Removed { at: String::new() },
        }
        .family()
    }

    pub fn sequence(self, pantry: &Ingredients, rng: &mut TestRng) -> Vec<Step> {
        let twisted = |step: Step, twist| Step { twist: Some(twist), ..step };
        let request = pantry.any(rng);
        let odd = match self {
            // A server may refuse requests while a handshake is open, so none go with it.
            Self::Reordered if !pantry.opening.is_empty() && rng.percent(10) => {
                return pantry.opening.iter().map(|step| twisted(step.clone(), Twist::Stray)).collect();
            }
            Self::Reordered if rng.percent(30) => twisted(request, Twist::Repeated),
            Self::Reordered => twisted(stray_notification(pantry, rng), Twist::Stray),
            Self::Cancelled => match pantry.slow.clone().filter(|_| rng.percent(25)) {
                Some(slow) => twisted(slow, Twist::Cancelled { after_ms: HEAD_START_MS }),
                None => twisted(request, Twist::Cancelled { after_ms: 0 }),
            },
            Self::Cut if rng.percent(50) => twisted(request, Twist::Split { at: rng.between(0, 999) }),
            Self::Cut => twisted(request, Twist::Cut { at: rng.between(0, 999) }),
            Self::Mutated => twisted(request, mutation(rng)),
        };
        let mut steps: Vec<_> = (0..rng.between(0, 3)).map(|_| pantry.any(rng)).collect();
        steps.insert(rng.between(0, steps.len()), odd);
        steps
    }
}

/// A notification about something that is over, or never began.
fn stray_notification(pantry: &Ingredients, rng: &mut TestRng) -> Step {
    let (method, params) = match rng.between(0, 4) {
        0 if !pantry.opening.is_empty() => ("initialized", json!({})),
        1 => ("progress", json!({"progressToken": "aqv", "progress": 1})),
        2 => ("unheard_of", json!({})),
        3 => ("cancelled", json!({"requestId": junk(rng)})),
        _ => ("cancelled", json!({"requestId": 1})),
    };
    Step::new(&format!("notifications/{method}"), None, params)
}

fn mutation(rng: &mut TestRng) -> Twist {
    match rng.one_of(MEMBERS) {
        "" if rng.percent(50) => {
            Twist::Replaced { at: String::new(), with: json!({"jsonrpc": "2.0", "id": "aqv", "result": {}}) }
        }
        at if !at.is_empty() && rng.percent(25) => Twist::Removed { at: at.to_owned() },
        at => Twist::Replaced { at: at.to_owned(), with: junk(rng) },
    }
}

fn junk(rng: &mut TestRng) -> Value {
    let all = json!([null, true, -1, 0.5, 1e300, "", "aqv", "é\0", [], [null], [[]], {}, {"a": null}]);
    all.as_array().and_then(|all| rng.pick(all)).cloned().unwrap_or_default()
}
