//! What users stored with a release opens whole. `tests/released` holds files that the release itself wrote or read.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use crate::mock::{Shop, response, tool};
use crate::support::{Folder, MCPGRILL, Ran, run, statuses};

fn stored(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released/format-1").join(name)
}

fn files_in(folder: &str) -> Vec<PathBuf> {
    std::fs::read_dir(stored(folder)).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// Whether `new` holds all that `old` does. It may have more members.
fn keeps(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (_, Value::Object(old)) => old.iter().all(|(name, member)| new.get(name).is_some_and(|it| keeps(it, member))),
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(a, b)| keeps(a, b))
        }
        _ => new == old,
    }
}

/// Runs `line` on a stored target file, whose `mcpgrill` is this build.
fn run_on(target: &str, line: &str) -> Ran {
    let folder = Path::new(MCPGRILL).parent().unwrap().display();
    run(&format!("{line} --target '{}' --env 'PATH={folder}'", stored(target).display()))
}

#[test]
fn reports_of_every_kind_open_whole() {
    let reports = files_in("reports");
    assert_eq!(reports.len(), 8);
    for path in reports {
        let old: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        let formats = "--json - --html a.html --junit a.xml --sarif a.sarif --markdown a.md";
        let new = run(&format!("render '{}' {formats}", path.display())).exits(0).json();
        assert!(keeps(&new, &old), "{}", path.display());
    }
}

#[test]
fn a_baseline_still_accepts_the_unchanged_server() {
    let check = "check --only 'ping/*' --only 'jsonrpc/*'";
    run_on("target.toml", check).exits(1);
    run_on("target.toml", &format!("{check} --baseline '{}'", stored("baseline.toml").display())).exits(0);
}

/// It accepts an empty batch with 202, and sends a resource link in a revision that has none.
#[test]
fn a_baseline_entry_that_only_a_corrected_verdict_made_stale_warns() {
    let accept_empty_batch = |request: &wiremock::Request| (request.body == b"[]").then(|| ResponseTemplate::new(202));
    let link = json!({"content": [{"type": "resource_link", "uri": "shop://a", "name": "a"}]});
    let answer = move |call: &Value| ResponseTemplate::new(200).set_body_json(response(call, link.clone()));
    let shop = Shop::behind(accept_empty_batch, vec![tool("link", json!({}))], answer);
    let only = "--only batch/empty-batch-error --only lifecycle/keeps-to-version --only tools/result-shape";
    let check =
        format!("check --revision 2025-03-26 --allow-destructive {only} --url {} --baseline known.toml", shop.url());
    let folder = Folder::new();
    folder.write("known.toml", std::fs::read(stored("corrected-baseline.toml")).unwrap());
    folder.run(&check).exits(0).says("accepts batch/empty-batch-error").says("accepts lifecycle/keeps-to-version");
    folder.run(&format!("{check} --update-baseline")).exits(0);
    assert!(!folder.run(&check).exits(0).stderr.contains("warning"));
    let current = "corrections = 1\n[[accept]]\nid = 'batch/empty-batch-error'\nreason = 'since fixed'";
    folder.write("known.toml", current).run(&check).exits(1).says("1 stale baseline item");
}

#[test]
fn a_baseline_still_accepts_failures_that_now_have_one_cause() {
    let only = "--only 'robustness/t*' --only robustness/server-survives --only jsonrpc/parse-error";
    let baseline = format!("--fail-on robustness,should --baseline '{}'", stored("dying-baseline.toml").display());
    run_on("dying.toml", &format!("check {only} {baseline}")).exits(0).says("5 accepted failures");
}

#[test]
fn target_files_still_work() {
    run_on("init.toml", "check --only 'ping/*'").exits(0);
    let report = run_on("target.toml", "load --json -").exits(0).json();
    assert_eq!(statuses(&report, "load/threshold"), ["pass"]);
    let target = mcpgrill_core::target::Target::from_file(&stored("target.toml")).unwrap();
    assert_eq!(target.probes["samples"].input_timeout, Some(std::time::Duration::from_millis(500)));
}

#[test]
fn findings_fail_on_their_fault_and_pass_without_it() {
    for (file, fault) in [
        ("fuzz-survives-input.cut-messages.json", "fuzz/survives-input:cut-message"),
        ("tools-structured-matches-schema.get_order.json", "fuzz/output-after-write"),
    ] {
        let replay =
            format!("replay '{}' --allow-tool create_order -- MCPGRILL serve", stored("findings").join(file).display());
        run(&format!("{replay} --fault {fault}")).exits(1);
        run(&replay).exits(0);
    }
}
