//! Conditions on one tool, as earlier rules have left it.

use mcpgrill_protocol::tokens;
use serde_json::Value;

use super::Condition::{self, *};
use super::over;
use crate::observed::{Observed, length};
use crate::offered::Offered;
use crate::references::{self, has_references};
use crate::walk::{self, BRANCHES, DEFINITIONS, defers, implied_type, is_known_type, type_names};

pub fn find(condition: &Condition, server: &Observed, tool: &Offered, skipped: &[String]) -> Option<String> {
    let (name, schema) = (&*tool.name, &*tool.schema);
    match condition {
        NameMatches(forbidden) => forbidden.0.find(name).map(|found| match found.as_str() {
            "" => format!("the name is \"{name}\""),
            part => format!("the name has \"{part}\""),
        }),
        NameLongerThan(most) => over(length(name), *most, |it| format!("{name} has {it} characters")),
        NameWithServerLongerThan(most) => over(length(&server.name) + length(name), *most, |it| {
            format!("with the server's name, {}, it has {it} characters", server.name)
        }),
        DescriptionLongerThan(most) => {
            over(length(&tool.description), *most, |it| format!("a description of {it} characters"))
        }
        ToolTokensOver(most) => over(tokens::of_tool(tool.listed), *most, |it| format!("about {it} tokens")),
        DefinitionBreaks(shape) => shape.0.violation(tool.listed),
        NoReadOnlyHint => tool.listed["annotations"]["readOnlyHint"].is_null().then(|| "no readOnlyHint".to_owned()),
        HiddenFromModel => {
            let audiences = tool.listed["_meta"]["ui"]["visibility"].as_array()?;
            audiences.iter().all(|it| it != "model").then(|| "_meta.ui.visibility leaves out the model".to_owned())
        }
        RootNotObject => (schema["type"] != "object").then(|| format!("at the root: type is {}", schema["type"])),
        NoProperties => (!schema["properties"].is_object()).then(|| "at the root: no properties".to_owned()),
        SchemaBreaks(shape) => shape.0.violation(schema),
        InvalidIn(meta) => meta.dialect.objection(schema),
        InvalidByDefaultIn(meta) => {
            let is_this = |named: &Value| named.as_str().is_some_and(|uri| uri.trim_end_matches('#') == meta.uri);
            schema.get("$schema").is_none_or(is_this).then(|| meta.dialect.objection(schema))?
        }
        SchemaLargerThan(most) => over(schema.to_string().len(), *most, |it| format!("an input schema of {it} bytes")),
        RootKeyword(keywords) => {
            keywords.iter().find(|keyword| schema.get(keyword).is_some()).map(|it| format!("at the root: {it}"))
        }
        RootDescription => {
            let said = schema["description"].as_str()?;
            (!tool.description.contains(said)).then(|| "at the root: description".to_owned())
        }
        BrokenReference => references::broken(schema),
        RecursiveReference => {
            let reference = has_references(schema).then(|| references::inline(schema).recursive)??;
            Some(format!("$ref {reference} leads back to itself"))
        }
        ArgumentNameMatches(_) | BooleanArgument | ReferenceArgument | RequiredNull => {
            tool.arguments().find_map(|(name, argument)| {
                Some(format!("at /properties/{name}: {}", in_argument(condition, name, argument, schema)?))
            })
        }
        _ => walk::find(schema, skipped, &|holder, subschema| in_subschema(condition, holder, subschema)),
    }
}

fn in_argument(condition: &Condition, name: &str, argument: &Value, root: &Value) -> Option<String> {
    match condition {
        ArgumentNameMatches(forbidden) => forbidden.0.is_match(name).then(|| "the argument's name".to_owned()),
        BooleanArgument => argument.is_boolean().then(|| format!("{argument} in place of a schema")),
        ReferenceArgument => {
            let target = references::resolve(root, argument.get("$ref")?)?;
            (argument.get("type").is_none() && target["type"] == "object").then(|| "only a $ref to an object".into())
        }
        RequiredNull => {
            let branches = argument["anyOf"].as_array().into_iter().flatten();
            let may_be_null = branches.chain([argument]).flat_map(type_names).any(|it| it == "null");
            let is_due = may_be_null && root["required"].as_array()?.iter().any(|it| it == name);
            is_due.then(|| "required, and may be null".to_owned())
        }
        _ => None,
    }
}

fn in_subschema(condition: &Condition, holder: &str, schema: &Value) -> Option<String> {
    let Value::Object(keywords) = schema else {
        let describes_a_value =
            matches!(holder, "properties" | "items") || BRANCHES.contains(&holder) || DEFINITIONS.contains(&holder);
        let is_due = matches!(condition, BooleanSchema) && schema.is_boolean() && describes_a_value;
        return is_due.then(|| format!("{schema} in place of a schema"));
    };
    let is_untyped = || !keywords.contains_key("type") && !defers(schema);
    let lacks_items = |is_array: bool| (is_array && schema["items"].is_null()).then(|| "an array without items".into());
    match condition {
        KeywordOutside(known) => {
            let others = Vec::from_iter(keywords.keys().filter(|it| !known.contains(it)).map(String::as_str));
            (!others.is_empty()).then(|| others.join(", "))
        }
        ArrayWithoutItems => lacks_items(type_names(schema).any(|name| name == "array")),
        PlainArrayWithoutItems => lacks_items(schema["type"] == "array"),
        UnknownType => type_names(schema).find(|name| !is_known_type(name)).map(|name| format!("type \"{name}\"")),
        UntypedDescription => (is_untyped() && schema["description"].is_string() && implied_type(schema).is_none())
            .then(|| "a description, but no type".to_owned()),
        UntypedValues if is_untyped() => {
            let mut values = schema["enum"].as_array().into_iter().flatten().chain(schema.get("const"));
            values.any(|value| !value.is_string() && !value.is_null()).then(|| "set values, but no type".to_owned())
        }
        _ => None,
    }
}
