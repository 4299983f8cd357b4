//! Whether a schema is itself valid.

use std::sync::OnceLock;

use jsonschema::{Draft, Validator};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::{explain, subschemas};
use crate::text::clip;

/// Newest first, each with its name and meta-schema.
const DRAFTS: [(Draft, &str, &str); 5] = [
    (Draft::Draft202012, "2020-12", "https://json-schema.org/draft/2020-12/schema"),
    (Draft::Draft201909, "2019-09", "https://json-schema.org/draft/2019-09/schema"),
    (Draft::Draft7, "draft-07", "http://json-schema.org/draft-07/schema"),
    (Draft::Draft6, "draft-06", "http://json-schema.org/draft-06/schema"),
    (Draft::Draft4, "draft-04", "http://json-schema.org/draft-04/schema"),
];

/// A draft of JSON Schema that mcpgrill knows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, derive_more::Display)]
#[display("{}", DRAFTS[self.position()].1)]
pub struct Dialect(pub(super) Draft);

impl Dialect {
    pub const DEFAULT: Self = Self(Draft::Draft202012);

    /// The one that `$schema` names, or else the default. `None` if it names an unknown one.
    pub fn of(schema: &Value) -> Option<Self> {
        let named = Self::DEFAULT.0.detect(schema);
        DRAFTS.iter().any(|(draft, ..)| *draft == named).then_some(Self(named))
    }

    /// The newest in which `schema` is valid.
    pub fn fitting(schema: &Value) -> Option<Self> {
        DRAFTS.iter().map(|(draft, ..)| Self(*draft)).find(|dialect| dialect.meta_schema().is_valid(schema))
    }

    /// Where and why `schema` is not valid in this dialect.
    pub fn objection(self, schema: &Value) -> Option<String> {
        self.meta_schema().validate(schema).err().map(|error| explain(&error))
    }

    /// It leaves formats alone, since a `pattern` is only advised to be in the syntax of ECMA-262.
    fn meta_schema(self) -> &'static Validator {
        static COMPILED: [OnceLock<Validator>; DRAFTS.len()] = [const { OnceLock::new() }; DRAFTS.len()];
        COMPILED[self.position()].get_or_init(|| {
            let reference = json!({"$schema": DRAFTS[self.position()].2, "$ref": DRAFTS[self.position()].2});
            let options = jsonschema::options().offline().should_validate_formats(false);
            options.build(&reference).expect("the meta-schemas are built in")
        })
    }

    fn position(self) -> usize {
        DRAFTS.iter().position(|(draft, ..)| *draft == self.0).unwrap_or_default()
    }
}

/// A `$ref` that points into `root`, at nothing. No meta-schema sees that, yet no client can use the schema.
pub fn dangling_reference(root: &Value) -> Option<String> {
    let points_nowhere = |reference: &&str| {
        let pointer = reference.strip_prefix('#').filter(|pointer| pointer.starts_with('/'));
        pointer.is_some_and(|pointer| root.pointer(&percent_decode_str(pointer).decode_utf8_lossy()).is_none())
    };
    let dangling = subschemas(root).filter_map(|found| found.schema["$ref"].as_str()).find(points_nowhere)?;
    // Below an `$id`, pointers start from there.
    let has_inner_roots = subschemas(root).skip(1).any(|found| found.schema.get("$id").is_some());
    (!has_inner_roots).then(|| clip(dangling, 200))
}
