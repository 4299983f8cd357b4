//! `--sandbox`, where bubblewrap works.

mod confinement;
mod files;
mod offline;

use std::sync::LazyLock;

use crate::support::run;

const PING: &str = "--revision 2025-11-25 --only ping/empty-result";

/// It says why a test is skipped.
fn lacks_sandbox() -> bool {
    static REFUSAL: LazyLock<Option<String>> = LazyLock::new(|| {
        let ran = run(&format!("check --sandbox {PING} -- MCPGRILL serve"));
        ran.stderr.contains("error: --sandbox: ").then_some(ran.stderr)
    });
    REFUSAL.as_ref().inspect(|refusal| eprintln!("skipped: {refusal}")).is_some()
}

#[test]
#[ignore = "needs bubblewrap; without it the other tests here are skipped"]
fn bubblewrap_works_here() {
    assert!(!lacks_sandbox());
}
