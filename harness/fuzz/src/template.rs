//! The URI templates of RFC 6570, as far as string variables go.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
const ESCAPED_IN_PATH: &AsciiSet = &ESCAPED.remove(b'/');
const OPERATORS: [char; 7] = ['+', '#', '.', '/', ';', '?', '&'];

/// Each expression without its braces, and the text that follows it. The first expression is empty.
fn pieces(template: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut parts = template.split('{');
    let start = parts.next().map(|text| ("", text));
    start.into_iter().chain(parts.map(|part| part.split_once('}').unwrap_or(("", part))))
}

fn names(expression: &str) -> impl Iterator<Item = &str> {
    let listed = expression.strip_prefix(OPERATORS).unwrap_or(expression).split(',');
    listed.filter_map(|variable| variable.split([':', '*']).next()).filter(|name| !name.is_empty())
}

pub(crate) fn variables(template: &str) -> impl Iterator<Item = &str> {
    pieces(template).flat_map(|(expression, _)| names(expression))
}

pub(crate) fn expand(template: &str, values: &Value) -> String {
    let mut uri = String::new();
    for (expression, text) in pieces(template) {
        let operator = expression.get(..1).filter(|start| start.starts_with(OPERATORS)).unwrap_or_default();
        let (first, between, escaped) = match operator {
            "" => ("", ",", ESCAPED),
            "+" => ("", ",", ESCAPED_IN_PATH),
            "#" => ("#", ",", ESCAPED_IN_PATH),
            "?" => ("?", "&", ESCAPED),
            _ => (operator, operator, ESCAPED),
        };
        let defined = names(expression).filter_map(|name| Some((name, values.get(name)?)));
        for (index, (name, value)) in defined.enumerate() {
            uri += if index == 0 { first } else { between };
            if matches!(operator, ";" | "?" | "&") {
                uri.extend([name, "="]);
            }
            uri.extend(utf8_percent_encode(&value.as_str().map_or_else(|| value.to_string(), str::to_owned), escaped));
        }
        uri += text;
    }
    uri
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn each_operator_joins_and_escapes_in_its_way() {
        let values = json!({"a": "é/", "b": 2});
        let uri = super::expand("x://{a}/{+a}{/b,a}{?a,absent,b}", &values);
        assert_eq!(uri, "x://%C3%A9%2F/%C3%A9//2/%C3%A9%2F?a=%C3%A9%2F&b=2");
        assert_eq!(Vec::from_iter(super::variables("x://{a:3}{?b*,c}{")), ["a", "b", "c"]);
    }
}
