//! Which tools the user allows and denies.

use globset::{Glob, GlobMatcher};
use serde::Deserialize;

use crate::BadInput;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ToolRules {
    pub allow: Globs,
    /// Beats `allow`, annotations, probes and workloads.
    pub deny: Globs,
}

/// Patterns in which `*` also matches `/`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Globs(Vec<GlobMatcher>);

impl Globs {
    pub fn add(&mut self, patterns: &[String]) -> Result<(), BadInput> {
        for pattern in patterns {
            self.0.push(Glob::new(pattern).map_err(|error| BadInput(error.to_string()))?.compile_matcher());
        }
        Ok(())
    }

    pub fn matches(&self, name: &str) -> bool {
        self.0.iter().any(|glob| glob.is_match(name))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl TryFrom<Vec<String>> for Globs {
    type Error = BadInput;

    fn try_from(patterns: Vec<String>) -> Result<Self, BadInput> {
        let mut globs = Self::default();
        globs.add(&patterns).map(|()| globs)
    }
}
