//! The revisions of the specification, and the transports that carry them.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr};

/// A revision of the specification. Later revisions compare greater.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Display,
    IntoStaticStr,
    schemars::JsonSchema,
)]
#[serde(try_from = "String", into = "&'static str")]
#[schemars(with = "String", extend("enum" = Revision::ALL))]
pub enum Revision {
    #[strum(serialize = "2024-11-05")]
    V2024_11_05,
    #[strum(serialize = "2025-03-26")]
    V2025_03_26,
    #[strum(serialize = "2025-06-18")]
    V2025_06_18,
    #[strum(serialize = "2025-11-25")]
    V2025_11_25,
    #[strum(serialize = "2026-07-28")]
    V2026_07_28,
}

impl Revision {
    /// Oldest first.
    pub const ALL: [Self; 5] =
        [Self::V2024_11_05, Self::V2025_03_26, Self::V2025_06_18, Self::V2025_11_25, Self::V2026_07_28];
    pub const NEWEST_HANDSHAKE: Self = Self::V2025_11_25;

    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// Whether each request carries its own version and capabilities, with no handshake.
    pub fn is_stateless(self) -> bool {
        self > Self::NEWEST_HANDSHAKE
    }

    /// A cheap request that any live server answers.
    pub fn noop_method(self) -> &'static str {
        if self.is_stateless() { "server/discover" } else { "ping" }
    }

    /// Whether Streamable HTTP names the revision in a header of each request.
    pub fn has_version_header(self) -> bool {
        self >= Self::V2025_06_18
    }
}

impl FromStr for Revision {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::ALL.into_iter().find(|revision| revision.as_str() == text).ok_or_else(|| {
            format!("unknown revision `{text}`; the revisions are {}", Self::ALL.map(Self::as_str).join(", "))
        })
    }
}

impl TryFrom<String> for Revision {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Display,
    IntoStaticStr,
    schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Transport {
    Stdio,
    /// Streamable HTTP.
    Http,
    /// The HTTP+SSE transport of 2024-11-05.
    Sse,
}

impl Transport {
    pub const ALL: &[Self] = &[Self::Stdio, Self::Http, Self::Sse];

    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// The revision whose text governs this wire once `agreed` is spoken over it.
    pub fn governed_by(self, agreed: Revision) -> Revision {
        match self {
            Self::Stdio => agreed,
            Self::Http => agreed.max(Revision::V2025_03_26),
            Self::Sse => Revision::V2024_11_05,
        }
    }
}
