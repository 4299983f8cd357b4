//! Real servers hold 50 sessions, with no failure of mcpgrill's making.

use libtest_mimic::Trial;
use serde_json::json;

use crate::servers::grill;
use crate::support::statuses;
use crate::trial;

const SERVERS: [(&str, &str); 2] = [
    ("everything-http", r#"--tool echo --arguments '{"message":"{unique}"}'"#),
    ("python-2.4.1", "--revision 2025-11-25"),
];

pub fn trials() -> Vec<Trial> {
    SERVERS.into_iter().map(|(name, flags)| trial(format!("load {name}"), move || holds(name, flags))).collect()
}

fn holds(name: &str, flags: &str) {
    let report = grill(&format!("load --sessions 50 --duration 10s --timeout 60s --json - {flags}"), name).json();
    let load = &report["load"];
    assert_eq!((&load["failures"], &load["handshakes"]["failures"]), (&json!({}), &json!({})), "{report:#}");
    assert_eq!((&load["sessions"], &load["handshakes"]["attempts"]), (&json!(50), &json!(50)));
    assert!(load["calls"].as_u64().unwrap() > 50);
    assert_eq!(statuses(&report, "load/answers-match-calls"), ["pass"]);
}
