//! What tools do, on servers that are sound in ways that look like bugs, and in ways that the reference server lacks.

use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use crate::mock::{Shop, response, tool};
use crate::support::{Folder, run};

/// The id, subject and level of each failure under `behaviour/`, where `answer` gives each call's text and `isError`.
fn failures(tools: Vec<Value>, answer: impl Fn(&str, &Value) -> (String, bool) + Send + Sync + 'static) -> Vec<String> {
    let shop = Shop::start(tools, move |call| {
        let (text, is_error) = answer(call["params"]["name"].as_str().unwrap(), &call["params"]["arguments"]);
        let result = json!({"content": [{"type": "text", "text": text}], "isError": is_error});
        ResponseTemplate::new(200).set_body_json(response(call, result))
    });
    let line = format!("check --revision 2025-11-25 --only 'behaviour/*' --timeout 60s --json - --url {}", shop.url());
    let report = run(&line).json();
    let failed = report["results"].as_array().unwrap().iter().filter(|result| result["status"] == "fail");
    failed.map(|it| ["id", "subject", "level"].map(|member| it[member].as_str().unwrap()).join(" ")).collect()
}

#[test]
fn errors_that_are_not_the_tools_own_fail_nothing() {
    let text = json!({"type": "string"});
    let tools = vec![
        tool("search_logs", json!({"words": text})),
        tool("read_query", json!({"query": text})),
        tool("get_weather", json!({"city": text})),
        tool("get_page", json!({"title": text})),
    ];
    let answer = |name: &str, _: &Value| match name {
        "search_logs" => ("Error: Cannot read properties of undefined (reading 'id')".to_owned(), false),
        "read_query" => ("near \"a\": syntax error".to_owned(), true),
        "get_weather" => ("TypeError: fetch failed".to_owned(), true),
        _ => ("FileNotFoundError: [Errno 2] No such file or directory".to_owned(), true),
    };
    assert_eq!(failures(tools, answer), [""; 0]);
}

#[test]
fn an_answer_that_changes_by_itself_blames_no_read_only_tool() {
    let calls = AtomicU64::new(0);
    let tools = ["list_visitors", "get_stats", "get_price"].map(|name| tool(name, json!({})));
    let answer = move |name: &str, _: &Value| {
        let count = calls.fetch_add(1, Ordering::Relaxed);
        (if name == "get_price" { "12".to_owned() } else { format!("[{count}]") }, false)
    };
    assert_eq!(failures(tools.into(), answer), [""; 0]);
}

#[test]
fn an_exception_that_does_not_repeat_is_no_finding() {
    let throws = AtomicU64::new(0);
    let answer = move |_: &str, arguments: &Value| match arguments["name"] == ""
        && throws.fetch_add(1, Ordering::Relaxed) == 0
    {
        true => ("string index out of range".to_owned(), true),
        false => ("Hello".to_owned(), false),
    };
    assert_eq!(failures(vec![tool("greet", json!({"name": {"type": "string"}}))], answer), [""; 0]);
}

#[test]
fn a_change_to_a_numeric_id_that_names_nothing_is_no_success() {
    let writer =
        |name| json!({"name": name, "inputSchema": tool(name, json!({"id": {"type": "integer"}}))["inputSchema"]});
    let shop = Shop::start(["complete_job", "delete_job", "cancel_job"].map(writer).into(), |call| {
        let is_refused = call["params"]["name"] == "cancel_job" && call["params"]["arguments"]["id"] != 1;
        let text = if is_refused { "No such job" } else { "Done" };
        let result = json!({"content": [{"type": "text", "text": text}], "isError": is_refused});
        ResponseTemplate::new(200).set_body_json(response(call, result))
    });
    let only = "--revision 2025-11-25 --only behaviour/unknown-id-refused --allow-tool '*'";
    let report = run(&format!("check {only} --json - --url {}", shop.url())).json();
    let failed = report["results"].as_array().unwrap().iter().filter(|result| result["status"] == "fail");
    assert_eq!(Vec::from_iter(failed.map(|it| &it["subject"])), ["complete_job", "delete_job"]);
}

#[test]
fn a_look_up_is_tried_with_an_id_that_a_list_gave() {
    let tools = vec![tool("list_jobs", json!({})), tool("get_job", json!({"job_id": {"type": "string"}}))];
    let answer = |name: &str, arguments: &Value| match name {
        "list_jobs" => (r#"[{"id": "j-7"}]"#.to_owned(), false),
        _ if arguments["job_id"] == "j-7" => ("Object of type datetime is not JSON serializable".to_owned(), true),
        _ => ("Job not found".to_owned(), true),
    };
    assert_eq!(failures(tools, answer), ["behaviour/no-unintended-error get_job robustness"]);
}

#[cfg(unix)]
#[test]
fn a_process_that_spins_once_its_input_has_ended_fails_the_run() {
    let flags = "--revision 2025-11-25 --only behaviour/ends-with-its-input --timeout 5m";
    let folder = Folder::new();
    folder.write("server.sh", "\"$1\" serve\nwhile :; do :; done");
    folder.run(&format!("check {flags} -- sh server.sh MCPGRILL")).exits(1).says("keeps a core busy");
}

#[cfg(unix)]
#[test]
fn noise_on_stdout_names_the_call_that_made_it() {
    let script = r#"exec 3>&1
        while read -r line; do
            case $line in *tools/call*\"list_orders\"*) echo listing >&3 ;; esac
            printf '%s\n' "$line"
        done | "$1" serve"#;
    let flags = "--revision 2025-11-25 --only stdio/only-messages-on-stdout --only behaviour/survives-valid-calls";
    let line = format!("check {flags} -- sh server.sh MCPGRILL");
    Folder::new().write("server.sh", script).run(&line).exits(1).says("during a call to list_orders");
}

#[test]
fn review_reports_once_what_a_check_and_the_fuzz_both_find() {
    let only = "--only '*/no-injection'";
    let line = format!("review {only} --revision 2025-11-25 --json - -- MCPGRILL serve --fault fuzz/no-injection");
    let report = run(&line).exits(1).json();
    let failed = report["results"].as_array().unwrap().iter().filter(|result| result["status"] == "fail");
    let causes: Vec<_> = failed.map(|result| (result["id"].as_str().unwrap(), result["cause"].as_str())).collect();
    assert_eq!(causes, [("behaviour/no-injection", None), ("fuzz/no-injection", Some("behaviour/no-injection"))]);
}
