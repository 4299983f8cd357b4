//! The suite on a reference server in this process. The example shows it passing on a launched one.

use libtest_mimic::Arguments;
use mcpgrill_targets::Server;
use serde_json::json;

use super::Suite;
use crate::exit::Exit;

const FAULT: &str = "jsonrpc/version-member";

/// A suite for a server that runs until the tests end.
fn suite(fault: Option<&'static str>) -> Suite {
    let (found, address) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async { Server::new(&[], fault).unwrap().serve_http(0, |at| found.send(at).unwrap()).await })
    });
    Suite::url(format!("http://{}/mcp", address.recv().unwrap())).revision("2025-06-18")
}

/// How the tests that match `filter` end, and what they print.
fn run(suite: Suite, filter: &str) -> (Exit, String) {
    let log = tempfile::NamedTempFile::new().unwrap();
    let logfile = Some(log.path().display().to_string());
    let exit = suite.run_with(&Arguments { filter: Some(filter.to_owned()), logfile, ..Arguments::default() });
    (exit.unwrap_or_else(|error| error.exit), std::fs::read_to_string(log).unwrap())
}

#[test]
fn a_broken_rule_fails_its_test_unless_the_baseline_accepts_it() {
    let (exit, printed) = run(suite(Some(FAULT)), "jsonrpc/");
    assert!(
        exit == Exit::Failed && printed.contains(" 1 failed") && printed.contains(r#""jsonrpc":"1.0""#),
        "{printed}"
    );

    let baseline = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&baseline, format!("[[accept]]\nid = '{FAULT}'\nreason = 'known'")).unwrap();
    assert_eq!(run(suite(Some(FAULT)).baseline(baseline.path()), "jsonrpc/").0, Exit::Clean);
    assert_eq!(run(suite(None).baseline(baseline.path()), "jsonrpc/").0, Exit::Failed);
}

#[test]
fn a_check_of_one_s_own_fails_on_an_error_or_a_panic() {
    let suite = suite(None)
        .check("own/passes", async |client| client.request("ping", json!({})).await.map(drop))
        .check("own/errs", async |client| client.request("absent", json!({})).await.map(drop))
        .check("own/panics", async |_| panic!("on purpose"));
    let (exit, printed) = run(suite, "own/");
    assert!(exit == Exit::Failed && printed.contains("1 passed; 2 failed"), "{printed}");
    assert!(printed.contains("absent got error -32601"), "{printed}");
}

#[test]
fn a_server_that_cannot_be_tested_is_no_pass() {
    assert_eq!(run(Suite::command(["orders"]).program("no-such-server"), "ping/").0, Exit::CannotTest);
    assert_eq!(run(Suite::command(["orders"]).revision("2025"), "ping/").0, Exit::BadInput);
}

#[test]
fn each_scenario_is_a_test() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let scenario = |name, item| {
        format!("[[scenario]]\nname = '{name}'\n[[scenario.step]]\ntool = 'list_orders'\ncontains = '{item}'\n")
    };
    std::fs::write(&file, scenario("Right", "kettle") + &scenario("Wrong", "toaster")).unwrap();
    let (exit, printed) = run(suite(None).scenarios(file.path()), "scenario");
    assert!(exit == Exit::Failed && printed.contains(" 1 failed") && printed.contains("toaster"), "{printed}");
    assert_eq!(run(suite(None).scenarios(file.path()), "scenario/right").0, Exit::Clean);
}
