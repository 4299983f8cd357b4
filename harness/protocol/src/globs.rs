//! Patterns for the names of tools and checks.

pub use globset::Error as GlobError;
use globset::{Glob, GlobMatcher};
use serde::Deserialize;

/// Patterns in which `*` also matches `/`.
#[derive(Debug, Clone, Default, Deserialize, schemars::JsonSchema)]
#[serde(try_from = "Vec<String>")]
#[schemars(with = "Vec<String>")]
pub struct Globs(Vec<GlobMatcher>);

impl Globs {
    /// Patterns that match these names and no other.
    pub fn of_names<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        Self(names.filter_map(|name| Glob::new(&Self::escape(name)).ok()).map(|glob| glob.compile_matcher()).collect())
    }

    /// A pattern that matches `name` alone.
    pub fn escape(name: &str) -> String {
        name.chars().map(|c| if "*?[]{}\\".contains(c) { format!("[{c}]") } else { c.to_string() }).collect()
    }

    pub fn add(&mut self, patterns: &[String]) -> Result<(), GlobError> {
        for pattern in patterns {
            self.0.push(Glob::new(pattern)?.compile_matcher());
        }
        Ok(())
    }

    pub fn matches(&self, name: &str) -> bool {
        self.0.iter().any(|glob| glob.is_match(name))
    }

    /// The patterns that match none of `names`.
    pub fn unmatched<'a>(&self, names: impl Iterator<Item = &'a str> + Clone) -> Vec<&str> {
        let idle = self.0.iter().filter(|glob| !names.clone().any(|name| glob.is_match(name)));
        idle.map(|glob| glob.glob().glob()).collect()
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
