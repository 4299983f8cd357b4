//! The search: each source in turn, until all have given their cases or the time is up.

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;
use std::time::{Duration, Instant};

use mcpgrill_core::CannotTest;
use mcpgrill_core::check::Setting;
use mcpgrill_core::report::Level;
use mcpgrill_protocol::Transport;
use mcpgrill_protocol::generate::random::Random;
use mcpgrill_protocol::generate::seen::Seen;
use mcpgrill_protocol::generate::{Style, seen};

use crate::case::step::{Script, Step, one_by_one};
use crate::execute::run::{Halt, Observed, Waits};
use crate::execute::{Executor, State};
use crate::oracle::{Oracle, Symptom};
use crate::plan::{Progress, Schedule};
use crate::sources::{Corpus, Source};
use crate::triage::findings::Findings;
use crate::triage::investigation::Suspect;

const CASES_IN_A_TURN: u64 = 16;
/// How many steps are remembered, to repeat a failure that they led up to.
const HISTORY: usize = 4096;
const RECENT: usize = 40;
const REMEMBERED_WRITES: usize = 256;
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
const USUAL_PAUSE: Duration = Duration::from_millis(250);

pub(crate) struct Search<'a> {
    pub executor: &'a mut Executor,
    pub oracle: &'a Oracle,
    pub setting: Setting<'a>,
    pub sources: &'a mut [Source],
    pub findings: &'a mut Findings,
    pub schedule: Schedule,
    pub progress: &'a dyn Fn(Progress),
    pub memory: Memory,
}

pub(crate) struct Memory {
    corpus: Corpus,
    seen: Seen,
    /// The steps since the last launch, and the writes that succeeded since the run began.
    history: VecDeque<Rc<Step>>,
    writes: VecDeque<Rc<Step>>,
    steps: u64,
}

impl Memory {
    pub fn new(corpus: Corpus) -> Self {
        Self { corpus, seen: Seen::default(), history: VecDeque::new(), writes: VecDeque::new(), steps: 0 }
    }

    /// Scripts that may bring the symptom back, shortest first.
    fn candidates(&self, symptom: &Symptom, group: &[Rc<Step>]) -> Vec<Script> {
        let history = Vec::from_iter(self.history.iter().cloned());
        let (launch, now) =
            (history.first().map_or(0, |step| step.number), group.first().map_or(0, |step| step.number));
        let writes = self.writes.iter().filter(|write| (launch..now).contains(&write.number)).cloned();
        let mut candidates = vec![
            one_by_one(symptom.culprit.as_slice()),
            one_by_one(group),
            group.to_vec(),
            writes.chain(one_by_one(group)).collect(),
            history[history.len().saturating_sub(RECENT)..].to_vec(),
            history,
        ];
        let mut known = BTreeSet::new();
        candidates.retain(|candidate| {
            !candidate.is_empty() && known.insert(Vec::from_iter(candidate.iter().map(|s| (s.number, s.overlaps))))
        });
        candidates
    }
}

impl Search<'_> {
    /// A source that has used up its share of the time waits until the others are done, so a slow one starves none.
    pub async fn run(&mut self) -> Result<(), CannotTest> {
        self.executor.restore(State::Fresh).await?;
        let mut turns = vec![0; self.sources.len()];
        let mut share = self.time_left() / self.sources.len().max(1) as u32;
        loop {
            let has_more =
                |&index: &usize| turns[index] < self.sources[index].quota && !self.sources[index].record.is_given_up();
            let open: Vec<_> = (0..turns.len()).filter(has_more).collect();
            if open.is_empty() || self.time_left().is_zero() {
                return Ok(());
            }
            if open.iter().all(|&index| self.sources[index].record.spent > share) {
                share = 2 * share + Duration::from_millis(1);
            }
            for index in open {
                self.turn(index, &mut turns[index], share).await?;
            }
        }
    }

    fn time_left(&self) -> Duration {
        self.schedule.end_of_search(self.findings.has_grave_suspects()).saturating_duration_since(Instant::now())
    }

    fn is_open(&self, index: usize, share: Duration) -> bool {
        let record = &self.sources[index].record;
        !record.is_given_up() && record.spent <= share && !self.time_left().is_zero()
    }

    /// Reads overlap. Writes go one by one, each followed by a read.
    async fn turn(&mut self, index: usize, done: &mut u64, share: Duration) -> Result<(), CannotTest> {
        let goal = self.sources[index].quota.min(*done + CASES_IN_A_TURN);
        while *done < goal && self.is_open(index, share) {
            let source = &self.sources[index];
            let is_single = source.writes() || source.arguments().is_none() || source.record.answered == 0;
            let width = if is_single { 1 } else { self.widest().min(goal - *done) };
            *done += width;
            // Without a no-op, a write that locks the server up would be taken for a hang of each read in turn.
            let checks_health = *done == goal || source.writes();
            let wrote = self.round(index, width as usize, share, checks_health).await?;
            if let Some(reader) = wrote.then(|| self.any_reader(index, share)).flatten() {
                self.memory.seen.follows_write = true;
                self.round(reader, 1, share, *done == goal).await?;
                self.memory.seen.follows_write = false;
            }
        }
        let (cases, subject) = (self.memory.steps, &self.sources[index].name);
        (self.progress)(Progress::Searching { cases, subject });
        Ok(())
    }

    /// Over HTTP each request in flight takes a connection, and small servers accept few.
    fn widest(&self) -> u64 {
        match self.executor.supervisor.session.transport() {
            _ if !self.oracle.target.is_expendable() => 1,
            Transport::Stdio => CASES_IN_A_TURN,
            Transport::Http | Transport::Sse => 4,
        }
    }

    /// Mostly a tool that looks things up, since it can be asked for what was just written.
    fn any_reader(&mut self, writer: usize, share: Duration) -> Option<usize> {
        let reads = |source: &Source| source.arguments().is_some_and(|it| !it.writes && it.blank.name.is_some());
        let is_fit = |&index: &usize| reads(&self.sources[index]) && self.is_open(index, share);
        let readers: Vec<_> = (0..self.sources.len()).filter(is_fit).collect();
        let looks_up = |index: &usize| self.sources[*index].is_tool() && self.sources[*index].record.looks_up;
        let likely: Vec<_> = readers.iter().copied().filter(looks_up).collect();
        let rng = self.sources[writer].runner.rng();
        let among = if likely.is_empty() || rng.percent(40) { &readers } else { &likely };
        rng.pick(among).copied()
    }

    /// Sends one group, and tells whether it wrote anything.
    async fn round(
        &mut self,
        index: usize,
        width: usize,
        share: Duration,
        checks_health: bool,
    ) -> Result<bool, CannotTest> {
        self.executor.restore(State::Used).await?;
        let (started, memory) = (Instant::now(), &mut self.memory);
        let boldest = if self.oracle.target.is_expendable() { Style::Extremes } else { Style::Edges };
        let steps = self.sources[index].next_group(width, boldest, &memory.seen, &memory.corpus);
        let group: Script =
            steps.into_iter().zip(memory.steps + 1..).map(|(step, number)| Rc::new(Step { number, ..step })).collect();
        memory.steps += group.len() as u64;
        memory.history.extend(group.iter().cloned());
        memory.history.drain(..memory.history.len().saturating_sub(HISTORY));

        let timeout = self.sources[index].record.timeout(self.oracle.target.limits.timeout);
        let until = started + self.time_left().min(share.max(timeout));
        let observed = self.executor.run(self.oracle, &group, Waits { timeout, until, checks_health }).await;
        self.sources[index].record.note(group.len(), &observed);
        self.suspect(index, &group, &observed, timeout);
        let wrote = self.learn(index, &observed);
        self.findings.note_passes(&observed.watched);
        self.recover(index, &observed).await?;
        self.sources[index].record.spent += started.elapsed();
        Ok(wrote)
    }

    fn suspect(&mut self, index: usize, group: &[Rc<Step>], observed: &Observed, timeout: Duration) {
        for symptom in &observed.symptoms {
            let level = symptom.level(&self.setting);
            if level == Level::Advice {
                self.findings.note_advice(symptom);
            } else if self.findings.is_new(&symptom.signature) {
                (self.progress)(Progress::Suspected {
                    check: symptom.signature.check.id,
                    subject: &self.sources[index].name,
                });
                self.findings.suspect(Suspect {
                    candidates: self.memory.candidates(symptom, group),
                    earlier_writes: self.memory.writes.iter().cloned().collect(),
                    evidence: observed
                        .answers
                        .iter()
                        .map(|answer| (answer.step.number, (&answer.reply).into()))
                        .collect(),
                    symptom: symptom.clone(),
                    level,
                    timeout,
                    slowest: self.sources[index].record.slowest,
                });
            }
        }
    }

    /// Keeps what later calls can use, and tells whether a write succeeded.
    fn learn(&mut self, index: usize, observed: &Observed) -> bool {
        let (memory, writes) = (&mut self.memory, self.sources[index].writes());
        let mut wrote = false;
        for answer in
            observed.answers.iter().filter(|answer| answer.step.mutation.is_none() && answer.reply.is_success())
        {
            if writes {
                memory.seen.note(&answer.step.arguments, None);
                memory.writes.push_back(Rc::clone(&answer.step));
                memory.writes.drain(..memory.writes.len().saturating_sub(REMEMBERED_WRITES));
                wrote = true;
            }
            memory.seen.note(&seen::data(answer.reply.result()), Some(answer.step.number));
        }
        wrote
    }

    async fn recover(&mut self, index: usize, observed: &Observed) -> Result<(), CannotTest> {
        if observed.halt == Some(Halt::Fatal) && self.sources[index].record.answered == 0 {
            self.memory.corpus.exclude(&self.sources[index].name);
        }
        if let Some(refused) = observed.answers.iter().find(|answer| answer.reply.is_throttled()) {
            let named = refused.reply.named_wait(None);
            tokio::time::sleep(named.unwrap_or(USUAL_PAUSE).min(LONGEST_PAUSE).min(self.time_left())).await;
        }
        if observed.halt.is_some() {
            // Even a server that still answers may be busy with the abandoned call.
            self.executor.state = State::NeedsRestart;
            self.memory.history.clear();
            self.executor.restore(State::Fresh).await?;
        }
        Ok(())
    }
}
