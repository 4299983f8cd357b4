//! Requests to the token endpoint, which the oauth2 crate writes and our own wire carries.

use std::time::Duration;

use futures_util::future::BoxFuture;
use oauth2::basic::{BasicClient, BasicErrorResponse, BasicTokenResponse, BasicTokenType};
use oauth2::{
    AsyncHttpClient, AuthType, AuthorizationCode, ClientId, ClientSecret, EndpointNotSet, EndpointSet, HttpRequest,
    HttpResponse, PkceCodeVerifier, RedirectUrl, RefreshToken, RequestTokenError, Scope, TokenResponse, TokenUrl,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use super::discovery::{Discovered, Site, listed};
use super::{Problem, Step, Stopped, describe_error, wrong};
use crate::config::auth::ClientCredentials;
use crate::network::fetch;
use crate::target::Target;

type WithTokenEndpoint = BasicClient<EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointSet>;
type Answer = Result<BasicTokenResponse, RequestTokenError<Problem, BasicErrorResponse>>;

/// A client of one issuer, which asks for one resource's tokens.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Client {
    pub id: String,
    pub secret: Option<String>,
    /// The secret goes in the form, and not in a Basic header.
    pub posts_secret: bool,
    token_endpoint: Url,
    pub resource: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Grant {
    pub access_token: String,
    pub(super) refresh_token: Option<String>,
    /// In seconds since 1970.
    issued: f64,
    lifetime: Option<f64>,
}

fn now() -> f64 {
    jiff::Timestamp::now().as_duration().as_secs_f64()
}

impl Grant {
    /// How long until this share of its life is over, if the issuer said how long it lives.
    pub fn until(&self, share: f64) -> Option<Duration> {
        let seconds = (self.issued + self.lifetime? * share - now()).max(0.0);
        Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
    }

    pub(super) fn hide(&self, target: &Target) {
        self.refresh_token.iter().chain([&self.access_token]).for_each(|token| target.scrubber.secret(token));
    }
}

pub(crate) async fn by_client_credentials(
    target: &Target,
    url: &Url,
    given: &ClientCredentials,
) -> Result<Grant, Stopped> {
    let site = Site { config: target, url };
    let found = site.discover(&|_, _| {}).await?;
    site.may_send_secret_to(&found).map_err(Step::Token.stopped())?;
    let client = Client::new(given.client_id.clone(), Some(given.client_secret.clone()), &found).oauth();
    let scopes = given.scopes.clone().unwrap_or(found.scopes).into_iter().map(Scope::new);
    let request = client.exchange_client_credentials().add_scopes(scopes);
    let request = request.add_extra_param("resource", given.resource.clone().unwrap_or(found.resource));
    let wire = Wire::new(target);
    wire.grant(request.request_async(&wire).await).map_err(Step::Token.stopped())
}

impl Client {
    pub fn new(id: String, secret: Option<String>, found: &Discovered) -> Self {
        let methods = listed(&found.metadata["token_endpoint_auth_methods_supported"]);
        let posts_secret = methods.contains(&"client_secret_post") && !methods.contains(&"client_secret_basic");
        Self {
            id,
            secret,
            posts_secret,
            token_endpoint: found.token_endpoint.clone(),
            resource: found.resource.clone(),
        }
    }

    pub fn oauth(&self) -> WithTokenEndpoint {
        let client = BasicClient::new(ClientId::new(self.id.clone()))
            .set_token_uri(TokenUrl::from_url(self.token_endpoint.clone()))
            .set_auth_type(if self.posts_secret { AuthType::RequestBody } else { AuthType::BasicAuth });
        match &self.secret {
            Some(secret) => client.set_client_secret(ClientSecret::new(secret.clone())),
            None => client,
        }
    }

    pub async fn redeem(
        &self,
        target: &Target,
        code: String,
        verifier: PkceCodeVerifier,
        redirect: Url,
    ) -> Result<Grant, Problem> {
        let (client, wire) = (self.oauth().set_redirect_uri(RedirectUrl::from_url(redirect)), Wire::new(target));
        let request = client.exchange_code(AuthorizationCode::new(code)).set_pkce_verifier(verifier);
        wire.grant(request.add_extra_param("resource", self.resource.clone()).request_async(&wire).await)
    }

    pub async fn refresh(&self, target: &Target, token: &str) -> Result<Grant, Problem> {
        let (client, wire, old) = (self.oauth(), Wire::new(target), RefreshToken::new(token.to_owned()));
        let request = client.exchange_refresh_token(&old).add_extra_param("resource", self.resource.clone());
        let mut grant = wire.grant(request.request_async(&wire).await)?;
        // An issuer that does not rotate refresh tokens sends none.
        grant.refresh_token.get_or_insert_with(|| token.to_owned());
        Ok(grant)
    }
}

struct Wire {
    target: Target,
    asked: f64,
}

impl<'c> AsyncHttpClient<'c> for Wire {
    type Error = Problem;
    type Future = BoxFuture<'c, Result<HttpResponse, Problem>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        let logins = request.headers().get("authorization").and_then(|value| value.to_str().ok()?.split_once(' '));
        logins.into_iter().for_each(|(_, login)| self.target.scrubber.secret(login));
        Box::pin(async move {
            let response = fetch(&self.target, request).await?;
            if response.status() == 200 { Ok(response) } else { wrong(refusal("the token endpoint", &response)) }
        })
    }
}

pub(super) fn refusal(endpoint: &str, response: &HttpResponse) -> String {
    let body: Value = serde_json::from_slice(response.body()).unwrap_or_default();
    let error = describe_error(|member| body[member].as_str()).map(|error| format!(" ({error})"));
    format!("{endpoint} answered HTTP {}{}", response.status().as_u16(), error.unwrap_or_default())
}

impl Wire {
    fn new(target: &Target) -> Self {
        Self { target: target.clone(), asked: now() }
    }

    /// An answer that cannot be read is not quoted, since it may hold a token.
    fn grant(&self, answer: Answer) -> Result<Grant, Problem> {
        let answer = match answer {
            Ok(answer) if *answer.token_type() == BasicTokenType::Bearer => answer,
            Ok(_) => return wrong("the token_type is not Bearer"),
            Err(RequestTokenError::Request(problem)) => return Err(problem),
            Err(RequestTokenError::Parse(error, _)) if error.path().iter().next().is_some() => {
                return wrong(format!("the token endpoint's `{}` has the wrong type", error.path()));
            }
            Err(_) => return wrong("the token endpoint's answer is not JSON with an access_token and a token_type"),
        };
        let grant = Grant {
            access_token: answer.access_token().secret().clone(),
            refresh_token: answer.refresh_token().map(|token| token.secret().clone()),
            issued: self.asked,
            lifetime: answer.expires_in().map(|lifetime| lifetime.as_secs_f64()),
        };
        grant.hide(&self.target);
        Ok(grant)
    }
}
