//! What a run has found, and the results that it makes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use mcpgrill_core::check::{Check, Evidence, Setting, Stop, Tally, Verdict};
use mcpgrill_core::report::{CheckResult, Status};

use crate::case::saved::Saved;
use crate::case::step::{Mutation, Script, Step};
use crate::execute::may_keep_state;
use crate::oracle::checks::{
    ANSWERS_IN_TIME, CHECKS, INVALID_INPUT_REFUSED, NO_INJECTION, NO_INTERNAL_ERROR, NO_STACK_TRACE,
    SESSION_STAYS_USABLE, SURVIVES_INPUT, TOOL_SUCCEEDS,
};
use crate::oracle::{Signature, Symptom};
use crate::sources::Source;
use crate::triage::investigation::{Reproduction, Suspect};

/// How many different internal errors of one subject are looked into.
const CAUSES_FOR_A_SUBJECT: usize = 3;
/// How much of a saved file earlier writes may take.
const WRITES_BYTES: usize = 4096;

pub(crate) struct Finding {
    reproduction: Reproduction,
    /// Further lines for "found".
    remarks: Vec<String>,
    file: Option<PathBuf>,
}

#[derive(Default)]
pub(crate) struct Findings {
    known: BTreeSet<(&'static str, Option<String>, String)>,
    suspects: Vec<Suspect>,
    found: Vec<Finding>,
    tallies: BTreeMap<&'static str, (&'static Check, Tally)>,
}

impl Finding {
    pub fn replayed(reproduction: Reproduction, saved: &Saved) -> Self {
        Self::new(reproduction, Some(saved.path.clone()))
    }

    fn new(mut reproduction: Reproduction, file: Option<PathBuf>) -> Self {
        let mutated = reproduction.script.iter().find(|step| step.mutation.is_some());
        if let Some(step) = mutated.filter(|_| reproduction.symptom.signature.is_fatal()) {
            reproduction.symptom.signature.subject = Some(step.subject());
        }
        let unseen = reproduction.script.iter().zip(1..).filter_map(|(step, place)| match step.mutation {
            Some(Mutation::Cancelled { after_ms }) => {
                Some(format!("Request {place} was cancelled after {after_ms} ms."))
            }
            Some(Mutation::Repeated) => Some(format!("Request {place} was sent twice.")),
            Some(Mutation::Split { .. }) => Some(format!("Request {place} was written in two pieces.")),
            _ => None,
        });
        let mut remarks: Vec<_> = unseen.collect();
        if reproduction.script.iter().rev().skip(1).any(|step| step.overlaps) {
            remarks.push("The requests overlapped.".to_owned());
        }
        Self { reproduction, remarks, file }
    }

    fn signature(&self) -> &Signature {
        &self.reproduction.symptom.signature
    }

    pub fn result(&self, setting: &Setting) -> Option<CheckResult> {
        let mut failure = self.reproduction.symptom.failure.clone();
        if let Stop::Fail(failure) = &mut failure {
            // A passive check shows the last exchange itself, unless it is about a notification.
            let shown_already = usize::from(failure.evidence.iter().any(Evidence::shows_a_send));
            let before = &self.reproduction.evidence[..self.reproduction.evidence.len().saturating_sub(shown_already)];
            failure.evidence.splice(..0, before.iter().cloned());
        }
        let mut result = setting.result(self.signature().check, self.signature().subject.as_deref(), &Err(failure))?;
        let remarks = self.remarks.iter().map(|remark| setting.target.scrubber.text(remark));
        result.found = Some(result.found.into_iter().chain(remarks).collect::<Vec<_>>().join("\n"));
        result.repeat =
            self.file.as_ref().map(|file| setting.target.repeat_command("replay", &[&file.to_string_lossy()]));
        Some(result)
    }
}

impl Findings {
    /// Takes over all that the passive checks make of the opening traffic, which no generated input caused.
    pub fn begin(watched: Vec<(&'static Check, Tally)>) -> Self {
        let mut findings = Self::default();
        for (check, tally) in watched {
            let failed = tally.verdicts().filter(|(_, verdict)| matches!(verdict, Err(Stop::Fail(_))));
            findings.known.extend(failed.map(|(subject, _)| (check.id, subject.map(str::to_owned), String::new())));
            findings.tallies.insert(check.id, (check, tally));
        }
        findings
    }

    pub fn note_passes(&mut self, watched: &[(&'static Check, Tally)]) {
        for (check, tally) in watched {
            let passed = tally.verdicts().filter(|(_, verdict)| verdict.is_ok());
            passed.for_each(|(subject, _)| self.record(check, subject, Ok(())));
        }
    }

    fn record(&mut self, check: &'static Check, subject: Option<&str>, verdict: Verdict) {
        let (_, tally) = self.tallies.entry(check.id).or_insert_with(|| (check, Tally::default()));
        match subject {
            Some(subject) => tally.about(subject, verdict),
            None => tally.record(verdict),
        }
    }

    pub fn is_new(&self, signature: &Signature) -> bool {
        let key = signature.key();
        let siblings = || self.known.iter().filter(|(check, subject, _)| (check, subject) == (&key.0, &key.1));
        !self.known.contains(&key) && siblings().count() < CAUSES_FOR_A_SUBJECT
    }

    pub fn suspect(&mut self, suspect: Suspect) {
        self.known.insert(suspect.symptom.signature.key());
        self.suspects.push(suspect);
    }

    /// Advice is not worth the restarts that shrinking costs.
    pub fn note_advice(&mut self, Symptom { signature, failure, .. }: &Symptom) {
        self.record(signature.check, signature.subject.as_deref(), Err(failure.clone()));
    }

    pub fn has_grave_suspects(&self) -> bool {
        self.suspects.iter().any(Suspect::gates)
    }

    /// To be taken from the end: first those that fail the run, and of those the ones that are quick to confirm.
    pub fn take_suspects(&mut self) -> Vec<Suspect> {
        let mut suspects = std::mem::take(&mut self.suspects);
        suspects.sort_by_key(|suspect| (!suspect.gates(), suspect.symptom.signature.is_silence()));
        suspects.reverse();
        suspects
    }

    pub fn has(&self, signature: &Signature) -> bool {
        self.found.iter().any(|finding| finding.signature().key() == signature.key())
    }

    pub fn add(&mut self, finding: Finding) {
        if !self.has(finding.signature()) {
            self.known.insert(finding.signature().key());
            self.found.push(finding);
        }
    }

    /// Saves a new finding in `folder`, and adds it.
    pub fn keep(
        &mut self,
        reproduction: Reproduction,
        suspect: &Suspect,
        caveat: Option<&str>,
        setting: &Setting,
        folder: &Path,
    ) {
        let mut finding = Finding::new(reproduction, None);
        let (Signature { check, subject, .. }, script) =
            (finding.signature().clone(), finding.reproduction.script.clone());
        let is_same_input = |other: &Finding| {
            let inputs =
                |script: &Script| Vec::from_iter(script.iter().map(|step| (step.subject(), step.arguments.clone())));
            other.signature().check.id == check.id && inputs(&other.reproduction.script) == inputs(&script)
        };
        if self.has(finding.signature()) || self.found.iter().any(is_same_input) {
            return;
        }
        let may_lean =
            may_keep_state(setting.target) && script.iter().all(|step| step.mutation.is_none() && step.name.is_some());
        let writes = if may_lean { latest_writes(&suspect.earlier_writes, &script) } else { Vec::new() };
        finding.remarks.extend(caveat.map(str::to_owned));
        if !writes.is_empty() {
            finding.remarks.push(
                "It may lean on earlier writes, which its file keeps. {scratch} or `reset` in the target file rules that out."
                    .to_owned(),
            );
        }
        let subject = self.numbered(check, subject, self.found.len());
        match Saved::new(check.id, subject.as_deref(), setting.revision, &writes, &script).write(folder, setting.target)
        {
            Ok(file) => finding.file = Some(file),
            Err(error) => finding.remarks.push(format!("It could not be saved in {}: {error}", folder.display())),
        }
        self.add(finding);
    }

    /// A subject's second cause is about "subject (2)". Only the first `among` findings count.
    fn numbered(&self, check: &Check, subject: Option<String>, among: usize) -> Option<String> {
        let is_sibling =
            |other: &&Finding| other.signature().check.id == check.id && other.signature().subject == subject;
        match self.found[..among].iter().filter(is_sibling).count() {
            0 => subject,
            earlier => subject.map(|subject| format!("{subject} ({})", earlier + 1)),
        }
    }

    /// A failure that did not recur is no finding, and no pass either.
    pub fn doubt(&mut self, suspect: &Suspect, why: &str) {
        let mut finding = Finding::new(suspect.as_seen(), None);
        if let Stop::Fail(failure) = &finding.reproduction.symptom.failure {
            finding.reproduction.symptom.failure = Stop::untested(format!("{}; {why}", failure.found));
        }
        self.add(finding);
    }

    /// Passive checks that saw nothing are left out.
    pub fn into_results(mut self, sources: &[Source], setting: &Setting, seed: u64) -> Vec<CheckResult> {
        CHECKS.iter().for_each(|check| _ = self.tallies.entry(check.id).or_insert_with(|| (check, Tally::default())));
        sources.iter().for_each(|source| self.credit(source));
        let found: Vec<_> = self
            .found
            .iter()
            .enumerate()
            .filter_map(|(index, finding)| self.result_of(index, finding, sources, setting))
            .collect();
        let is_own = |result: &CheckResult| CHECKS.iter().any(|check| check.id == result.id);
        let mut results: Vec<_> =
            self.tallies.values().flat_map(|(check, tally)| tally.results(check, setting)).collect();
        let is_replaced = |result: &CheckResult| {
            let is_bare = result.subject.is_none() && result.status != Status::Fail;
            found.iter().any(|it| it.id == result.id && (it.subject == result.subject || is_bare))
        };
        results.retain(|result| (result.is_tested() || is_own(result)) && !is_replaced(result));
        let again = setting
            .target
            .repeat_command("fuzz", &["--seed", &seed.to_string(), "--revision", setting.revision.as_str()]);
        results.iter_mut().filter_map(|result| result.repeat.as_mut()).for_each(|repeat| repeat.clone_from(&again));
        [results, found].concat()
    }

    fn result_of(&self, index: usize, finding: &Finding, sources: &[Source], setting: &Setting) -> Option<CheckResult> {
        let Signature { check, subject, .. } = finding.signature();
        let mut result = finding.result(setting)?;
        if result.status != Status::Fail {
            (result.found, result.repeat) = (None, None);
        }
        result.subject =
            self.numbered(check, subject.clone(), index).map(|subject| setting.target.scrubber.text(&subject));
        let source = sources.iter().find(|source| Some(&source.name) == subject.as_ref());
        if **check == NO_INTERNAL_ERROR && source.is_some_and(always_errs) {
            (result.id, result.title) = (TOOL_SUCCEEDS.id.to_owned(), TOOL_SUCCEEDS.title.to_owned());
            result.fix = result.fix.map(|_| TOOL_SUCCEEDS.fix.to_owned());
            result.expected = result.expected.map(|_| "a call that is no internal error".to_owned());
        }
        Some(result)
    }

    /// Passes each rule that the source's cases put to the test. A finding takes the place of the pass.
    fn credit(&mut self, source: &Source) {
        let (record, subject) = (&source.record, Some(source.name.as_str()));
        let tested: [(&'static Check, bool); 7] = [
            (&SURVIVES_INPUT, record.cases > 0 && record.flood.is_none() || record.answered > 0),
            (&ANSWERS_IN_TIME, record.answered > 0),
            (&SESSION_STAYS_USABLE, record.answered > 0),
            (&NO_STACK_TRACE, record.answered > 0),
            (&NO_INTERNAL_ERROR, record.valid > 0 && source.arguments().is_some() && !always_errs(source)),
            (&NO_INJECTION, record.took_a_quote),
            (&INVALID_INPUT_REFUSED, record.had_to_be_refused > 0 && source.arguments().is_some()),
        ];
        tested
            .into_iter()
            .filter(|(_, is_tested)| *is_tested)
            .for_each(|(check, _)| self.record(check, subject, Ok(())));
        if source.is_tool() {
            let why = || Stop::untested(source.shortfall().unwrap_or_else(|| "no valid call was answered".to_owned()));
            self.record(&TOOL_SUCCEEDS, subject, if record.succeeded > 0 { Ok(()) } else { Err(why()) });
        }
    }

    /// A tool whose schema cannot be used is not skipped in silence.
    pub fn note_unusable(&mut self, tool: &str, problem: &str) {
        self.record(
            &TOOL_SUCCEEDS,
            Some(tool),
            Err(Stop::untested(format!("its inputSchema cannot be used: {problem}"))),
        );
    }
}

fn always_errs(source: &Source) -> bool {
    source.is_tool() && source.record.valid > 0 && source.record.internal_errors == source.record.valid
}

/// The latest writes that are not part of `script` and fit in a small file, oldest first.
fn latest_writes(writes: &[Rc<Step>], script: &Script) -> Script {
    let mut room = WRITES_BYTES;
    let fits =
        |write: &&Rc<Step>| room.checked_sub(write.arguments.to_string().len() + 100).map(|left| room = left).is_some();
    let others = writes.iter().rev().filter(|write| script.iter().all(|step| step.number != write.number));
    let mut kept: Script = others.filter(fits).cloned().collect();
    kept.reverse();
    kept
}
