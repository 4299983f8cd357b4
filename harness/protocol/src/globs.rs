//! Patterns for the names of tools and checks.

pub use globset::Error as GlobError;
use globset::{Glob, GlobMatcher};
use serde::Deserialize;

/// Patterns in which `*` also matches `/`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Globs(Vec<GlobMatcher>);

impl Globs {
    pub fn add(&mut self, patterns: &[String]) -> Result<(), GlobError> {
        for pattern in patterns {
            self.0.push(Glob::new(pattern)?.compile_matcher());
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
    type Error = GlobError;

    fn try_from(patterns: Vec<String>) -> Result<Self, GlobError> {
        let mut globs = Self::default();
        globs.add(&patterns).map(|()| globs)
    }
}
