//! The runs of several targets, side by side.

use std::collections::BTreeMap;

use mcpgrill_core::report::{Level, Report, Status};
use mcpgrill_protocol::{Revision, Transport};
use serde::{Deserialize, Serialize};

use crate::words::count;
use crate::{Conclusion, Ending};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Matrix {
    /// The targets that could not be tested, each with the cause.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub untested: BTreeMap<String, String>,
    pub reports: Vec<Report>,
}

/// A result without its evidence, which its report has.
#[derive(Serialize, PartialEq, Eq, PartialOrd, Ord)]
struct Entry<'a> {
    id: &'a str,
    target: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    subject: Option<&'a str>,
    revision: Revision,
    transport: Transport,
    level: Level,
    status: Status,
}

impl Matrix {
    /// It ends as its gravest target does.
    pub(crate) fn conclusion(&self) -> Conclusion {
        let conclusions: Vec<_> = self.reports.iter().map(|report| (&report.target, Conclusion::of(report))).collect();
        let endings = conclusions.iter().map(|(_, conclusion)| conclusion.ending);
        let endings: Vec<_> = endings.chain(self.untested.values().map(|_| Ending::CannotTest)).collect();
        let number = |ending| endings.iter().filter(|it| **it == ending).count();
        let gravest = [Ending::Interrupted, Ending::Failed, Ending::CannotTest].into_iter().find(|it| number(*it) > 0);
        let obstacles =
            conclusions.iter().flat_map(|(target, it)| it.obstacles.iter().map(move |cause| (*target, cause)));
        let mut obstacles: Vec<_> =
            obstacles.chain(&self.untested).map(|(name, why)| format!("{name}: {why}")).collect();
        for report in &self.reports {
            obstacles
                .extend(report.stale.iter().map(|entry| format!("{}: the baseline's {entry} passes", report.target)));
        }
        Conclusion {
            ending: gravest.unwrap_or(Ending::Passed),
            headline: format!("{} of {} passed", number(Ending::Passed), count(endings.len(), "target")),
            obstacles,
        }
    }

    /// As it is saved. Like every report it has `results`, here those of all its targets.
    pub(crate) fn with_results(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct Saved<'a> {
            results: Vec<Entry<'a>>,
            #[serde(flatten)]
            matrix: &'a Matrix,
        }
        let mut results = Vec::new();
        for Report { target, results: own, .. } in &self.reports {
            results.extend(own.iter().map(|result| {
                let (id, subject, revision, transport) = result.key();
                Entry { id, target, subject, revision, transport, level: result.level, status: result.status }
            }));
        }
        results.sort();
        Saved { results, matrix: self }
    }
}
