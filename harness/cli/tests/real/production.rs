//! FastMCP's own JWT verifier and rate limiter, against the test issuer and a stated limit.

use libtest_mimic::Trial;

use crate::support::{run, statuses};
use crate::{real, trial};

/// A target file, the exit code, and the status of each check that is run, in both kinds of revision.
type Case = (&'static str, i32, &'static [(&'static str, &'static str)]);

const CASES: &[Case] = &[
    (
        "fastmcp-audience",
        0,
        &[
            ("auth/wrong-audience-rejected", "pass"),
            ("auth/wrong-audience-401", "pass"),
            ("auth/foreign-issuer-rejected", "pass"),
            ("auth/metadata-document", "pass"),
        ],
    ),
    ("fastmcp-any-audience", 1, &[("auth/wrong-audience-rejected", "fail"), ("auth/foreign-issuer-rejected", "pass")]),
    ("fastmcp-limited", 1, &[("tools/rate-limited", "pass"), ("rate-limit/error-data", "fail")]),
];

pub fn trials() -> Vec<Trial> {
    CASES.iter().map(|case| trial(format!("production {}", case.0), || is_graded(*case))).collect()
}

fn is_graded((name, exit, expected): Case) {
    let only: String = expected.iter().map(|(id, _)| format!(" --only {id}")).collect();
    let target = real(&format!("{name}.toml"));
    let line =
        format!("check --revision 2025-11-25 --revision 2026-07-28 --json -{only} --target '{}'", target.display());
    let report = run(&line).exits(exit).json();
    for (id, status) in expected {
        assert_eq!(statuses(&report, id), [*status; 2], "{id} in {report:#}");
    }
}
