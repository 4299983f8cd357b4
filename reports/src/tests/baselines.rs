//! What a baseline accepts.

use mcpgrill_core::report::Report;

use super::samples::report;
use crate::{Baseline, Conclusion, Ending};

fn ending(baseline: &Baseline, mut report: Report) -> Ending {
    Baseline::parse(&baseline.to_toml(), "known.toml").unwrap().apply(&mut report);
    Conclusion::of(&report).ending
}

#[test]
fn an_entry_covers_its_own_subject_and_revision_until_it_passes() {
    let known = ["a/b 2025-06-18 must fail x"];
    let mut baseline = Baseline::default();
    baseline.update(&report(&known), false);
    assert_eq!(ending(&baseline, report(&known)), Ending::Passed);
    for other in ["a/b 2025-06-18 must fail y", "a/b 2025-11-25 must fail x"] {
        assert_eq!(ending(&baseline, report(&[known[0], other])), Ending::Failed);
    }
    assert_eq!(ending(&baseline, report(&["a/b 2025-06-18 must pass x"])), Ending::Failed);
    assert_eq!(
        ending(&baseline, report(&["a/b 2025-06-18 must untested", "a/c 2025-06-18 must pass"])),
        Ending::Passed
    );
}

#[test]
fn among_several_targets_an_entry_belongs_to_one() {
    let of = |target: &str, line| Report { target: target.to_owned(), ..report(&[line]) };
    let (fails, passes) = ("a/b 2025-06-18 must fail", "a/b 2025-06-18 must pass");
    let mut baseline = Baseline::default();
    [of("old", fails), of("new", passes)].iter().for_each(|report| baseline.update(report, true));
    assert_eq!(ending(&baseline, of("old", fails)), Ending::Passed);
    assert_eq!(ending(&baseline, of("new", passes)), Ending::Passed);
    assert_eq!(ending(&baseline, of("new", fails)), Ending::Failed);
}
