//! The URI templates of RFC 6570, as far as string variables go.

use iri_string::spec::UriSpec;
use iri_string::template::UriTemplateString;
use iri_string::template::simple_context::SimpleContext;
use percent_encoding::{AsciiSet, utf8_percent_encode};
use serde_json::Value;

pub fn is_valid(template: &str) -> bool {
    parse(template).is_some()
}

/// The parser takes only ASCII, so other literal text is first encoded as expansion would encode it.
fn parse(template: &str) -> Option<UriTemplateString> {
    let encode = |piece: &str| {
        let (literal, expression) = piece.split_at(piece.find('{').unwrap_or(piece.len()));
        format!("{}{expression}", utf8_percent_encode(literal, &AsciiSet::EMPTY))
    };
    template.split_inclusive('}').map(encode).collect::<String>().try_into().ok()
}

/// An invalid template has none.
pub fn variables(template: &str) -> Vec<String> {
    parse(template).iter().flat_map(|parsed| parsed.variables()).map(|name| name.as_str().to_owned()).collect()
}

/// A template that is invalid, or has no variable, stays as it is written.
pub fn expand(template: &str, values: &Value) -> String {
    let mut context = SimpleContext::new();
    for (name, value) in values.as_object().into_iter().flatten() {
        context.insert(name, value.as_str().map_or_else(|| value.to_string(), str::to_owned));
    }
    let parsed = parse(template).filter(|parsed| parsed.variables().next().is_some());
    let uri = parsed.and_then(|parsed| Some(parsed.expand::<UriSpec, _>(&context).ok()?.to_string()));
    uri.unwrap_or_else(|| template.to_owned())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn templates_of_every_level_pass() {
        let templates = ["a://b", "file:///{+path}", "a://{x.y}{/p*}{?q,n:3}{#f}", "a://é/%20{%41}"];
        assert!(templates.into_iter().all(super::is_valid));
        let others = ["a://{id", "a://{}", "a://{user-id}", "a://b c/{d}", "a://{{x}}", "a://<id>", "a://{n:0}"];
        assert!(!others.into_iter().any(super::is_valid));
    }

    #[test]
    fn each_operator_joins_and_escapes_in_its_way() {
        let values = json!({"a": "é/", "b": 2});
        let uri = super::expand("x://{a}/{+a}{/b,a}{?a,absent,b}", &values);
        assert_eq!(uri, "x://%C3%A9%2F/%C3%A9//2/%C3%A9%2F?a=%C3%A9%2F&b=2");
        assert_eq!(super::variables("x://{a:3}{?b*,c}"), ["a", "b", "c"]);
    }
}
