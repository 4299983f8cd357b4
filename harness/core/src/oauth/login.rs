//! The authorization code flow, step by step.

use std::time::Duration;

use oauth2::{AuthUrl, CsrfToken, PkceCodeChallenge, RedirectUrl, Scope};
use url::Url;

use super::discovery::{Discovered, Site, listed};
use super::grants::Grant;
use super::registration::{Registered, register};
use super::store::{Login, Slot};
use super::{Challenge, Problem, Step, Stopped, describe_error, untested, wrong};
use crate::target::Target;

const OFFLINE: &str = "offline_access";

#[derive(Debug)]
pub enum Event {
    Passed(Step, String),
    /// The user must open this page.
    Visit(Url),
}

/// Signs in to the server at `url`, and stores the tokens. The user has `wait` to finish in the browser.
pub async fn log_in(target: &Target, url: &Url, wait: Duration, tell: &(dyn Fn(Event) + Sync)) -> Result<(), Stopped> {
    let (site, passed) = (Site { config: target, url }, |step, words: String| tell(Event::Passed(step, words)));
    let slot = Slot::of(url).map_err(Step::Storage.stopped())?;
    let found = site.discover(&passed).await?;
    let endpoint = authorization_endpoint(site, &found).map_err(Step::Authorization.stopped())?;
    let Registered { client, mut callback, way } =
        register(site, &found).await.map_err(Step::Registration.stopped())?;
    client.secret.iter().for_each(|secret| target.scrubber.secret(secret));
    passed(Step::Registration, way.to_owned());

    let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
    let asking = client.oauth().set_auth_uri(AuthUrl::from_url(endpoint));
    let asking = asking.set_redirect_uri(RedirectUrl::from_url(callback.url.clone()));
    let scopes = scopes(target, &found);
    let request = asking.authorize_url(CsrfToken::new_random).set_pkce_challenge(challenge);
    let request =
        request.add_scopes(scopes.iter().cloned().map(Scope::new)).add_extra_param("resource", &found.resource);
    // OpenID Connect ignores offline_access without it.
    let is_offline = scopes.iter().any(|scope| scope == OFFLINE);
    let (page, state) = if is_offline { request.add_extra_param("prompt", "consent") } else { request }.url();
    tell(Event::Visit(page));
    let late = format!("the browser did not come back within {wait:?}; its page may say why");
    let code = tokio::time::timeout(wait, callback.code(state.secret(), &found)).await;
    let code = code.unwrap_or_else(|_| Err(untested(late))).map_err(Step::Authorization.stopped())?;
    [&code, verifier.secret()].into_iter().for_each(|secret| target.scrubber.secret(secret));
    passed(Step::Authorization, format!("with PKCE, for {} {}", found.resource, scopes.join(" ")));

    let grant = client.redeem(target, code, verifier, callback.url.clone()).await.map_err(Step::Token.stopped())?;
    let life = grant.until(1.0).map(|life| format!("it lasts {} s", life.as_secs_f64().ceil()));
    passed(Step::Token, life.unwrap_or_else(|| "the issuer does not say how long it lasts".to_owned()));
    is_accepted(site, &grant).await.map_err(Step::Access.stopped())?;
    passed(Step::Access, "the server takes the token".to_owned());

    let mut login = Login { client, grant };
    let refreshed = refresh(site, target, &mut login).await;
    // Tokens that cannot be refreshed still serve until they expire.
    slot.save(&login).map_err(Step::Storage.stopped())?;
    passed(Step::Refresh, refreshed.map_err(Step::Refresh.stopped())?.to_owned());
    passed(Step::Storage, slot.path.display().to_string());
    Ok(())
}

fn authorization_endpoint(site: Site<'_>, found: &Discovered) -> Result<Url, Problem> {
    if !listed(&found.metadata["code_challenge_methods_supported"]).contains(&"S256") {
        return wrong("the issuer's code_challenge_methods_supported lacks S256, so clients must refuse to go on");
    }
    site.endpoint(&found.metadata, "authorization_endpoint")
}

/// Alone, offline_access would displace the scopes that the issuer grants by default.
fn scopes(target: &Target, found: &Discovered) -> Vec<String> {
    let mut scopes = found.scopes.clone();
    let offers_offline = listed(&found.metadata["scopes_supported"]).contains(&OFFLINE);
    if offers_offline && !scopes.is_empty() && !scopes.iter().any(|scope| scope == OFFLINE) {
        scopes.push(OFFLINE.to_owned());
    }
    target.auth.scopes.clone().unwrap_or(scopes)
}

async fn is_accepted(site: Site<'_>, grant: &Grant) -> Result<(), Problem> {
    let response = site.first_request(Some(&grant.access_token)).await?;
    let status = response.status().as_u16();
    // A stateless server turns `initialize` down with 400, once it has taken the token.
    if matches!(status, 200..=299 | 400) {
        return Ok(());
    }
    let challenge = Challenge::among(response.headers());
    let error = challenge.as_ref().and_then(|challenge| describe_error(|name| challenge.get(name)));
    let error = error.map(|error| format!(" ({error})")).unwrap_or_default();
    wrong(format!(
        "the server answered its own issuer's token with HTTP {status}{error}; compare the audience and scopes that each expects"
    ))
}

async fn refresh(site: Site<'_>, target: &Target, login: &mut Login) -> Result<&'static str, Problem> {
    let Some(token) = login.grant.refresh_token.take() else {
        return Ok("no refresh token was issued, so sign in again when the token expires");
    };
    let grant = login.client.refresh(target, &token).await?;
    is_accepted(site, &grant).await?;
    login.grant = grant;
    Ok("the server takes a refreshed token too")
}
