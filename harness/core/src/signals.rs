//! Which signals whoever started mcpgrill chose to ignore, as `nohup` does with SIGHUP.

use std::sync::LazyLock;

pub const SIGINT: i32 = 2;
const SIGQUIT: i32 = 3;

/// It must first be asked before any handler is set. Only Linux tells without unsafe code; elsewhere none was.
pub fn was_ignored(signal: i32) -> bool {
    static MASK: LazyLock<Option<u64>> = LazyLock::new(|| {
        let status = std::fs::read_to_string("/proc/self/status").ok()?;
        u64::from_str_radix(status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?.trim(), 16).ok()
    });
    let is_set = |signal: i32| MASK.is_some_and(|mask| mask >> (signal - 1) & 1 == 1);
    // A shell ignores these two for any `command &` in a script, which may still mean to end it with `kill -INT`.
    is_set(signal) && !(signal == SIGINT && is_set(SIGQUIT))
}
