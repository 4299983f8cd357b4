//! The `WWW-Authenticate` header of a refusal.

use http::HeaderMap;
use http::header::WWW_AUTHENTICATE;

use crate::session::Reply;

/// The parameters of a `Bearer` challenge.
#[derive(Debug, Clone)]
pub struct Challenge(Vec<(String, String)>);

impl Challenge {
    pub fn of(reply: &Reply) -> Option<Self> {
        Self::among(&reply.exchange.head()?.headers)
    }

    pub(super) fn among(headers: &HeaderMap) -> Option<Self> {
        let values = headers.get_all(WWW_AUTHENTICATE).iter();
        let parsed = values.filter_map(|value| value.to_str().ok()).flat_map(http_auth::ChallengeParser::new);
        let bearer = parsed.flatten().find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"))?;
        Some(Self(
            bearer.params.iter().map(|(name, value)| (name.to_ascii_lowercase(), value.to_unescaped())).collect(),
        ))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    pub fn scopes(&self) -> impl Iterator<Item = &str> {
        self.get("scope").unwrap_or_default().split_whitespace()
    }
}
