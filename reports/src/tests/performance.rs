//! Which changes in a load run's figures count.

use mcpgrill_core::report::Report;
use mcpgrill_core::report::load::LoadReport;

use super::samples::{changes, diff, loaded};

const STEADY: [f64; 10] = [1.0, 1.02, 0.98, 1.03, 0.97, 1.0, 1.01, 0.99, 1.02, 1.0];
const NOISY: [f64; 10] = [1.0, 1.6, 0.7, 1.4, 0.6, 1.1, 1.7, 0.8, 1.3, 1.0];

fn slowed(latencies: [f64; 10], factor: f64) -> Report {
    loaded(&latencies.map(|ms| ms * factor))
}

fn with(mut report: Report, change: impl Fn(&mut LoadReport)) -> Report {
    report.load.iter_mut().for_each(change);
    report
}

#[test]
fn thirty_percent_slower_is_a_regression_and_five_is_not() {
    let expected = [
        "! performance throughput: went from 998/s to 768/s (-23%, where noise is 15%)",
        "! performance latency p50: went from 1.00 ms to 1.30 ms (+30%, where noise is 15%)",
    ];
    assert_eq!(changes(&loaded(&STEADY), &slowed(STEADY, 1.3)), expected);
    assert_eq!(changes(&loaded(&STEADY), &slowed(STEADY, 1.05)), [""; 0]);
    assert!(changes(&slowed(STEADY, 1.3), &loaded(&STEADY))[0].starts_with("performance throughput"));
}

#[test]
fn a_change_within_the_noise_does_not_count_and_the_noise_is_noted() {
    let diff = diff(&loaded(&NOISY), &slowed(NOISY, 1.3));
    assert!(diff.changes.is_empty() && diff.notes[0].contains("noisy"), "{diff:?}");
}

#[test]
fn one_stall_neither_counts_nor_hides_a_change() {
    let mut stalled = STEADY;
    stalled[4] = 100.0;
    assert_eq!(changes(&loaded(&STEADY), &loaded(&stalled)), [""; 0]);
    assert_eq!(changes(&loaded(&STEADY), &slowed(stalled, 1.3)).len(), 2);
}

#[test]
fn a_few_disturbed_seconds_do_not_hide_a_slower_median() {
    let mut disturbed = STEADY;
    disturbed[3..6].fill(1.8);
    assert_eq!(changes(&loaded(&STEADY), &loaded(&disturbed)), [""; 0]);
    let found = changes(&loaded(&STEADY), &slowed(disturbed, 1.3));
    assert!(found.iter().any(|change| change.starts_with("! performance latency p50")), "{found:?}");
}

#[test]
fn runs_that_are_not_alike_are_not_compared() {
    let saturated = with(slowed(STEADY, 2.0), |load| load.generator.saturated = true);
    for unlike in [with(slowed(STEADY, 2.0), |load| load.sessions = 9), saturated, loaded(&[2.0])] {
        let diff = diff(&loaded(&STEADY), &unlike);
        assert!(diff.changes.is_empty() && !diff.notes.is_empty(), "{diff:?}");
    }
}

#[test]
fn more_failed_calls_are_a_regression() {
    let failing = |failed| with(loaded(&STEADY), |load| load.failed = failed);
    assert_eq!(changes(&failing(0), &failing(200)), ["! performance failed calls: went from 0.00% to 2.00%"]);
    assert_eq!(changes(&failing(180), &failing(200)), [""; 0]);
}
