//! The tokens and headers that requests carry.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::{AUTHORIZATION, USER_AGENT};
use http::{HeaderMap, HeaderValue};

use super::Server;
use crate::CannotTest;
use crate::config::auth::TokenKind;
use crate::fixtures::Token;
use crate::network::AGENT;
use crate::session::{Credential, Session};

impl Server {
    /// A token of this kind, if the target gives one or the test issuer can mint it. There are none on stdio.
    pub async fn token(&self, kind: TokenKind) -> Result<Option<Token>, CannotTest> {
        let Some(endpoint) = self.endpoint() else { return Ok(None) };
        self.fixtures().tokens.of_kind(kind, endpoint.url()).await
    }

    /// The token of a load run's user: one of `auth.pool`, or else a minted user's, or else the valid one.
    pub async fn pooled_token(&self, number: usize) -> Result<Option<Token>, CannotTest> {
        let Some(endpoint) = self.endpoint() else { return Ok(None) };
        self.fixtures().tokens.pooled(number, endpoint.url()).await
    }

    /// Gives a session with the usual credential the current valid token, so that a long run outlives the first.
    pub async fn renew_token(&self, session: &Session) -> Result<(), CannotTest> {
        if let Some(token) = self.token(TokenKind::Valid).await?.filter(|token| token.renew_at.is_some()) {
            session.set_header("authorization", HeaderValue::try_from(format!("Bearer {}", token.value)).ok());
        }
        Ok(())
    }

    /// The headers that every request with this credential carries.
    pub async fn headers(&self, credential: &Credential) -> Result<HeaderMap, CannotTest> {
        let mut headers = HeaderMap::from_iter([(USER_AGENT, AGENT)]);
        let Some(url) = self.endpoint().map(|endpoint| endpoint.url()) else { return Ok(headers) };
        let token = match credential {
            Credential::None => return Ok(headers),
            Credential::Bearer(token) => Some(token.clone()),
            Credential::Usual => self.token(TokenKind::Valid).await?.map(|token| token.value),
        };
        headers.extend(self.target().header_map().map_err(|error| CannotTest(error.0))?);
        let login = (!url.username().is_empty()).then(|| {
            let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            ("Basic", BASE64_STANDARD.encode(percent_encoding::percent_decode_str(&pair).collect::<Vec<_>>()))
        });
        if let Some((scheme, secret)) = token.map(|token| ("Bearer", token)).or(login) {
            self.target().scrubber.secret(&secret);
            let value = HeaderValue::try_from(format!("{scheme} {secret}"));
            headers.insert(AUTHORIZATION, value.map_err(|_| CannotTest("a token has a line break in it".to_owned()))?);
        }
        Ok(headers)
    }
}
