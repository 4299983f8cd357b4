//! `--otlp` against a stand-in collector. The tests against real servers read the spans themselves.

use wiremock::matchers::path;
use wiremock::{Mock, MockServer, ResponseTemplate};

use crate::support::{Ran, run};

fn traced(collector_status: u16, command: &str, serve: &str) -> Ran {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let collector = runtime.block_on(MockServer::builder().start());
    let answer = ResponseTemplate::new(collector_status);
    runtime.block_on(Mock::given(path("/v1/traces")).respond_with(answer).mount(&collector));
    run(&format!("{command} --otlp {} --revision 2025-11-25 -- MCPGRILL serve {serve}", collector.uri()))
}

#[test]
fn a_failed_check_is_listed_with_the_trace_of_its_call() {
    let fault = "--fault resources/not-found-error";
    let report = traced(200, "check --only 'resources/*' --json -", fault).json();
    let traces = &report["run"]["traces"];
    assert_eq!(traces["failed"].as_array().unwrap().len(), 1, "{traces}");
    assert_eq!(traces["failed"][0]["failure"], "resources/not-found-error");
    let failure = report["results"].as_array().unwrap().iter().find(|result| result["status"] == "fail").unwrap();
    assert!(failure["conversation"].to_string().contains(traces["failed"][0]["id"].as_str().unwrap()));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_report_counts_every_span_that_the_collector_gets() {
    let collector = MockServer::builder().start().await;
    Mock::given(path("/v1/traces")).respond_with(ResponseTemplate::new(200)).mount(&collector).await;
    let check = format!("check --only 'resources/*' --revision 2025-11-25 --json - --otlp {}", collector.uri());
    // A failure makes the run ask which SDK the server has.
    let report = run(&format!("{check} -- MCPGRILL serve --fault resources/not-found-error")).json();
    let requests = collector.received_requests().await.unwrap();
    let sent: String = requests.iter().map(|request| String::from_utf8_lossy(&request.body)).collect();
    assert_eq!(report["run"]["traces"]["exported"], sent.matches("mcp.method.name").count());
}

#[test]
fn failed_calls_under_load_are_listed() {
    let load = r#"load --tool get_order --arguments '{"id": "ORD-99999999"}' --duration 200ms --json -"#;
    let report = traced(200, load, "").exits(1).json();
    assert_eq!(report["run"]["traces"]["failed"][0]["failure"], "is-error");
}

#[test]
fn a_collector_that_refuses_is_told_of_and_fails_nothing() {
    traced(400, "check --only 'ping/*'", "").exits(0).says("Traces: 0 of").says("the export failed");
}

#[test]
fn a_collector_must_be_a_url() {
    run("check --demo --otlp localhost:4318").exits(2).says("--otlp: the URL must start with http");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_standard_variables_apply_but_turn_no_export_on() {
    let collector = MockServer::builder().start().await;
    Mock::given(path("/base/v1/traces")).respond_with(ResponseTemplate::new(200)).mount(&collector).await;
    let exported = async |flag: &str, (name, value)| {
        let (folder, before) = (crate::support::Folder::new(), collector.received_requests().await.unwrap().len());
        let mut check =
            folder.command(&format!("check --demo --revision 2025-11-25 --only 'resources/not-found*' {flag}"));
        check.env("OTEL_EXPORTER_OTLP_ENDPOINT", collector.uri() + "/base/").env(name, value);
        Ran::of(check.output().unwrap()).exits(0);
        let requests = collector.received_requests().await.unwrap();
        requests[before..].iter().map(|request| String::from_utf8_lossy(&request.body)).collect::<String>()
    };
    let named = ("OTEL_SERVICE_NAME", "nightly-run");
    let spans = exported("--otlp", named).await;
    assert!(spans.contains("nightly-run") && spans.contains("rpc.response.status_code"), "{spans}");
    assert_eq!(exported("", named).await, "");
    assert_eq!(exported("--otlp", ("OTEL_SDK_DISABLED", "true")).await, "");
    assert_eq!(exported("--otlp", ("OTEL_TRACES_SAMPLER", "always_off")).await, "");
}
