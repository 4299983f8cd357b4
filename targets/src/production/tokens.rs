//! Verifying access tokens.

use std::time::Duration;

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::JwkSet;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde::Deserialize;
use tokio::sync::OnceCell;

use super::fetch;

const KEYS_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub struct Issuer {
    pub url: String,
    jwks_url: String,
    keys: OnceCell<JwkSet>,
}

#[derive(Debug, Deserialize)]
pub struct Claims {
    pub sub: String,
    pub tenant_id: String,
    #[serde(default)]
    pub scope: String,
    aud: String,
}

impl Issuer {
    pub fn new(url: String, jwks_url: String) -> Self {
        Self { url, jwks_url, keys: OnceCell::new() }
    }

    /// The claims of a token that this issuer made for `resource`, or what is wrong with it.
    pub async fn verify(&self, token: &str, resource: &str) -> Result<Claims, &'static str> {
        let key_id = jsonwebtoken::decode_header(token).map_err(|_| "malformed")?.kid.ok_or("no key id")?;
        let key = self.keys().await?.find(&key_id).and_then(|key| DecodingKey::from_jwk(key).ok());
        let decoded = jsonwebtoken::decode::<Claims>(token, &key.ok_or("unknown key")?, &self.validation());
        let decoded = decoded.map_err(|error| match error.kind() {
            ErrorKind::ExpiredSignature => "expired",
            _ => "not valid here",
        })?;
        if is_same_resource(&decoded.claims.aud, resource) { Ok(decoded.claims) } else { Err("another audience") }
    }

    async fn keys(&self) -> Result<&JwkSet, &'static str> {
        let fetch = async || {
            let document = fetch::json(&self.jwks_url, KEYS_TIMEOUT).await.ok();
            document.and_then(|keys| serde_json::from_value(keys).ok()).ok_or("the issuer's keys are out of reach")
        };
        self.keys.get_or_try_init(fetch).await
    }

    fn validation(&self) -> Validation {
        let mut validation = Validation::new(Algorithm::ES256);
        validation.set_issuer(&[&self.url]);
        validation.set_required_spec_claims(&["exp", "iss"]);
        // The library would compare the audience's scheme and host case by case.
        (validation.leeway, validation.validate_nbf, validation.validate_aud) = (0, true, false);
        validation
    }
}

fn is_same_resource(audience: &str, resource: &str) -> bool {
    audience.parse::<http::Uri>().is_ok_and(|audience| audience == *resource)
}
