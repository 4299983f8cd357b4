//! `login`, client credentials, and `check` with no token. The real trials have a real issuer and browser.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use mcpgrill_core::config::parse_url;
use serde_json::{Value, json};

use super::front::Front;
use super::issuer::{Issuer, METADATA, RESOURCE, SECRET, Spoil};
use super::{ONE_CHECK, SHORT_LOAD, command, hides, run};
use crate::support::{Folder, Ran, statuses};

const APPROVED: &str = "code=s3cret-code&state=STATE&iss=ISSUER";

/// Runs `login`, and comes back as the browser would with `answer`. It also gives the authorization request's query.
fn log_in(folder: &Folder, issuer: &Issuer, flags: &str, answer: &str) -> (Ran, HashMap<String, String>) {
    let mut login = command(folder, &format!("login --no-browser --url {} {flags}", issuer.url));
    let mut login = login.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut stderr, mut query) = (String::new(), HashMap::new());
    for line in BufReader::new(login.stderr.take().unwrap()).lines().map(Result::unwrap) {
        if let Some(page) = line.strip_prefix("sign in at ") {
            query = parse_url(page).unwrap().query_pairs().into_owned().collect();
            let back = parse_url(&query["redirect_uri"]).unwrap();
            let answer = answer.replace("STATE", &query["state"]).replace("ISSUER", &issuer.url.replace("/mcp", "/id"));
            let mut browser = TcpStream::connect(back.authority()).unwrap();
            browser
                .write_all(
                    format!("GET {}?{answer} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n", back.path())
                        .as_bytes(),
                )
                .unwrap();
            let _ = browser.read_to_end(&mut Vec::new());
        }
        stderr += &(line + "\n");
    }
    (hides(Ran { stderr, ..Ran::of(login.wait_with_output().unwrap()) }, SECRET), query)
}

#[test]
fn a_login_is_stored_for_its_owner_and_used_for_its_own_url_alone() {
    let (folder, issuer) = (Folder::new(), Issuer::start(600, None));
    let (ran, query) = log_in(&folder, &issuer, "", APPROVED);
    ran.exits(0).says("signed in");
    let asked = ["client_id", "code_challenge_method", "resource", "scope"].map(|name| query[name].as_str());
    assert_eq!(asked, ["registered", "S256", &issuer.url, "read"]);
    let forms = issuer.state.lock().forms.clone();
    assert!(forms[0]["code_verifier"].len() >= 43 && forms.iter().all(|form| form["resource"] == issuer.url));
    let logins = folder.path("state/mcpgrill/logins");
    let file = logins.read_dir().unwrap().next().unwrap().unwrap().path();
    assert_eq!([logins, file].map(|path| path.metadata().unwrap().permissions().mode() & 0o777), [0o700, 0o600]);

    let line = format!("{ONE_CHECK} --only auth/missing-token-401 --json - --url {}", issuer.url);
    let report = hides(run(&folder, &line).exits(0), SECRET).json();
    assert_eq!(statuses(&report, "auth/missing-token-401"), ["pass"]);
    assert_eq!(report["notes"], json!(["these declared extensions were not examined: io.modelcontextprotocol/ui"]));
    run(&folder, &line.replace("/mcp", "/other")).exits(3).says("no token was given");
    run(&folder, &format!("login --forget --url {}", issuer.url)).exits(0).says("deleted");
    run(&folder, &line).exits(3).says("mcpgrill login");
}

#[test]
fn each_broken_step_is_named() {
    let cases: [(Spoil, &str); 12] = [
        (("/mcp", |it| it["status"] = json!(403)), "`challenge`: a request with no token got HTTP 403"),
        ((RESOURCE, |it| it["status"] = json!(404)), "`resource metadata`: http"),
        (
            (RESOURCE, |it| it["body"]["resource"] = json!("https://bank.invalid")),
            "`resource metadata`: its `resource`",
        ),
        ((RESOURCE, |it| it["body"]["authorization_servers"] = json!([])), "`resource metadata`: it names no issuer"),
        ((METADATA, |it| it["body"] = json!("page")), "holds no JSON object"),
        ((METADATA, |it| it["body"]["issuer"] = json!("https://id.invalid")), "clients need exactly"),
        ((METADATA, |it| it["body"]["authorization_endpoint"] = json!("file:///x")), "not an https URL"),
        ((METADATA, |it| it["body"]["code_challenge_methods_supported"] = Value::Null), "lacks S256"),
        (("/register", |it| it["status"] = json!(403)), "`registration`: the registration endpoint answered HTTP 403"),
        (
            ("/token", |it| it["body"]["expires_in"] = it["body"]["access_token"].clone()),
            "`token`: the token endpoint's `expires_in`",
        ),
        (("/token", |it| it["body"]["access_token"] = json!("s3cret-other")), "`access`: the server answered"),
        (
            ("/token", |it| it["body"]["refresh_token"] = json!("s3cret-other")),
            "`refresh`: the token endpoint answered HTTP 400 (invalid_grant)",
        ),
    ];
    for (spoil, words) in cases {
        log_in(&Folder::new(), &Issuer::start(600, Some(spoil)), "", APPROVED).0.exits(1).says(words);
    }
}

#[test]
fn a_wrong_answer_in_the_browser_redeems_no_code() {
    let (folder, issuer) = (Folder::new(), Issuer::start(600, None));
    let answers = [
        ("code=s3cret&state=other&iss=ISSUER", "does not repeat the request's state"),
        ("code=s3cret&state=STATE", "has no iss"),
        ("error=s3cret&state=STATE&iss=ISSUER/", "the answer's iss is"),
        ("error=access_denied&state=STATE&iss=ISSUER", "the issuer answered access_denied"),
    ];
    for (answer, words) in answers {
        log_in(&folder, &issuer, "", answer).0.exits(1).says("`authorization`").says(words);
    }
    run(&folder, &format!("login --no-browser --wait 10ms --url {}", issuer.url)).exits(3).says("did not come back");
    assert!(issuer.state.lock().forms.is_empty());
}

#[test]
fn a_preset_client_or_a_client_s_document_replaces_registration() {
    let (folder, issuer) = (Folder::new(), Issuer::start(600, Some(("/register", |it| it["status"] = json!(500)))));
    let (ran, query) = log_in(&folder, &issuer, "--client-id preset --scope a --scope b", APPROVED);
    assert_eq!((ran.exit, query["client_id"].as_str(), query["scope"].as_str()), (0, "preset", "a b"));
    let front = Front::tls(&folder, &issuer.url, |params| params.is_ca = rcgen::IsCa::NoCa, false);
    let id = format!("https://{}/client.json", front.address);
    let flags = format!("--client-id {id} --cacert server.pem");
    issuer.state.lock().client_document = json!({"client_id": "other", "redirect_uris": ["http://127.0.0.1/back"]});
    log_in(&folder, &issuer, &flags, APPROVED).0.exits(1).says("not its own URL");
    issuer.state.lock().client_document["client_id"] = json!(id);
    let (ran, query) = log_in(&folder, &issuer, &flags, APPROVED);
    assert!(ran.exit == 0 && query["client_id"] == id && query["redirect_uri"].ends_with("/back"), "{ran:?}");
}

#[test]
fn tokens_are_renewed_during_a_load() {
    let outlives_its_tokens = |is_a_login: bool| {
        let (folder, issuer) = (Folder::new(), Issuer::start(4, None));
        let client = format!("auth.tokens.valid = {{ client_id = 'ci', client_secret = '{SECRET}' }}");
        folder.write("mcpgrill.toml", format!("url = '{}'\n{}", issuer.url, if is_a_login { "" } else { &client }));
        if is_a_login {
            log_in(&folder, &issuer, "", APPROVED).0.exits(0);
        }
        let report = hides(run(&folder, &format!("{SHORT_LOAD} --duration 5s")).exits(0), SECRET).json();
        assert_eq!(report["load"]["failed"], 0);
        issuer.state.lock().forms.pop().unwrap()
    };
    std::thread::scope(|scope| {
        scope.spawn(|| assert_eq!(outlives_its_tokens(true)["grant_type"], "refresh_token"));
        let form = outlives_its_tokens(false);
        let sent = ["grant_type", "scope", "authorization"].map(|name| form[name].as_str());
        assert_eq!(sent, ["client_credentials", "read", "Basic Y2k6czNjcmV0"]);
    });
}

#[test]
fn a_client_s_secret_goes_to_another_origin_only_with_leave() {
    let elsewhere: Spoil = (METADATA, |it| {
        it["body"]["token_endpoint"] =
            json!(it["body"]["token_endpoint"].as_str().unwrap().replace("127.0.0.1", "localhost"));
    });
    let (folder, issuer) = (Folder::new(), Issuer::start(600, Some(elsewhere)));
    let file =
        format!("url = '{}'\nauth.tokens.valid = {{ client_id = 'ci', client_secret = '{SECRET}' }}\n", issuer.url);
    run(folder.write("mcpgrill.toml", &file), ONE_CHECK).exits(3).says("set auth.authorization_server");
    let with_issuer = |path| format!("{file}auth.authorization_server = '{}'", issuer.url.replace("/mcp", path));
    run(folder.write("mcpgrill.toml", with_issuer("/old")), ONE_CHECK)
        .exits(3)
        .says("but auth.authorization_server is");
    assert!(issuer.state.lock().forms.is_empty());
    run(folder.write("mcpgrill.toml", with_issuer("/id")), ONE_CHECK).exits(0);
}

#[test]
fn with_no_token_the_challenge_and_the_metadata_are_graded() {
    let no_issuer: Spoil = (RESOURCE, |it| it["body"]["authorization_servers"] = json!([]));
    for (spoil, status) in [(None, "pass"), (Some(no_issuer), "fail")] {
        let issuer = Issuer::start(600, spoil);
        let ran = run(&Folder::new(), &format!("check --json - --url {}", issuer.url)).exits(3);
        let report = ran.says("no token was given").json();
        assert_eq!(statuses(&report, "auth/challenge-header"), ["pass"]);
        assert_eq!(statuses(&report, "auth/metadata-lists-issuers"), [status]);
    }
}
