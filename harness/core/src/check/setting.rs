//! From a verdict to a result.

use mcpgrill_protocol::{Revision, Transport};

use super::{Check, Evidence, Need, Stop, Verdict};
use crate::report::{CheckResult, Owner, Status};
use crate::target::Target;

const SHOWN_WORDS: usize = 1200;
const SHOWN_SUBJECT: usize = 300;

/// Where verdicts were reached. It turns them into results, with secrets taken out.
#[derive(Debug, Clone, Copy)]
pub struct Setting<'a> {
    pub target: &'a Target,
    pub revision: Revision,
    pub transport: Transport,
}

impl Setting<'_> {
    /// `None` where the check's rule does not bind this revision and transport.
    pub fn result(&self, check: &Check, subject: Option<&str>, verdict: &Verdict) -> Option<CheckResult> {
        let rule = check.rule(self.revision, self.transport)?;
        let scrubber = &self.target.scrubber;
        let words = |text: &str| Some(scrubber.excerpt(text.as_bytes(), SHOWN_WORDS));
        let mut result = CheckResult {
            id: check.id.to_owned(),
            revision: self.revision,
            transport: self.transport,
            subject: subject.map(|subject| scrubber.excerpt(subject.as_bytes(), SHOWN_SUBJECT)),
            level: rule.level,
            status: Status::Pass,
            title: check.title.to_owned(),
            link: None,
            expected: None,
            found: None,
            conversation: Vec::new(),
            owner: None,
            fix: None,
            fixed_in: None,
            cause: None,
            repeat: None,
            reason: None,
            promised: check
                .needs
                .iter()
                .any(|need| matches!(need, Need::Promise { stated, .. } if stated(self.target))),
            accepted: None,
        };
        match verdict {
            Ok(()) => {}
            Err(Stop::Untested(hint)) => (result.status, result.reason) = (Status::Untested, words(hint)),
            Err(Stop::NotApplicable(why)) => (result.status, result.reason) = (Status::NotApplicable, words(why)),
            Err(Stop::Error(cause)) => (result.status, result.reason) = (Status::Error, words(cause)),
            Err(Stop::Fail(failure)) => {
                result.status = Status::Fail;
                result.level = failure.lowered_to.map_or(rule.level, |lower| lower.max(rule.level));
                (result.link, result.expected, result.found) =
                    (rule.link, words(&failure.expected), words(&failure.found));
                if let (Some(later), Some(expected)) =
                    (check.borrowed_from(self.revision, self.transport), &mut result.expected)
                {
                    *expected += &format!(" (a rule of {later}, since {} has no Streamable HTTP)", self.revision);
                }
                let statements = result.expected.iter_mut().chain(&mut result.found);
                result.conversation = Evidence::tell(&failure.evidence, statements, scrubber);
                (result.owner, result.fix) = (Some(Owner::Server), Some(check.fix.to_owned()));
                result.repeat = Some(self.repeat_command(check, &failure.evidence));
            }
        }
        Some(result)
    }

    /// A monitor's failure needs the check that provoked it too.
    fn repeat_command(&self, check: &Check, evidence: &[Evidence]) -> String {
        let mut flags = vec!["--revision", self.revision.as_str(), "--only", check.id];
        let judges_others = check.run.is_none() || check.watch.is_some();
        if let Some(provoker) = evidence.iter().find_map(Evidence::author).filter(|id| judges_others && *id != check.id)
        {
            flags.extend(["--only", provoker]);
        } else if check.watch.is_some() && !evidence.is_empty() && !evidence.iter().any(Evidence::shows_a_send) {
            // Any check may have provoked a message that answers none.
            flags.truncate(2);
        }
        self.target.repeat_command("check", &flags)
    }
}
