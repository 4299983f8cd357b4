//! From a server's URL to its resource identifier, its scopes and its issuer's metadata.

use http::header::{ACCEPT, AUTHORIZATION, LOCATION};
use http::{HeaderMap, HeaderValue, Method, Request, Response};
use mcpgrill_protocol::{Revision, handshake, headers, jsonrpc};
use serde_json::{Value, json};
use url::{Position, Url};

use super::{Challenge, Problem, Step, Stopped, untested, wrong};
use crate::config::{Config, is_loopback};
use crate::network::fetch;

const RESOURCE_PATH: &str = "/.well-known/oauth-protected-resource";
pub const AUTHORIZATION_SERVER_PATH: &str = "/.well-known/oauth-authorization-server";
const OPENID_PATH: &str = "/.well-known/openid-configuration";
const MOST_REDIRECTS: usize = 2;

/// The server at `url`, as a client without a token sees it.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub config: &'a Config,
    pub url: &'a Url,
}

pub(super) struct Discovered {
    pub resource: String,
    pub scopes: Vec<String>,
    pub issuer: String,
    /// The issuer's.
    pub metadata: Value,
    pub token_endpoint: Url,
}

/// The well-known places of the resource metadata, in the order in which clients try them.
pub fn resource_metadata_urls(server: &Url) -> Vec<Url> {
    let suffixes = [server.path(), server.path().trim_end_matches('/'), ""];
    at_origin(server, suffixes.map(|suffix| format!("{RESOURCE_PATH}{suffix}")))
}

fn issuer_metadata_urls(issuer: &Url) -> Vec<Url> {
    let path = issuer.path().trim_end_matches('/');
    at_origin(
        issuer,
        [[AUTHORIZATION_SERVER_PATH, path], [OPENID_PATH, path], [path, OPENID_PATH]].map(|it| it.concat()),
    )
}

fn at_origin(url: &Url, paths: [String; 3]) -> Vec<Url> {
    let origin = url.origin().ascii_serialization();
    let mut urls: Vec<_> = paths.iter().filter_map(|path| Url::parse(&format!("{origin}{path}")).ok()).collect();
    urls.dedup();
    urls
}

/// The strings of an array.
pub(super) fn listed(array: &Value) -> Vec<&str> {
    array.as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

impl Site<'_> {
    /// `passed` hears of each step that was made.
    pub async fn discover(self, passed: &(dyn Fn(Step, String) + Sync)) -> Result<Discovered, Stopped> {
        let (challenge, seen) = self.challenge().await.map_err(Step::Challenge.stopped())?;
        passed(Step::Challenge, seen);
        let found = self.resource_metadata(challenge.as_ref()).await;
        let (place, document) = found.map_err(Step::ResourceMetadata.stopped())?;
        let named = self.resource(&document).and_then(|resource| Ok((resource, self.issuer(&document)?)));
        let (resource, issuer) = named.map_err(Step::ResourceMetadata.stopped())?;
        passed(Step::ResourceMetadata, place);
        let found = self.issuer_metadata(&issuer).await;
        let (place, metadata) = found.map_err(Step::IssuerMetadata.stopped())?;
        let token_endpoint = self.endpoint(&metadata, "token_endpoint").map_err(Step::IssuerMetadata.stopped())?;
        passed(Step::IssuerMetadata, place.into());
        let challenged: Vec<_> = challenge.iter().flat_map(Challenge::scopes).collect();
        let scopes = if challenged.is_empty() { listed(&document["scopes_supported"]) } else { challenged };
        let scopes = scopes.into_iter().map(str::to_owned).collect();
        Ok(Discovered { resource, scopes, issuer, metadata, token_endpoint })
    }

    /// What a new client's first request gets: `initialize`, or else the GET of HTTP+SSE.
    pub async fn first_request(self, token: Option<&str>) -> Result<Response<Vec<u8>>, Problem> {
        let mut own = self.config.header_map().map_err(untested)?;
        own.remove(AUTHORIZATION);
        if let Some(token) = token {
            own.insert(AUTHORIZATION, HeaderValue::try_from(format!("Bearer {token}")).map_err(untested)?);
        }
        let params = handshake::params(Revision::NEWEST_HANDSHAKE.as_str(), json!({}));
        let mut message = jsonrpc::envelope(handshake::INITIALIZE, params);
        message["id"] = json!(1);
        let send = |method: Method, mut own: HeaderMap, body| {
            own.extend(headers::usual(&method));
            self.send(method, self.url, own, body)
        };
        let post = send(Method::POST, own.clone(), message.to_string()).await?;
        if let Some(session) = post.headers().get(headers::SESSION_ID) {
            own.insert(headers::SESSION_ID, session.clone());
            let _ = send(Method::DELETE, own, String::new()).await;
        } else if matches!(post.status().as_u16(), 404 | 405) {
            return send(Method::GET, own, String::new()).await;
        }
        Ok(post)
    }

    pub async fn send(
        self,
        method: Method,
        url: &Url,
        headers: HeaderMap,
        body: String,
    ) -> Result<Response<Vec<u8>>, Problem> {
        let request = Request::builder().method(method).uri(&url[..Position::AfterQuery]).body(body.into_bytes());
        let mut request = request.map_err(untested)?;
        *request.headers_mut() = headers;
        Ok(fetch(self.config, request).await?)
    }

    async fn challenge(self) -> Result<(Option<Challenge>, String), Problem> {
        let response = self.first_request(None).await?;
        match (response.status().as_u16(), Challenge::among(response.headers())) {
            (401, Some(challenge)) => Ok((Some(challenge), "HTTP 401 with a Bearer challenge".to_owned())),
            (401, None) => Ok((None, "HTTP 401, but with no Bearer challenge".to_owned())),
            (200..=299, _) => Ok((None, "none: a session opens without a token".to_owned())),
            (status, _) => {
                wrong(format!("a request with no token got HTTP {status}; clients sign in only after a 401"))
            }
        }
    }

    /// Where it was found, and the document.
    async fn resource_metadata(self, challenge: Option<&Challenge>) -> Result<(String, Value), Problem> {
        if let Some(named) = challenge.and_then(|challenge| challenge.get("resource_metadata")) {
            let url = match Url::parse(named) {
                Ok(url) if url.origin() == self.url.origin() => url,
                _ => self.secure(named, "the challenge's resource_metadata")?,
            };
            return self.first_document(vec![url]).await.map(|(url, document)| (url.into(), document));
        }
        let missing = match self.first_document(resource_metadata_urls(self.url)).await {
            Ok((url, document)) => return Ok((url.into(), document)),
            Err(missing) => missing,
        };
        let (_, own) = self
            .first_document(issuer_metadata_urls(&self.url.join("/").map_err(untested)?))
            .await
            .map_err(|_| missing)?;
        let resource = format!("{}{}", self.url.origin().ascii_serialization(), self.url.path().trim_end_matches('/'));
        let document = json!({"resource": resource, "authorization_servers": [own["issuer"]]});
        Ok(("none; the server's own origin names the issuer, as in 2025-03-26".to_owned(), document))
    }

    /// A server that named another's identifier would be given that one's tokens.
    fn resource(self, document: &Value) -> Result<String, Problem> {
        let Some(named) = document["resource"].as_str() else { return wrong("it has no `resource`") };
        let covers = |resource: Url| {
            let below = self.url.path().strip_prefix(resource.path().trim_end_matches('/'));
            resource.origin() == self.url.origin() && below.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        if self.config.auth.resource.as_deref() == Some(named) || Url::parse(named).is_ok_and(covers) {
            return Ok(named.to_owned());
        }
        wrong(format!(
            "its `resource` is {named}, which is not {}; if that is its public URL, say so as auth.resource",
            self.url
        ))
    }

    fn issuer(self, document: &Value) -> Result<String, Problem> {
        let issuers = listed(&document["authorization_servers"]);
        match (self.config.auth.authorization_server.as_deref(), issuers.first()) {
            (_, None) => wrong("it names no issuer in `authorization_servers`"),
            (Some(own), _) if !issuers.contains(&own) => {
                wrong(format!("it names {}, but auth.authorization_server is {own}", issuers.join(" and ")))
            }
            (own, Some(first)) => Ok(own.unwrap_or(first).to_owned()),
        }
    }

    async fn issuer_metadata(self, issuer: &str) -> Result<(Url, Value), Problem> {
        let (url, metadata) = self.first_document(issuer_metadata_urls(&self.secure(issuer, "the issuer")?)).await?;
        if metadata["issuer"] != issuer {
            let found = &metadata["issuer"];
            return wrong(format!(
                "{url} has the issuer {found}; clients need exactly \"{issuer}\", as the resource metadata has it"
            ));
        }
        Ok((url, metadata))
    }

    /// The first of `urls` that holds a JSON object. No request for one carries a credential.
    pub async fn first_document(self, urls: Vec<Url>) -> Result<(Url, Value), Problem> {
        let mut misses = Vec::new();
        for url in urls {
            let response = self.follow(url.clone()).await?;
            match (response.status().as_u16(), serde_json::from_slice(response.body())) {
                (200, Ok(document @ Value::Object(_))) => return Ok((url, document)),
                (200, _) => misses.push(format!("{url} holds no JSON object")),
                (status, _) => misses.push(format!("{url} answered HTTP {status}")),
            }
        }
        wrong(misses.join(", and "))
    }

    async fn follow(self, mut url: Url) -> Result<Response<Vec<u8>>, Problem> {
        let accept = HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static("application/json"))]);
        let mut response = self.send(Method::GET, &url, accept.clone(), String::new()).await?;
        for _ in 0..MOST_REDIRECTS {
            let to = response.headers().get(LOCATION).filter(|_| response.status().is_redirection());
            let Some(next) = to.and_then(|to| url.join(to.to_str().ok()?).ok()) else { break };
            url = if next.origin() == url.origin() { next } else { self.secure(next.as_str(), "a redirect's target")? };
            response = self.send(Method::GET, &url, accept.clone(), String::new()).await?;
        }
        Ok(response)
    }

    pub fn endpoint(self, metadata: &Value, member: &str) -> Result<Url, Problem> {
        let Some(named) = metadata[member].as_str() else {
            return wrong(format!("the issuer's metadata has no {member}"));
        };
        self.secure(named, member)
    }

    /// Plain HTTP will do only where both the server and what it names are on this machine.
    fn secure(self, named: &str, what: &str) -> Result<Url, Problem> {
        let is_local = |url: &Url| url.scheme() == "http" && is_loopback(url) && is_loopback(self.url);
        match Url::parse(named) {
            Ok(url) if url.scheme() == "https" || is_local(&url) => Ok(url),
            _ => wrong(format!("{what} is {named}, which is not an https URL")),
        }
    }

    /// The server names its issuer, so a secret of the user's goes there only with the user's leave.
    pub fn may_send_secret_to(self, found: &Discovered) -> Result<(), Problem> {
        if self.config.auth.authorization_server.is_some() || found.token_endpoint.origin() == self.url.origin() {
            return Ok(());
        }
        let issuer = &found.issuer;
        Err(untested(format!("if the client secret may go to {issuer}, set auth.authorization_server = \"{issuer}\"")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_issuer_s_metadata_is_sought_in_the_specification_s_order() {
        let paths = |issuer: &str| {
            issuer_metadata_urls(&issuer.parse().unwrap())
                .iter()
                .map(|url| url.path().replace(".well-known", "w"))
                .collect::<Vec<_>>()
        };
        assert_eq!(paths("https://id.invalid"), ["/w/oauth-authorization-server", "/w/openid-configuration"]);
        assert_eq!(
            paths("https://id.invalid/a/"),
            ["/w/oauth-authorization-server/a", "/w/openid-configuration/a", "/a/w/openid-configuration"]
        );
    }

    #[test]
    fn only_the_server_itself_or_a_parent_path_is_its_resource() {
        let (config, url) = (Config::default(), "https://shop.invalid/v1/mcp".parse().unwrap());
        let fits = |resource| Site { config: &config, url: &url }.resource(&json!({"resource": resource})).is_ok();
        assert!(
            ["https://shop.invalid/v1/mcp", "https://shop.invalid/v1/", "https://shop.invalid"].into_iter().all(fits)
        );
        assert!(
            !["https://bank.invalid/v1/mcp", "https://shop.invalid/v", "http://shop.invalid", "mcp"]
                .into_iter()
                .any(fits)
        );
    }
}
