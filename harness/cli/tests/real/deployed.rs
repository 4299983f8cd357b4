//! A server on the TypeScript SDK behind tinyproxy, nginx with a private CA, and oidc-provider.

use std::net::{TcpListener, TcpStream};
use std::process::Command;

use libtest_mimic::Trial;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use crate::background::{Background, wait_until};
use crate::support::{Folder, Ran, statuses};
use crate::{real, trial};

const TOKEN_SECONDS: u32 = 10;
const CLIENT: &str = "tokens.valid = { client_id = 'ci', client_secret = 'made-up-client-secret' }";

pub fn trials() -> Vec<Trial> {
    vec![
        trial("deployed client credentials".into(), with_client_credentials),
        trial("deployed login".into(), with_login),
    ]
}

struct Deployment {
    _processes: [Background; 3],
    folder: Folder,
}

impl Deployment {
    /// It writes `mcpgrill.toml`, with `auth` in its last table.
    fn start(auth: &str) -> Self {
        let (folder, listeners) = (Folder::new(), [(); 5].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()));
        let ports = listeners.map(|listener| listener.local_addr().unwrap().port());
        let [proxy, public_issuer, issuer, public_server, server] = ports;
        let (issuer_url, url) =
            (format!("https://127.0.0.1:{public_issuer}"), format!("https://127.0.0.1:{public_server}/mcp"));
        write_certificates(&folder);
        let nginx = format!(
            "ssl_certificate server.pem; ssl_certificate_key server.key;
            proxy_http_version 1.1; proxy_buffering off;
            proxy_set_header Host $http_host; proxy_set_header X-Forwarded-Proto https;
            server {{ listen 127.0.0.1:{public_issuer} ssl; location / {{ proxy_pass http://127.0.0.1:{issuer}; }} }}
            server {{
                listen 127.0.0.1:{public_server} ssl http2; ssl_client_certificate ca.pem; ssl_verify_client on;
                location / {{ proxy_pass http://127.0.0.1:{server}; }}
            }}"
        );
        let tinyproxy = format!(
            "Listen 127.0.0.1\nPort {proxy}\nBasicAuth me made-up-password\nConnectPort {public_issuer}\nConnectPort {public_server}\n"
        );
        let target = format!(
            "url = '{url}'\ncacert = 'ca.pem'\ncert = 'client.pem'\nkey = 'client.key'\n\
            proxy = 'http://me:made-up-password@127.0.0.1:{proxy}'\n[auth]\nauthorization_server = '{issuer_url}'\n{auth}"
        );
        folder.write("tinyproxy.conf", tinyproxy).write("mcpgrill.toml", target);
        let arguments = [issuer.to_string(), issuer_url, server.to_string(), url, TOKEN_SECONDS.to_string()];
        let processes = [
            Background::start(
                Command::new("node").arg(real("servers/oauth_protected.js")).args(arguments),
                &folder,
                "node",
            ),
            Background::nginx(&folder, &nginx),
            Background::start(Command::new("tinyproxy").args(["-d", "-c", "tinyproxy.conf"]), &folder, "proxy"),
        ];
        wait_until("all listen", || ports.iter().all(|port| TcpStream::connect(("127.0.0.1", *port)).is_ok()));
        Self { _processes: processes, folder }
    }

    /// No run may show a secret, a key or a JWT.
    fn run(&self, line: &str) -> Ran {
        let browser = format!("node {} {}", real("clients/browser.js").display(), on_path("chromium"));
        let mut command = self.folder.command(line);
        let ran =
            Ran::of(command.env("XDG_STATE_HOME", self.folder.path("")).env("BROWSER", browser).output().unwrap());
        for secret in ["made-up-client-secret", "made-up-password", "PRIVATE KEY", "eyJhbGciOiJSUzI1Ni"] {
            assert!(!ran.stdout.contains(secret) && !ran.stderr.contains(secret), "{secret} in {ran:?}");
        }
        ran
    }

    fn loads_past_expiry(&self, grant: &str) {
        let granted = || self.folder.read("node.out").matches(&format!("granted {grant}")).count();
        let before = granted();
        let line = format!("load --rate 20 --sessions 16 --duration {}s --json -", 2 * TOKEN_SECONDS + 5);
        let load = self.run(&line).exits(0).json()["load"].take();
        assert!(load["failed"] == 0 && load["calls"].as_u64() > Some(400) && load["protocol"] == "HTTP/2", "{load:#}");
        assert!(granted() >= before + 4);
        println!("{} calls, {} failed, {} tokens by {grant}", load["calls"], load["failed"], granted() - before);
    }
}

fn on_path(program: &str) -> String {
    let mut places = std::env::split_paths(&std::env::var_os("PATH").unwrap())
        .map(|folder| folder.join(program))
        .collect::<Vec<_>>();
    places.retain(|place| place.exists());
    places.first().expect(program).display().to_string()
}

fn write_certificates(folder: &Folder) {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "Private CA");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    folder.write("ca.pem", authority.pem());
    for name in ["server", "client"] {
        let key = KeyPair::generate().unwrap();
        let certificate =
            CertificateParams::new(["127.0.0.1".to_owned()]).unwrap().signed_by(&key, &authority).unwrap();
        folder.write(&format!("{name}.pem"), certificate.pem()).write(&format!("{name}.key"), key.serialize_pem());
    }
}

fn with_client_credentials() {
    let deployment = Deployment::start(CLIENT);
    let report = deployment.run("check --revision 2025-11-25 --revision 2026-07-28 --json -").json();
    assert_eq!(report.get("obstacles"), None);
    for id in
        ["auth/missing-token-401", "auth/invalid-token-401", "auth/metadata-document", "jsonrpc/response-id-matches"]
    {
        assert_eq!(statuses(&report, id), ["pass"; 2], "{id}");
    }
    let fuzzed = deployment.run(&format!("fuzz --duration {}s --json -", TOKEN_SECONDS + 2)).json();
    assert!(
        fuzzed.get("obstacles").is_none() && fuzzed["fuzz"]["tools"][0]["succeeded"].as_u64() > Some(0),
        "{fuzzed:#}"
    );
    deployment.loads_past_expiry("client_credentials");
    let file = deployment.folder.read("mcpgrill.toml").replace(CLIENT, "");
    deployment.folder.write("mcpgrill.toml", file.replace("cert = 'client.pem'\nkey = 'client.key'", ""));
    deployment.run("check").exits(3).says("--cert FILE --key FILE");
}

fn with_login() {
    let deployment = Deployment::start("");
    let report = deployment.run("check --json -").exits(3).says("mcpgrill login").json();
    assert_eq!(statuses(&report, "auth/metadata-document"), ["pass"]);
    println!("{}", deployment.run("login").exits(0).says("takes a refreshed token").stderr);
    deployment.run("check --only 'tools/*' --revision 2025-11-25").exits(0);
    deployment.loads_past_expiry("refresh_token");
}
