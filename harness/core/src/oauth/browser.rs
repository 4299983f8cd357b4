//! The address on this machine to which the issuer sends the browser back.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr, TcpListener};

use tokio::sync::mpsc;
use url::Url;
use wiremock::matchers::path;
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

use super::discovery::Discovered;
use super::{Problem, describe_error, untested, wrong};
use crate::config::is_loopback;

const USUAL: &str = "http://127.0.0.1/callback";
const PAGE: &str = "mcpgrill has the issuer's answer. Close this page, and see the terminal.";

type Query = HashMap<String, String>;

pub(super) struct Callback {
    pub url: Url,
    visits: mpsc::Receiver<Query>,
    _server: MockServer,
}

impl Callback {
    /// A redirect URI with no port gets a free one, as RFC 8252 allows on loopback.
    pub async fn listen(redirect: Option<&str>) -> Result<Self, Problem> {
        let url = Url::parse(redirect.unwrap_or(USUAL)).ok().filter(|url| url.scheme() == "http" && is_loopback(url));
        let mut url =
            url.ok_or_else(|| untested(format!("the redirect URI must be on this machine, as {USUAL} is")))?;
        let address = url.host_str().and_then(|host| host.trim_matches(['[', ']']).parse::<IpAddr>().ok());
        let listener = TcpListener::bind((address.unwrap_or(Ipv4Addr::LOCALHOST.into()), url.port().unwrap_or(0)));
        let listener = listener.map_err(|error| untested(format!("cannot listen at {url}: {error}")))?;
        let _ = url.set_port(Some(listener.local_addr().map_err(untested)?.port()));
        let server = MockServer::builder().listener(listener).disable_request_recording().start().await;
        let (visited, visits) = mpsc::channel(1);
        let respond = move |request: &Request| {
            let _ = visited.try_send(request.url.query_pairs().into_owned().collect());
            ResponseTemplate::new(200).set_body_string(PAGE)
        };
        Mock::given(path(url.path())).respond_with(respond).mount(&server).await;
        Ok(Self { url, visits, _server: server })
    }

    /// The authorization code. The caller bounds the wait.
    pub async fn code(&mut self, state: &str, found: &Discovered) -> Result<String, Problem> {
        let query = self.visits.recv().await.ok_or_else(|| untested("the redirect URI stopped listening"))?;
        let member = |name: &str| query.get(name).map(String::as_str);
        let promises_issuer = found.metadata["authorization_response_iss_parameter_supported"] == true;
        // RFC 9207: nothing else in an answer from another issuer may be believed or shown.
        match member("iss") {
            Some(other) if other != found.issuer => {
                return wrong(format!("the answer's iss is {other}, and not {}", found.issuer));
            }
            None if promises_issuer => {
                return wrong("the answer has no iss, although the issuer's metadata promises one");
            }
            _ if member("state") != Some(state) => return wrong("the answer does not repeat the request's state"),
            _ => {}
        }
        match (describe_error(member), member("code")) {
            (None, Some(code)) => Ok(code.to_owned()),
            (Some(error), _) => wrong(format!("the issuer answered {error}")),
            (None, None) => wrong("the answer has neither a code nor an error"),
        }
    }
}
