//! A whole run: saved findings first, then the search, then each suspect.

use std::sync::Arc;
use std::time::{Duration, Instant};

use mcpgrill_core::CannotTest;
use mcpgrill_core::check::Setting;
use mcpgrill_core::report::fuzz::{Coverage, FuzzReport, LeftAlone};
use mcpgrill_core::report::{Kind, Report};
use mcpgrill_core::target::Target;

use crate::execute::Executor;
use crate::obstacles;
use crate::oracle::Oracle;
use crate::oracle::checks::SURVIVES_INPUT;
use crate::plan::{Plan, Progress, Schedule};
use crate::replay::Replayed;
use crate::search::{Memory, Search};
use crate::sources::{Corpus, Offer, Source};
use crate::triage::findings::{Finding, Findings};
use crate::triage::investigation::{Conclusion, Investigator, Suspect, Trial};

/// What shrinking gets even when a confirmation is about to take all that is left.
const LEAST_FOR_SHRINKING: Duration = Duration::from_secs(3);
const NOTE_BYTES: usize = 600;
const A_YEAR: Duration = Duration::from_secs(365 * 24 * 3600);

struct Campaign<'a> {
    plan: &'a Plan,
    progress: &'a dyn Fn(Progress),
    setting: Setting<'a>,
    schedule: Schedule,
    executor: Executor,
    oracle: &'a Oracle,
    sources: Vec<Source>,
    findings: Findings,
    suspects: Vec<Suspect>,
    searched: Duration,
}

/// Fuzzes the newest revision that the target names, or else the newest that the server speaks.
pub async fn fuzz(target: Arc<Target>, plan: &Plan, progress: &dyn Fn(Progress)) -> Result<Report, CannotTest> {
    let mut report = target.begin_report(Kind::Fuzz);
    if let Some(opened) = plan.interrupt.run_until_cancelled(Executor::open(&target, &target.revisions)).await {
        let (executor, opening) = opened?;
        let oracle = Oracle::new(&executor.supervisor, &plan.watchers);
        let Offer { sources, left_alone, .. } = Offer::of(&oracle, plan);
        let setting = Setting { target: &target, revision: opening.revision, transport: opening.transport };
        let tools: Vec<_> = sources.iter().filter(|source| source.is_tool()).map(|tool| tool.name.as_str()).collect();
        progress(Progress::Planned { revision: setting.revision, tools: &tools, left_alone: &left_alone });

        let duration = plan.duration.min(A_YEAR);
        let schedule = Schedule { end: Instant::now() + duration, duration };
        let (findings, suspects, searched) = (Findings::begin(oracle.watch(&opening)), Vec::new(), Duration::ZERO);
        let mut campaign = Campaign {
            plan,
            progress,
            setting,
            schedule,
            executor,
            oracle: &oracle,
            sources,
            findings,
            suspects,
            searched,
        };
        let outcome = plan.interrupt.run_until_cancelled(campaign.run()).await;
        report.obstacles.extend(outcome.and_then(Result::err).map(|cause| cause.0));
        campaign.executor.close().await;
        campaign.write_into(&mut report, left_alone);
    }
    report.partial = plan.interrupt.is_cancelled();
    target.finish_report(&mut report);
    Ok(report)
}

impl Campaign<'_> {
    async fn run(&mut self) -> Result<(), CannotTest> {
        self.replay_saved().await?;
        let started = Instant::now();
        let Self { executor, sources, findings, .. } = self;
        let memory = Memory::new(Corpus::new(self.oracle, self.setting.revision, sources));
        let (oracle, setting, schedule, progress) = (self.oracle, self.setting, self.schedule, self.progress);
        Search { executor, oracle, setting, sources, findings, schedule, progress, memory }.run().await?;
        self.searched = started.elapsed();
        self.suspects = self.findings.take_suspects();
        while !self.suspects.is_empty() && Instant::now() < self.schedule.end {
            self.examine_next().await?;
        }
        Ok(())
    }

    async fn replay_saved(&mut self) -> Result<(), CannotTest> {
        for saved in &self.plan.saved {
            let outcome = if Instant::now() >= self.schedule.end_of_search(true) {
                "not sent: the time ran out".to_owned()
            } else {
                let until = self.schedule.end_of_search(true).min(Instant::now() + self.schedule.duration / 10);
                let mut investigator = Investigator { executor: &mut self.executor, oracle: self.oracle };
                match investigator.replay(saved, Some(until)).await? {
                    Ok(Replayed { trial: Trial::Failed(reproduction), .. }) => {
                        self.findings.add(Finding::replayed(*reproduction, saved));
                        "still fails".to_owned()
                    }
                    Ok(replayed) => match (replayed.doubt(saved), replayed.tries) {
                        (Some(doubt), _) => format!("not judged: {doubt}"),
                        (None, 1) => "no longer fails".to_owned(),
                        (None, tries) => format!("no longer fails, in {tries} tries"),
                    },
                    Err(obstacle) => format!("not sent: {obstacle}"),
                }
            };
            (self.progress)(Progress::Replayed { file: &saved.path, outcome: &outcome });
        }
        Ok(())
    }

    /// A suspect stays on the list until it is settled, so that an interruption does not lose it.
    async fn examine_next(&mut self) -> Result<(), CannotTest> {
        let Some(suspect) = self.suspects.last() else { return Ok(()) };
        let signature = &suspect.symptom.signature;
        (self.progress)(Progress::Shrinking {
            check: signature.check.id,
            subject: signature.subject.as_deref().unwrap_or("the server"),
        });
        let mut left = self.schedule.end.saturating_duration_since(Instant::now());
        let silences = self.suspects.iter().filter(|suspect| suspect.symptom.signature.is_silence()).count();
        if silences > 0 {
            left = left.saturating_sub(self.setting.target.limits.timeout).max(LEAST_FOR_SHRINKING);
        }
        // Silences tend to have one cause, so they have one share.
        let shares = self.suspects.len() - silences.saturating_sub(1);
        // Most suspects need less than their share, so the first may take more.
        let until = Instant::now() + left / shares.div_ceil(2) as u32;
        if !self.findings.has(signature) {
            let (setting, folder) = (&self.setting, &self.plan.folder);
            let mut investigator = Investigator { executor: &mut self.executor, oracle: self.oracle };
            match investigator.examine(suspect, until, &|signature| self.findings.has(signature)).await? {
                Conclusion::Confirmed(reproduction) => {
                    self.findings.keep(*reproduction, suspect, None, setting, folder)
                }
                Conclusion::Dismissed => {}
                // A process that ended is a fact, whatever made it end.
                Conclusion::DidNotRecur if signature.check == &SURVIVES_INPUT => {
                    let caveat = Some("It happened once, and did not recur on a fresh server.");
                    self.findings.keep(suspect.as_seen(), suspect, caveat, setting, folder);
                }
                Conclusion::DidNotRecur => self.findings.doubt(suspect, "it did not recur on a fresh server"),
            }
        }
        self.suspects.pop();
        Ok(())
    }

    fn write_into(mut self, report: &mut Report, left_alone: Vec<LeftAlone>) {
        let (setting, target) = (&self.setting, self.setting.target);
        self.suspects.extend(self.findings.take_suspects());
        for suspect in self.suspects.iter().rev() {
            if suspect.stands(target.limits.timeout) {
                let caveat = Some("The run ended before it could be shrunk and confirmed.");
                self.findings.keep(suspect.as_seen(), suspect, caveat, setting, &self.plan.folder);
            } else {
                self.findings.doubt(suspect, "the run ended before a longer wait could be tried; raise --duration");
            }
        }
        for (tool, schema) in &self.oracle.schemas {
            schema.as_ref().err().into_iter().for_each(|problem| self.findings.note_unusable(tool, problem));
        }
        report.obstacles.extend(obstacles::of(self.oracle, self.plan, &self.sources));
        let subjects = self.sources.iter().map(|source| &*source.name).chain(left_alone.iter().map(|it| &*it.name));
        let unmatched = self.plan.only.unmatched(subjects).into_iter().filter(|_| !self.sources.is_empty());
        report.notes.extend(unmatched.map(|glob| format!("--only `{glob}` matches nothing")));
        let scrubbed = |source: &Source| {
            let coverage = source.coverage();
            let notes =
                coverage.notes.iter().map(|note| target.scrubber.excerpt(note.as_bytes(), NOTE_BYTES)).collect();
            Coverage { name: target.scrubber.text(&coverage.name), notes, ..coverage }
        };
        let of = |tools: bool| self.sources.iter().filter(|source| source.is_tool() == tools).map(scrubbed).collect();
        let called = self.sources.iter().filter(|source| source.is_tool() && source.record.valid > 0);
        report.called = Some(called.map(|tool| tool.name.clone()).collect());
        report.fuzz = Some(FuzzReport { seed: self.plan.seed, tools: of(true), others: of(false), left_alone });
        let cases: u64 = self.sources.iter().map(|source| source.record.cases).sum();
        let seconds = self.searched.as_millis() as f64 / 1000.0;
        let figures = [
            ("cases", cases.into()),
            ("search_seconds", seconds.into()),
            ("launches", self.executor.supervisor.server.launches().into()),
        ];
        report.run.figures.extend(figures.map(|(name, figure)| (name.to_owned(), figure)));
        (report.transport, report.revisions) = (setting.transport, vec![setting.revision]);
        report.surface = Some((*self.oracle.surface).clone());
        report.results = self.findings.into_results(&self.sources, setting, self.plan.seed);
    }
}
