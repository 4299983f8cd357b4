//! Certificates, proxies and the choice of transport.

use rcgen::CertificateParams;
use serde_json::{Value, json};
use wiremock::matchers::{method, path};
use wiremock::{Mock, MockServer, ResponseTemplate};

use super::front::Front;
use super::{ONE_CHECK, SHORT_LOAD, hides, run, run_with};
use crate::mock::{Shop, done, tool};
use crate::support::{Folder, Running, statuses};

fn shop() -> Shop {
    Shop::start(vec![tool("look", json!({}))], done)
}

#[test]
fn a_self_signed_certificate_is_trusted_only_when_it_is_named() {
    let (folder, shop) = (Folder::new(), shop());
    let front = Front::tls(&folder, &shop.url(), |_| {}, false);
    let url = format!("--url https://{}/mcp", front.address);
    run(&folder, &format!("{ONE_CHECK} {url}")).exits(3).says("--cacert FILE");
    run(&folder, &format!("{ONE_CHECK} {url} --cacert client.pem")).exits(3).says("--cacert FILE");
    run(&folder, &format!("{ONE_CHECK} {url} --cacert client.key")).exits(2).says("holds no certificate");
    run(&folder, &format!("{SHORT_LOAD} --duration 200ms {url} --cacert server.pem")).exits(0);
    let ran = run(&folder, &format!("{ONE_CHECK} {url} --insecure --json -")).exits(0);
    assert_eq!(ran.json()["notes"], json!(["no certificate was verified (--insecure)"]));
}

#[test]
fn a_named_certificate_must_still_be_valid_and_for_this_host() {
    let (folder, shop) = (Folder::new(), shop());
    let flaws: [(fn(&mut CertificateParams), _); 2] = [
        (|params| params.not_after = rcgen::date_time_ymd(2001, 1, 1), "expired"),
        (|params| params.subject_alt_names.clear(), "not valid for name"),
    ];
    for (flaw, words) in flaws {
        let front = Front::tls(&folder, &shop.url(), flaw, false);
        let line = format!("{ONE_CHECK} --url https://{}/mcp --cacert server.pem", front.address);
        run(&folder, &line).exits(3).says(words).says("--insecure");
    }
}

#[test]
fn a_client_certificate_comes_from_the_flags_or_the_file() {
    let (folder, shop) = (Folder::new(), shop());
    let front = Front::tls(&folder, &shop.url(), |_| {}, true);
    let line = format!("--url https://{}/mcp --cacert server.pem", front.address);
    run(&folder, &format!("{ONE_CHECK} {line}")).exits(3).says("--cert FILE --key FILE");
    run(&folder, &format!("{ONE_CHECK} {line} --cert client.pem")).exits(2).says("give one with --key");
    run(&folder, &format!("init {line} --cert client.pem --key client.key")).exits(0);
    run(&folder, ONE_CHECK).exits(0);
    let file = format!("url = 'https://{}/mcp'\ncacert = '../server.pem'\ncert = '~/both.pem'", front.address);
    std::fs::create_dir(folder.path("sub")).unwrap();
    folder.write("sub/t.toml", file).write("both.pem", folder.read("client.pem") + &folder.read("client.key"));
    run(&folder, &format!("{SHORT_LOAD} --duration 200ms --target sub/t.toml")).exits(0);
}

#[test]
fn a_proxy_is_used_and_noted_but_no_variable_sends_loopback_there() {
    let (folder, shop) = (Folder::new(), shop());
    let proxy = Front::proxy(&shop.url());
    let (own, login) = (format!("--url {}", shop.url()), format!("http://me:proxy-password@{}", proxy.address));
    let ran = run_with(&folder, &format!("{ONE_CHECK} {own} --json -"), &[("HTTP_PROXY", &login)]).exits(0);
    assert_eq!((ran.json().get("notes"), proxy.heads.lock().len()), (None, 0));

    let line = format!("{SHORT_LOAD} --duration 200ms --url http://shop.invalid/mcp");
    let ran = hides(run_with(&folder, &line, &[("http_proxy", &login)]).exits(0), "proxy-password");
    assert_eq!(ran.json()["notes"], json!([format!("connections went through the proxy http://{}", proxy.address)]));
    assert!(proxy.heads.lock().iter().all(|head| head.starts_with("CONNECT shop.invalid:80 HTTP/1.1\r\n")));
    assert!(shop.requests().iter().all(|request| !request.headers.contains_key("proxy-authorization")));

    let failing = format!("check --revision 2025-11-25 --only 'http/origin*' {own} --proxy {login}");
    hides(run(&folder, &failing).exits(1).says("--proxy").says("through the proxy"), "proxy-password");
    run(&folder, &format!("{ONE_CHECK} {own} --proxy {}", proxy.address)).exits(3).says("wants a login (HTTP 407)");
    run(&folder, &format!("{ONE_CHECK} {own} --proxy socks5://{}", proxy.address)).exits(2).says("no HTTP proxy");
}

#[test]
fn the_transport_can_be_named() {
    let (folder, sse, http) = (Folder::new(), Running::start(&[]), shop());
    let url = sse.url.replace("/mcp", "/sse");
    let ran = run(&folder, &format!("{ONE_CHECK} --transport sse --url {url} --json -")).exits(0);
    assert_eq!(ran.json()["transport"], "sse");
    run(&folder, &format!("{ONE_CHECK} --transport http --url {url}")).exits(3).says("no MCP endpoint");
    run(&folder, &format!("{ONE_CHECK} --transport sse --url {}", http.url())).exits(3).says("no event stream");
}

#[tokio::test(flavor = "multi_thread")]
async fn any_refusal_but_a_modern_error_leads_to_the_get_of_the_old_transport() {
    for (status, code, falls_back) in
        [(415, None, true), (403, None, true), (405, Some(-32000), true), (400, Some(-32022), false)]
    {
        let server = MockServer::builder().start().await;
        let body = code.map(|code| json!({"jsonrpc": "2.0", "id": null, "error": {"code": code, "message": "no"}}));
        let stream =
            ResponseTemplate::new(200).set_body_raw("event: endpoint\ndata: /messages\n\n", "text/event-stream");
        Mock::given(method("GET")).and(path("/sse")).respond_with(stream).mount(&server).await;
        Mock::given(method("POST"))
            .respond_with(ResponseTemplate::new(status).set_body_json(body))
            .mount(&server)
            .await;
        run(&Folder::new(), &format!("{ONE_CHECK} --url {}/sse", server.uri())).exits(3);
        let requests = server.received_requests().await.unwrap();
        assert_eq!(requests.iter().any(|request| request.method == "GET"), falls_back, "{status}");
    }
}

#[test]
fn an_id_with_a_fraction_of_zero_is_the_same_id() {
    let shop = Shop::start(vec![tool("look", json!({}))], |call| {
        ResponseTemplate::new(200)
            .set_body_json(json!({"jsonrpc": "2.0", "id": call["id"].as_f64(), "result": {"content": []}}))
    });
    let line = format!("check --revision 2025-11-25 --only jsonrpc/response-id-matches --json - --url {}", shop.url());
    let report = run(&Folder::new(), &line).json();
    assert!(!shop.calls().is_empty());
    assert_eq!(statuses(&report, "jsonrpc/response-id-matches"), ["pass"]);
}

#[test]
fn a_rule_that_the_oldest_revision_borrows_says_so() {
    let (line, shop) =
        ("check --revision 2024-11-05 --revision 2025-03-26 --only 'http/origin*' --json - --url", shop());
    let report = run(&Folder::new(), &format!("{line} {}", shop.url())).exits(1).json();
    let failures = report["results"].as_array().unwrap().iter().filter(|result| result["status"] == "fail");
    let says_so = |result: &Value| result["expected"].as_str().unwrap().contains("a rule of 2025-03-26");
    let seen: Vec<_> = failures.map(|result| (result["revision"].as_str().unwrap(), says_so(result))).collect();
    assert_eq!(seen, [("2024-11-05", true), ("2025-03-26", false)]);
}
