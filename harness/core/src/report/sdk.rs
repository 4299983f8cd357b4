//! The SDK that a server is built on, and whose fault a failure is.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sdk {
    /// `typescript`, `python`, `fastmcp`, `go` or `rust`.
    pub name: String,
    /// The recorded releases that behave as the server does, such as `1.25.3 to 1.32.3`.
    pub versions: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Owner {
    /// The code and settings of the server's author.
    Server,
    /// The least server on the same SDK fails in the same way.
    Sdk,
}

impl Sdk {
    /// What its users call it.
    pub fn title(&self) -> &str {
        match self.name.as_str() {
            "typescript" => "TypeScript SDK",
            "python" => "Python SDK",
            "fastmcp" => "FastMCP",
            "go" => "Go SDK",
            "rust" => "rmcp",
            other => other,
        }
    }
}

impl fmt::Display for Sdk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, like {}", self.title(), self.versions)
    }
}
