//! The patterns that a profile is written with: regular expressions, JSON Schemas and dialects.

use mcpgrill_protocol::schema::{self, Dialect, Schema};
use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(pub Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Regex::new(&text).map(Self)
    }
}

/// A JSON Schema, written as a TOML table.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Value")]
pub struct Shape(pub Box<Schema>);

impl TryFrom<Value> for Shape {
    type Error = String;

    fn try_from(shape: Value) -> Result<Self, String> {
        schema::compile(&shape).map(Box::new).map(Self).map_err(|why| format!("not a JSON Schema: {why}"))
    }
}

/// A dialect of JSON Schema, named by its meta-schema's URI.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct MetaSchema {
    pub uri: String,
    pub dialect: Dialect,
}

impl TryFrom<String> for MetaSchema {
    type Error = &'static str;

    fn try_from(uri: String) -> Result<Self, Self::Error> {
        let dialect = Dialect::of(&json!({"$schema": uri}));
        let dialect = dialect.ok_or("expected a URI such as https://json-schema.org/draft/2020-12/schema")?;
        Ok(Self { uri: uri.trim_end_matches('#').to_owned(), dialect })
    }
}
