//! `mcpgrill merge`.

use std::time::Duration;

use serde_json::Value;

use super::mock::{Scripted, text};
use super::number;
use crate::support::{Folder, statuses};

#[test]
fn counts_add_up_and_thresholds_are_judged_on_the_whole() {
    let folder = Folder::new();
    let quick = Scripted::start(|call| text(call, "hi"));
    let slow = Scripted::start(|call| text(call, "hi").set_delay(Duration::from_secs(2)));
    let limit = "--duration 1s --threshold 'p50<1900ms'";
    folder.run(&format!("{} {limit} --sessions 4 --json quick.json", quick.aim())).exits(0);
    folder.run(&format!("{} {limit} --sessions 1 --json slow.json", slow.aim())).exits(1);

    let merged = folder.run("merge slow.json quick.json --json -").exits(0).json();
    let slow_report: Value = serde_json::from_str(&folder.read("slow.json")).unwrap();
    assert_eq!(number(&merged, "/calls"), quick.count("tools/call") + slow.count("tools/call"));
    assert_eq!(number(&merged, "/sessions"), 5);
    assert_eq!(merged["load"]["latency_ms"]["max"], slow_report["load"]["latency_ms"]["max"]);
    assert_eq!(statuses(&merged, "load/threshold"), ["pass"]);
    folder.run("merge slow.json quick.json --threshold 'max<1900ms'").exits(1);
}

#[test]
fn what_cannot_be_merged_is_named() {
    let folder = Folder::new();
    folder.run("load --duration 200ms --revision 2025-06-18 --json a.json -- MCPGRILL serve");
    let edited = |edit: fn(&mut Value)| {
        let mut report = serde_json::from_str(&folder.read("a.json")).unwrap();
        edit(&mut report);
        folder.write("b.json", report.to_string()).run("merge a.json b.json").exits(2)
    };
    edited(|_| ()).says("b.json is the same run as a.json");
    edited(|report| report["load"] = Value::Null).says("b.json holds no figures");
    edited(|report| report["transport"] = "http".into()).says("b.json differs from the first");
    edited(|report| report["load"]["operations"][0]["latency_histogram"] = "AAAA".into())
        .says("b.json: a stored histogram");
}
