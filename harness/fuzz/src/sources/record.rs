//! How the cases of one source fared, which also decides how it is treated from then on.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use mcpgrill_core::report::fuzz::Coverage;
use mcpgrill_protocol::generate::{Branch, Drawn, Style};
use mcpgrill_protocol::text::clip;

use super::Source;
use crate::execute::run::{Halt, Observed};

/// A source is given up after this many restarts or waits in vain, since each costs seconds.
const MOST_SETBACKS: u32 = 6;
const MOST_MISSES: u32 = 5;
const MOST_THROTTLED: u32 = 3;
const LONGEST_WAIT: Duration = Duration::from_secs(10);
const LEAST_TIMEOUT: Duration = Duration::from_secs(1);
/// How many times its slowest answer so far a source is waited for.
const TIMEOUT_FACTOR: u32 = 10;
const NAMED_BRANCHES: usize = 4;

#[derive(Debug, Default)]
pub(crate) struct Record {
    pub drawn: u64,
    pub cases: u64,
    pub answered: u64,
    pub valid: u64,
    pub succeeded: u64,
    pub internal_errors: u64,
    pub had_to_be_refused: u64,
    pub took_a_quote: bool,
    pub spent: Duration,
    /// The limit that its answers outgrew.
    pub flood: Option<String>,
    /// Why no arguments could be drawn.
    pub miss: Option<String>,
    pub slowest: Duration,
    /// A case has succeeded with a value from an earlier result.
    pub looks_up: bool,
    /// What the first valid case that failed was told.
    refusal: Option<String>,
    misses_in_a_row: u32,
    /// How many groups in a row a rate limit has turned away. A wait too long to sit out counts as many.
    throttled_in_a_row: u32,
    setbacks: u32,
    waits_in_vain: u32,
    reached: HashSet<Branch>,
    stuck: HashMap<Branch, &'static str>,
}

impl Record {
    pub fn is_given_up(&self) -> bool {
        self.setbacks >= MOST_SETBACKS || self.misses_in_a_row >= MOST_MISSES
    }

    /// Whether a rate limit let none of its cases through, or none any more.
    pub fn is_starved(&self) -> bool {
        self.throttled_in_a_row >= if self.answered == 0 { 1 } else { MOST_THROTTLED }
    }

    /// Tamer values get past a failure that is already known.
    pub fn boldest_style(&self) -> Style {
        match self.setbacks {
            0..=1 => Style::Extremes,
            2..=3 => Style::Edges,
            _ => Style::Plain,
        }
    }

    /// How long to wait before a request is suspected of hanging. Only its confirmation waits for all of `timeout`.
    pub fn timeout(&self, timeout: Duration) -> Duration {
        let usual = (self.slowest * TIMEOUT_FACTOR).max(LEAST_TIMEOUT) * (1 + self.waits_in_vain);
        if self.answered == 0 { timeout } else { usual.min(timeout) }
    }

    pub(super) fn note_miss(&mut self, reason: &str) {
        self.misses_in_a_row += 1;
        self.miss = Some(reason.to_owned());
    }

    pub(super) fn note_branches(&mut self, drawn: &Drawn) {
        self.misses_in_a_row = 0;
        self.reached.extend(&drawn.reached);
        self.stuck.extend(drawn.stuck.iter().copied());
    }

    pub fn note(&mut self, cases: usize, observed: &Observed) {
        self.cases += cases as u64;
        self.slowest = self.slowest.max(observed.longest_wait);
        let replies = || observed.answers.iter().map(|answer| &answer.reply).filter(|reply| !reply.is_silent());
        if replies().any(|reply| reply.is_throttled() && reply.named_wait(None) > Some(LONGEST_WAIT)) {
            self.throttled_in_a_row += MOST_THROTTLED;
        } else if replies().next().is_some() {
            self.throttled_in_a_row =
                if replies().all(|it| it.is_throttled()) { self.throttled_in_a_row + 1 } else { 0 };
        }
        for answer in observed.answers.iter().filter(|answer| !answer.reply.is_silent() && !answer.reply.is_throttled())
        {
            if self.refusal.is_none() && answer.reading.is_valid && answer.reply.is_refusal() {
                self.refusal = Some(answer.reply.refusal().words().to_owned());
            }
            self.looks_up |= !answer.step.captures.is_empty() && answer.reply.is_success();
            self.answered += 1;
            self.valid += u64::from(answer.reading.is_valid);
            self.succeeded += u64::from(answer.reading.is_valid && answer.reply.is_success());
            self.internal_errors += u64::from(answer.reading.is_internal_error);
            self.took_a_quote |= answer.reading.took_a_quote;
            self.had_to_be_refused += u64::from(answer.reading.had_to_be_refused);
        }
        let was_silent = observed.symptoms.iter().any(|symptom| symptom.signature.is_silence());
        match &observed.halt {
            Some(Halt::Flooded(limit)) => (self.flood, self.setbacks) = (Some(limit.clone()), self.setbacks + 2),
            Some(halt) if was_silent || *halt == Halt::Slow => {
                (self.waits_in_vain, self.setbacks) = (self.waits_in_vain + 1, self.setbacks + 2);
            }
            Some(Halt::Fatal) => self.setbacks += 1,
            _ => {}
        }
    }
}

impl Source {
    pub fn coverage(&self) -> Coverage {
        let Record { cases, valid, succeeded, reached, stuck, .. } = &self.record;
        let all = self.arguments().map(|arguments| arguments.schema.branches()).unwrap_or_default();
        let unreached: Vec<_> = all.iter().filter(|(branch, _)| !reached.contains(branch)).collect();
        let describe = |(branch, name): &&(Branch, String)| match stuck.get(branch) {
            Some(keyword) => format!("{} (no harmless value satisfies `{keyword}`)", clip(name, 60)),
            None => clip(name, 60),
        };
        let named: Vec<_> = unreached.iter().take(NAMED_BRANCHES).map(describe).collect();
        let more = if unreached.len() > named.len() { ", …" } else { "" };
        let not_reached =
            (self.record.answered > 0 && !named.is_empty()).then(|| format!("not reached: {}{more}", named.join(", ")));
        Coverage {
            name: self.name.clone(),
            cases: *cases,
            valid: *valid,
            succeeded: *succeeded,
            branches: all.len() as u64,
            branches_reached: (all.len() - unreached.len()) as u64,
            notes: self.shortfall().into_iter().chain(not_reached).collect(),
        }
    }

    /// What kept the source from being fuzzed in full.
    pub fn shortfall(&self) -> Option<String> {
        let record = &self.record;
        Some(match (&record.flood, &record.miss) {
            (Some(limit), _) => format!("some answers went unread: {limit}"),
            (_, Some(miss)) if record.cases == 0 || record.misses_in_a_row >= MOST_MISSES => miss.clone(),
            _ if record.is_given_up() => "stopped early, as it kept failing or stalling".to_owned(),
            _ if record.cases == 0 => "the run ended before its turn; raise --duration".to_owned(),
            _ if self.is_tool() && record.succeeded == 0 && record.internal_errors < record.valid => {
                let told =
                    record.refusal.as_ref().map(|words| format!(". The first was told: {words}")).unwrap_or_default();
                format!("no call succeeded; give it fuzz.examples.{:?} = [{{ … }}]{told}", self.name)
            }
            _ => return None,
        })
    }
}
