//! How a diff and a matrix compare results.

use mcpgrill_core::report::{Kind, Level, Report};
use mcpgrill_protocol::Revision::V2025_06_18;
use serde_json::json;

use super::samples::{changes, offering, passing, report};
use crate::{Diff, Document, Ending, Format, Matrix};

#[test]
fn results_are_named_as_newly_failing_fixed_or_no_longer_tested() {
    let old = ["a/broken 2025-06-18 must pass", "a/mended 2025-06-18 must fail", "a/unseen 2025-06-18 must pass"];
    let new = ["a/broken 2025-06-18 must fail", "a/mended 2025-06-18 must pass", "a/unseen 2025-06-18 must untested"];
    let expected = [
        "! new-failure a/broken: must in 2025-06-18: wrong",
        "no-longer-tested a/unseen: in 2025-06-18:",
        "fixed a/mended: no longer fails in 2025-06-18",
    ];
    assert_eq!(changes(&report(&old), &report(&new)), expected);
    assert_eq!(changes(&report(&new), &report(&new)), [""; 0]);
}

#[test]
fn a_new_failure_is_a_regression_unless_it_is_advice_or_accepted() {
    let mut new = report(&["a/b 2025-06-18 must fail", "a/c 2025-06-18 advice fail", "a/d 2025-06-18 should fail x"]);
    new.results[0].accepted = Some("known".to_owned());
    let regressions: Vec<_> = changes(&passing(), &new).into_iter().filter(|change| change.starts_with('!')).collect();
    assert_eq!(regressions, ["! new-failure a/d (x): should in 2025-06-18: wrong"]);
}

#[test]
fn a_warning_that_becomes_a_failure_is_new() {
    let (old, new) = (report(&["a/b 2025-06-18 advice fail"]), report(&["a/b 2025-06-18 must fail"]));
    assert_eq!(changes(&old, &new), ["! new-failure a/b: must in 2025-06-18: wrong"]);
}

#[test]
fn a_check_that_moves_to_a_gained_revision_is_the_same_check() {
    let old = ["a/b 2025-06-18 must pass", "r/same 2025-06-18 robustness fail", "r/well 2025-06-18 robustness fail"];
    let new = ["a/b 2025-06-18 must pass", "r/same 2025-11-25 robustness fail", "r/well 2025-11-25 robustness pass"];
    let expected = ["revision revision 2025-11-25: gained", "fixed r/well: no longer fails in 2025-06-18"];
    assert_eq!(changes(&report(&old), &report(&new)), expected);
}

#[test]
fn a_revision_is_lost_only_if_it_was_asked_for() {
    let old = report(&["a/b 2025-03-26 must fail", "a/b 2025-06-18 must pass"]);
    assert_eq!(changes(&old, &passing()), ["! revision revision 2025-03-26: lost"]);
    let pinned = Report { pinned: vec![V2025_06_18], ..passing() };
    assert_eq!(changes(&old, &pinned), ["revision revision 2025-03-26: the new run did not ask for it"]);
}

#[test]
fn a_run_that_broke_off_is_a_regression() {
    let new = Report { obstacles: vec!["the server is gone".to_owned()], ..passing() };
    assert_eq!(changes(&passing(), &new), ["! run incomplete run: the server is gone"]);
}

#[test]
fn a_failure_is_not_fixed_by_removing_its_tool_or_not_calling_it() {
    let with = |tools: &[&str], lines| {
        let tools: Vec<_> = tools.iter().map(|name| json!({"name": name})).collect();
        Report { surface: offering(json!({"tools": tools})).surface, ..report(lines) }
    };
    let old = with(&["x", "y"], &["a/b 2025-06-18 must fail x", "a/b 2025-06-18 must pass y"]);
    assert_eq!(changes(&old, &with(&["y"], &["a/b 2025-06-18 must pass"])), ["! surface tool x: removed"]);
    let uncalled = changes(&old, &with(&["x", "y"], &["a/b 2025-06-18 must pass y"]));
    assert_eq!(uncalled, ["no-longer-tested a/b (x): it failed, and the new run did not try it"]);
    let mended = changes(&old, &with(&["x", "y"], &["a/b 2025-06-18 must pass"]));
    assert_eq!(mended, ["fixed a/b (x): no longer fails in 2025-06-18"]);
}

#[test]
fn fuzz_findings_come_and_go_by_subject() {
    let fuzzed = |line| Report { kind: Kind::Fuzz, ..report(&[line]) };
    let (old, new) =
        (fuzzed("fuzz/crash 2025-06-18 robustness fail a"), fuzzed("fuzz/crash 2025-06-18 robustness fail b"));
    let expected = [
        "! new-finding fuzz/crash (b): robustness in 2025-06-18: wrong",
        "fixed fuzz/crash (a): not found again in 2025-06-18",
    ];
    assert_eq!(changes(&old, &new), expected);
}

fn matrix(targets: &[(&str, &[&str])]) -> Document {
    let named = |(name, lines): &(&str, &[&str])| Report { target: (*name).to_owned(), ..report(lines) };
    Document::Matrix(Matrix { reports: targets.iter().map(named).collect(), ..Matrix::default() })
}

#[test]
fn matrices_are_compared_target_by_target() {
    let old = matrix(&[("one", &["a/b 2025-06-18 must pass"]), ("two", &["a/b 2025-06-18 must pass"])]);
    let new = matrix(&[("one", &["a/b 2025-06-18 must fail"])]);
    let conclusion = Diff::between(("old", &old), ("new", &new), &[Level::Must]).unwrap().conclusion();
    assert_eq!((conclusion.ending, conclusion.headline.as_str()), (Ending::Failed, "2 regressions: two, one: a/b"));
}

#[test]
fn a_matrix_shows_the_rows_that_differ_first() {
    let both = ["a/always 2025-06-18 must fail", "b/never 2025-06-18 must pass", "c/once 2025-03-26 should pass"];
    let old = [&both[..], &["c/once 2025-06-18 should fail"]].concat();
    let new = [&both[..], &["c/once 2025-06-18 should pass"]].concat();
    let text = matrix(&[("old", &old), ("new", &new)]).render(Format::Terminal { verbose: false });
    let expected = "\
old, new

  check                level   old                 new
  c/once               should  warn in 2025-06-18  pass
  a/always             must    FAIL                FAIL
  revision 2025-03-26  must    0 pass              0 pass
  revision 2025-06-18  must    1 fail, 1 pass      1 fail, 1 pass
  The targets differ in 1 check, shown first.
  No target fails 1 more check, which --verbose shows.

Failed: 0 of 2 targets passed
";
    assert_eq!(anstream::adapter::strip_str(&text).to_string(), expected);
}
