//! Finding the subschemas of a schema, and never mistaking data or a property's name for one.

use serde_json::Value;

/// What a keyword applies its subschemas to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    /// The value itself.
    Same,
    /// Members or items, each of which meets only one of the subschemas with this reach.
    OwnPart,
    /// Members or items that other subschemas may judge too.
    SharedPart,
    /// Nothing, unless a reference leads there.
    Nothing,
}

/// The reach of a keyword of any draft, and whether it holds its subschemas by name.
fn applicator(keyword: &str) -> Option<(Reach, bool)> {
    Some(match keyword {
        "allOf" | "anyOf" | "oneOf" | "not" | "if" | "then" | "else" => (Reach::Same, false),
        "dependentSchemas" | "dependencies" => (Reach::Same, true),
        "properties" => (Reach::OwnPart, true),
        "additionalProperties" | "prefixItems" | "items" | "additionalItems" => (Reach::OwnPart, false),
        "patternProperties" => (Reach::SharedPart, true),
        "contains" | "propertyNames" | "unevaluatedItems" | "unevaluatedProperties" => (Reach::SharedPart, false),
        "$defs" | "definitions" => (Reach::Nothing, true),
        _ => return None,
    })
}

/// Whether `keyword` holds its subschemas by name. `None` if it holds none.
pub fn holds_by_name(keyword: &str) -> Option<bool> {
    applicator(keyword).map(|(_, is_by_name)| is_by_name)
}

/// A subschema that is written directly within another.
pub(super) struct Child<'a> {
    pub schema: &'a Value,
    pub reach: Reach,
    keyword: &'a str,
    /// Its name or index, where the keyword holds several.
    key: Option<String>,
}

/// Boolean subschemas are left out.
pub(super) fn children(schema: &Value) -> Vec<Child<'_>> {
    let mut found = Vec::new();
    for (keyword, held) in schema.as_object().into_iter().flatten() {
        let Some((reach, is_by_name)) = applicator(keyword) else { continue };
        let child = |key, schema| Child { schema, reach, keyword, key };
        match held {
            Value::Object(named) if is_by_name => {
                found.extend(named.iter().map(|(name, schema)| child(Some(name.clone()), schema)));
            }
            Value::Array(listed) => {
                found.extend(listed.iter().enumerate().map(|(index, schema)| child(Some(index.to_string()), schema)));
            }
            _ => found.push(child(None, held)),
        }
    }
    found.retain(|child| child.schema.is_object());
    found
}

#[derive(Debug)]
pub struct Subschema<'a> {
    pub schema: &'a Value,
    /// The way from the root, such as `/properties/id`.
    pub path: String,
    /// That way has no keyword but `properties`.
    pub through_properties: bool,
}

/// `root` and every subschema that is written in it. References are not followed.
pub fn subschemas(root: &Value) -> impl Iterator<Item = Subschema<'_>> {
    let mut waiting = vec![Subschema { schema: root, path: String::new(), through_properties: true }];
    std::iter::from_fn(move || {
        let parent = waiting.pop()?;
        waiting.extend(children(parent.schema).into_iter().rev().map(|child| {
            let key = child.key.map(|key| format!("/{key}")).unwrap_or_default();
            Subschema {
                schema: child.schema,
                path: crate::text::clip(&format!("{}/{}{key}", parent.path, child.keyword), 200),
                through_properties: parent.through_properties && child.keyword == "properties",
            }
        }));
        Some(parent)
    })
}
