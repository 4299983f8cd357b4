//! Launching, reaching and stopping servers.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs::default_provider;
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;

use crate::support::{Folder, Running, run, statuses};

const PING: &str = "--revision 2025-11-25 --only ping/empty-result";

/// Gives every request the same status line and headers, and `body`.
fn answering(head: &'static str, body: &'static str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    let answer = move |mut client: TcpStream| {
        let mut request = BufReader::new(client.try_clone().unwrap());
        request.by_ref().lines().map_while(Result::ok).find(String::is_empty);
        let _ = write!(client, "HTTP/1.1 {head}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        // Closing with the request's body unread would reset the connection.
        let _ = std::io::copy(&mut request, &mut std::io::sink());
    };
    std::thread::spawn(move || listener.incoming().map_while(Result::ok).for_each(answer));
    url
}

/// Puts TLS in front of `server`, and returns the https URL and the certificate.
fn behind_tls(server: &Running, runtime: &tokio::runtime::Runtime) -> (String, String) {
    let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der()).into();
    let builder = ServerConfig::builder_with_provider(default_provider().into()).with_safe_default_protocol_versions();
    let config = builder.unwrap().with_no_client_auth().with_single_cert(vec![identity.cert.der().clone()], key);
    let acceptor = TlsAcceptor::from(Arc::new(config.unwrap()));
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("https://localhost:{}/mcp", listener.local_addr().unwrap().port());
    let plain = server.url.split('/').nth(2).unwrap().to_owned();
    runtime.spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let (client, plain) = (acceptor.accept(client), tokio::net::TcpStream::connect(plain.clone()));
            tokio::spawn(async { tokio::io::copy_bidirectional(&mut client.await?, &mut plain.await?).await });
        }
    });
    (url, identity.cert.pem())
}

#[test]
fn the_transport_of_a_running_server_is_detected() {
    let server = Running::start(&[]);
    for (path, transport) in [("/mcp", "http"), ("/sse", "sse")] {
        let url = server.url.replace("/mcp", path);
        let report = run(&format!("check --url {url} {PING} --json -")).exits(0).json();
        assert_eq!((&report["transport"], &report["run"]["launches"]), (&transport.into(), &0.into()));
    }
}

#[test]
fn a_command_is_launched_on_a_free_port() {
    let line = format!("check {PING} --json - --url 'http://127.0.0.1:{{port}}/mcp' -- MCPGRILL serve --port {{port}}");
    let report = run(&line).exits(0).json();
    assert_eq!(statuses(&report, "ping/empty-result"), ["pass"]);
    assert_eq!(report["run"]["launches"], 1);
}

#[test]
fn checks_on_stdio_share_a_process() {
    let line = "check --revision 2025-11-25 --only 'jsonrpc/*-error*' --only 'robustness/*-json' --json -";
    assert_eq!(run(&format!("{line} -- MCPGRILL serve")).exits(0).json()["run"]["launches"], 1);
}

#[test]
fn https_needs_a_certificate_that_is_trusted() {
    let (server, runtime, folder) = (Running::start(&[]), tokio::runtime::Runtime::new().unwrap(), Folder::new());
    let (url, certificate) = behind_tls(&server, &runtime);
    let line = format!("check --url {url} {PING}");
    folder.write("ca.pem", certificate).run(&line).exits(3).says("certificate");
    // Elsewhere the system's own store is the only source of trust.
    if cfg!(target_os = "linux") {
        let trusting = folder.command(&line).env("SSL_CERT_FILE", folder.path("ca.pem")).output().unwrap();
        assert!(trusting.status.success(), "{}", String::from_utf8_lossy(&trusting.stderr));
    }
}

#[test]
fn a_missing_command_is_named() {
    run("check -- no-such-mcp-server").exits(3).says("command not found: no-such-mcp-server");
    run("check -- 'no-such-mcp-server --stdio'").exits(3).says("as separate words");
    run("check -- server.py").exits(3).says("did you mean `python server.py`?");
}

#[cfg(unix)]
#[test]
fn a_variable_that_the_server_misses_and_is_not_passed_on_is_named() {
    let folder = Folder::new();
    let dies = |flags: &str| {
        let mut command = folder.command(&format!("check {flags} -- sh -c 'echo KeyError: SHOP_KEY >&2; exit 1'"));
        crate::support::Ran::of(command.env("SHOP_KEY", "made-up").output().unwrap()).exits(3)
    };
    dies("").says("SHOP_KEY is set here but not passed on");
    assert!(!dies("--env SHOP_KEY=other").stderr.contains("not passed on"));
}

/// It starts too slowly for discovery, so it is pinged as well, and answers that ping last of all.
#[cfg(unix)]
#[test]
fn the_late_answer_of_a_server_that_starts_slowly_is_not_stray() {
    const SLOW: &str = r#"
sleep 1.5
"$1" serve | while read -r line; do
  case $line in *-32601*) (sleep 0.5; printf '%s\n' "$line") & ;; *) printf '%s\n' "$line"; sleep 0.02 ;; esac
done"#;
    let folder = Folder::new();
    let fuzz = "fuzz --revision 2026-07-28 --only get_order --cases 60 --seed 1 -- sh slow.sh MCPGRILL";
    folder.write("slow.sh", SLOW).run(fuzz).exits(0);
}

#[test]
fn a_wrong_path_is_named() {
    let server = Running::start(&[]);
    run(&format!("check --url {}/v2", server.url)).exits(3).says("HTTP 404").says("check the path");
}

#[test]
fn a_web_page_is_no_endpoint() {
    let url = answering("200 OK\r\ncontent-type: text/html", "<h1>Welcome</h1>");
    run(&format!("check --url {url}")).exits(3).says("text/html").says("check the path");
}

#[test]
fn a_redirect_says_where_it_leads() {
    let url = answering("307 Temporary Redirect\r\nlocation: /mcp/", "");
    run(&format!("check --url {url}")).exits(3).says(&format!("redirects (HTTP 307) to {url}/"));
}

#[test]
fn a_401_says_whether_a_token_was_given() {
    let url = answering("401 Unauthorized", "");
    run(&format!("check --url {url}")).exits(3).says("no token was given");
    run(&format!("check --url {url} --header 'Authorization: Bearer stale'")).exits(3).says("refused the credentials");
}

#[test]
fn a_port_that_is_taken_is_not_mistaken_for_the_launched_server() {
    let other = Running::start(&[]);
    run(&format!("check --url {} -- MCPGRILL serve", other.url)).exits(3).says("something else already listens");
}

#[cfg(unix)]
mod through_a_shell {
    use std::process::{Command, Stdio};

    use super::PING;
    use crate::processes::{all_end, eventually};
    use crate::support::{Folder, MCPGRILL, run, statuses};

    const ON_A_PORT: &str = "--url 'http://127.0.0.1:{port}/mcp'";

    fn with_script(script: &str) -> Folder {
        let folder = Folder::new();
        folder.write("server.sh", script.replace("MCPGRILL", MCPGRILL));
        folder
    }

    #[test]
    fn a_death_at_start_shows_the_last_lines_of_stderr() {
        let folder =
            with_script("echo 'panic: no database' >&2; seq 100 >&2; echo 'DATABASE_URL is not set' >&2; exit 7");
        for place in ["", ON_A_PORT] {
            let port = if place.is_empty() { "" } else { "{port}" };
            let ran = folder.run(&format!("check {place} -- sh server.sh {port}")).exits(3);
            let ran = ran.says("died at start (exit status: 7)").says("100\n  DATABASE_URL is not set");
            assert!(ran.stderr.contains("panic: no database") && !ran.stderr.contains("\n  50\n"), "{}", ran.stderr);
        }
    }

    #[test]
    fn a_port_that_never_opens_is_named() {
        let folder = with_script("echo $$ > pids; exec sleep 120");
        let line = format!("check --startup-timeout 2s {ON_A_PORT} -- sh server.sh {{port}}");
        folder.run(&line).exits(3).says("did not open 127.0.0.1:").says("--startup-timeout");
        all_end(&folder);
    }

    #[test]
    fn a_command_that_speaks_no_mcp_shows_what_it_printed() {
        let line = "check --startup-timeout 2s --timeout 2s -- sh -c 'echo usage: serve --stdio; exec sleep 120'";
        run(line).exits(3).says("initialize got no answer").says("usage: serve --stdio");
    }

    #[test]
    fn a_server_that_offers_another_revision_is_not_graded_as_the_one_asked_for() {
        let folder =
            with_script("while read -r line; do echo \"$line\" | sed s/2025-11-25/2025-06-18/; done | MCPGRILL serve");
        folder.run(&format!("check {PING} -- sh server.sh")).exits(3).says("the server offered 2025-06-18 instead");
    }

    #[test]
    fn a_server_that_ignores_sigterm_is_killed_with_its_children() {
        let folder = with_script("trap '' TERM; sleep 120 & echo $$ $! >> pids; MCPGRILL serve; wait");
        folder.run(&format!("check {PING} -- sh server.sh")).exits(0);
        all_end(&folder);
    }

    #[test]
    fn a_server_that_forks_and_exits_is_tested_and_then_stopped() {
        let folder = with_script("MCPGRILL serve --port $1 & echo $! >> pids");
        let report = folder.run(&format!("check {PING} --json - {ON_A_PORT} -- sh server.sh {{port}}")).exits(0).json();
        assert_eq!(statuses(&report, "ping/empty-result"), ["pass"]);
        all_end(&folder);
    }

    #[test]
    fn an_interrupt_stops_the_grandchildren_and_leaves_a_partial_report() {
        // The server never sees the unknown method, so the run is still waiting when the signal comes.
        let script = "sh -c 'sleep 120 & echo $! >> pids; wait' > /dev/null & echo $$ $! >> pids
            while read -r line; do
                case $line in *mcpgrill/unknown*) touch waiting ;; *) printf '%s\\n' \"$line\" ;; esac
            done | MCPGRILL serve";
        for signal in ["-INT", "-TERM"] {
            let folder = with_script(script);
            let line = format!("check {PING} --only jsonrpc/unknown-method-errors --timeout 100s --json report.json");
            let mut check = folder.command(&format!("{line} -- sh server.sh")).stdout(Stdio::null()).spawn().unwrap();
            eventually("the check waited for its answer", || folder.path("waiting").exists());
            assert!(
                Command::new("sh").arg("-c").arg(format!("kill {signal} {}", check.id())).status().unwrap().success()
            );
            assert_eq!(check.wait().unwrap().code(), Some(130));
            all_end(&folder);

            let report: serde_json::Value = serde_json::from_str(&folder.read("report.json")).unwrap();
            assert_eq!(report["partial"], true);
            assert_eq!(statuses(&report, "ping/empty-result"), ["pass"]);
            assert_eq!(statuses(&report, "jsonrpc/unknown-method-errors"), ["untested"]);
        }
    }
}
