//! The `[auth]` table: the credentials to test with.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value};
use smart_default::SmartDefault;

use super::Config;

pub(crate) const ISSUER: &str = "{issuer}";
pub(crate) const JWKS: &str = "{jwks}";

#[derive(Debug, Clone, Default, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Auth {
    /// Tokens from the user's own issuer. Each takes the place of the one that the test issuer would mint.
    pub tokens: BTreeMap<TokenKind, TokenSource>,
    /// Valid tokens for the clients of a load run to share out.
    pub pool: Vec<TokenSource>,
    pub issuer: Option<IssuerSettings>,
    /// The server's resource identifier, which is its tokens' audience, where that is not its URL.
    pub resource: Option<String>,
    /// A client that the server's authorization endpoint knows.
    pub client_id: Option<String>,
    /// That client's secret, for `login`.
    pub client_secret: Option<String>,
    pub redirect_uri: Option<String>,
    /// What `login` asks for, where that is not what the server names.
    pub scopes: Option<Vec<String>>,
    /// The issuer that the user's clients belong to. Their secrets go to no other.
    pub authorization_server: Option<String>,
    /// Lets requests go to authorization endpoints that mcpgrill did not launch.
    pub contact_endpoints: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, schemars::JsonSchema)]
#[serde(field_identifier, rename_all = "snake_case")]
pub enum TokenKind {
    Valid,
    OtherUser,
    OtherTenant,
    Throwaway,
    WrongAudience,
    NoAudience,
    UppercaseAudience,
    Expired,
    NotYetValid,
    ForeignIssuer,
    BadSignature,
    Unsigned,
    NarrowScope,
    SteppedUp,
    BroadScope,
}

impl TokenKind {
    /// Its key in `auth.tokens`, and what it is.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Valid => ("valid", "a valid token"),
            Self::OtherUser => ("other_user", "a second user's token"),
            Self::OtherTenant => ("other_tenant", "a second tenant's token"),
            Self::Throwaway => ("throwaway", "a valid token that may end up in access logs"),
            Self::WrongAudience => ("wrong_audience", "a token for another audience"),
            Self::NoAudience => ("no_audience", "a token with no audience"),
            Self::UppercaseAudience => {
                ("uppercase_audience", "a token whose audience has an upper-case scheme and host")
            }
            Self::Expired => ("expired", "an expired token"),
            Self::NotYetValid => ("not_yet_valid", "a token that is not yet valid"),
            Self::ForeignIssuer => ("foreign_issuer", "a token from another issuer"),
            Self::BadSignature => ("bad_signature", "a token with a bad signature"),
            Self::Unsigned => ("unsigned", "an unsigned token"),
            Self::NarrowScope => ("narrow_scope", "a token that lacks a scope"),
            Self::SteppedUp => ("stepped_up", "a token with the scopes that the challenge names"),
            Self::BroadScope => ("broad_scope", "a token whose one broad scope implies the others"),
        }
    }

    pub fn meaning(self) -> &'static str {
        self.words().1
    }

    /// What to add to the target file.
    pub fn hint(self) -> String {
        let (key, meaning) = self.words();
        let minted = match self {
            Self::NarrowScope | Self::SteppedUp => "set auth.issuer.scopes",
            Self::BroadScope => "set auth.issuer.broad_scopes",
            _ => "have the server trust {issuer}",
        };
        format!("give {meaning} as auth.tokens.{key}, or {minted}")
    }
}

#[derive(Debug, Clone, Deserialize, schemars::JsonSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "a token is a string, { command = [\"…\"] } to print one, or { client_id = \"…\", client_secret = \"…\" }"
)]
pub enum TokenSource {
    Fixed(String),
    Printed { command: Vec<String> },
    Client(ClientCredentials),
}

/// A client that gets its tokens from the server's issuer, with no user.
#[derive(Debug, Clone, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ClientCredentials {
    pub client_id: String,
    pub client_secret: String,
    /// These two default to what the server names.
    pub scopes: Option<Vec<String>>,
    pub resource: Option<String>,
}

/// How the test issuer mints tokens.
#[derive(Debug, Clone, Deserialize, SmartDefault, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct IssuerSettings {
    /// 0 picks a free one.
    pub port: u16,
    /// Keeps the signing key between runs. It is made if it is missing.
    pub key_file: Option<PathBuf>,
    #[default(Algorithm::Rs256)]
    pub algorithm: Algorithm,
    /// The subjects of the valid, the other user's and the other tenant's token.
    #[default(["user-a", "user-b", "user-c"].map(str::to_owned))]
    pub users: [String; 3],
    #[default("tenant_id")]
    pub tenant_claim: String,
    /// Further claims for every token.
    pub claims: Map<String, Value>,
    pub scopes: Vec<String>,
    pub narrow_scopes: Vec<String>,
    pub broad_scopes: Vec<String>,
    #[serde(deserialize_with = "super::duration")]
    #[default(Duration::from_secs(3600))]
    pub lifetime: Duration,
    /// How long the server honours a token after its expiry. Stating it lets one expire in the middle of a session.
    #[serde(deserialize_with = "super::optional_duration")]
    pub leeway: Option<Duration>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Algorithm {
    Rs256,
    Es256,
}

impl Auth {
    pub(super) fn secrets(&self) -> impl Iterator<Item = &str> {
        let given = self.tokens.values().chain(&self.pool).filter_map(|source| match source {
            TokenSource::Fixed(token) => Some(token.as_str()),
            TokenSource::Printed { .. } => None,
            TokenSource::Client(client) => Some(client.client_secret.as_str()),
        });
        given.chain(self.client_secret.as_deref())
    }
}

impl Config {
    /// Whether the test issuer runs beside the server.
    pub fn uses_issuer(&self) -> bool {
        self.auth.issuer.is_some() || self.passes(ISSUER) || self.passes(JWKS)
    }

    /// Whether the command or environment hands `placeholder` to the server.
    pub fn passes(&self, placeholder: &str) -> bool {
        self.command.iter().chain(self.env.values()).any(|word| word.contains(placeholder))
    }

    /// The token in an `Authorization: Bearer` among the target's headers.
    pub(crate) fn header_token(&self) -> Option<&str> {
        let (_, value) = self.headers.iter().find(|(name, _)| name.eq_ignore_ascii_case("authorization"))?;
        value.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim())
    }

    /// A path from the target file, which is relative to where the command runs.
    pub fn locate(&self, path: impl AsRef<std::path::Path>) -> PathBuf {
        self.cwd.clone().unwrap_or_default().join(super::home::expand_home(path))
    }
}
