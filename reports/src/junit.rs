//! JUnit XML: a suite for each target and revision. Only what fails the run is a failure.

use std::collections::BTreeMap;

use mcpgrill_protocol::text::printable;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::{Case, Outcome};

pub fn render(cases: &[Case]) -> String {
    let mut suites = BTreeMap::new();
    for case in cases {
        let name = text(&match case.setting {
            Some((revision, transport)) => format!("{} {revision} {transport}", case.target),
            None => case.target.clone(),
        });
        let suite = suites.entry(name.clone()).or_insert_with(|| TestSuite::new(&name));
        let mut test = TestCase::new(text(&case.name()), status(case));
        // GitLab keeps one case of each class and name.
        test.set_classname(name);
        if case.outcome == Outcome::Warned {
            test.set_system_out(text(&format!("warning, {}\n{}", case.message, case.details)));
        }
        suite.add_test_case(test);
    }
    Report::new("mcpgrill").add_test_suites(suites.into_values()).to_string().unwrap_or_default()
}

fn status(case: &Case) -> TestCaseStatus {
    let mut status = match case.outcome {
        Outcome::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Outcome::Broken => TestCaseStatus::non_success(NonSuccessKind::Error),
        Outcome::Skipped => TestCaseStatus::skipped(),
        Outcome::Warned | Outcome::Passed => return TestCaseStatus::success(),
    };
    status.set_message(text(&case.message));
    if !case.details.is_empty() {
        status.set_description(text(&case.details));
    }
    status
}

/// XML has no way to write control characters, nor these two.
fn text(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
