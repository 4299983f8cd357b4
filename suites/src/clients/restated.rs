//! Advice on clients that only restates a broken rule of the specification.

use std::collections::HashSet;

use mcpgrill_clients::causes::{self, Cause};
use mcpgrill_core::report::{Level, Owner, Report, Status};

/// Each cause, with a check that the same edit mends.
const RESTATED: &[(&Cause, &str)] = &[
    (&causes::DEFINITION, "tools/input-schema-valid"),
    (&causes::DEFINITION, "tools/output-schema-object-root"),
    (&causes::SCHEMA_VALID, "tools/input-schema-valid"),
    (&causes::REFERENCES, "tools/input-schema-valid"),
    (&causes::TOOL_NAME, "tools/name-characters"),
    (&causes::TOOL_NAME, "tools/name-length"),
    (&causes::NAMES_DISTINCT, "tools/names-unique"),
    (&causes::DECLARED, "tools/capability-declared"),
    (&causes::RESULT_FORM, "tools/structured-matches-schema"),
];

/// Gives such advice that check as its `cause`, where both fail for one tool.
pub(super) fn link(report: &mut Report) {
    let own = report.failures().filter(|failure| failure.owner == Some(Owner::Server));
    let failed: HashSet<_> = own.map(|failure| (failure.id.clone(), failure.subject.clone())).collect();
    for advice in report.results.iter_mut().filter(|it| it.status == Status::Fail && it.level == Level::Advice) {
        let mut checks = RESTATED.iter().filter(|(cause, _)| cause.id == advice.id).map(|(_, id)| (*id).to_owned());
        if let Some(id) = checks.find(|id| failed.contains(&(id.clone(), advice.subject.clone()))) {
            advice.cause = Some(id);
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_check_that_is_named_exists() {
        for (_, id) in super::RESTATED {
            assert!(crate::catalogue().any(|check| check.id == *id), "{id}");
        }
    }
}
