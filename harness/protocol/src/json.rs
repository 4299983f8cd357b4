//! Reading a server's JSON, of which the parser turns down some that is valid, and searching it.

use serde::de::IgnoredAny;
use serde_json::Value;

/// serde_json's own limit.
pub const DEEPEST: usize = 127;
pub const TOO_DEEP: &str = "an answer held JSON nested more than 127 deep, which mcpgrill does not read";

/// The JSON in `text`, and whether it was too deep to read whole.
pub fn parse(text: &str) -> (Option<Value>, bool) {
    if let Ok(json) = serde_json::from_str(text) {
        return (Some(json), false);
    }
    // Skipping a value checks only its grammar, at any depth.
    if serde_json::from_str::<IgnoredAny>(text).is_err() {
        return (None, false);
    }
    let text = without_lone_surrogates(text);
    match serde_json::from_str(&text) {
        Ok(json) => (Some(json), false),
        Err(_) => upper_levels(&text).map_or((None, false), |json| (Some(json), true)),
    }
}

/// JSON allows the escape of half a surrogate pair, which a Rust string cannot hold.
fn without_lone_surrogates(mut rest: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut mended = String::with_capacity(rest.len());
    while let Some((before, escape)) = rest.find('\\').map(|at| rest.split_at(at)) {
        let (length, is_lone) = match (unit(escape), escape.get(6..).and_then(unit)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => (12, false),
            (Some(0xD800..=0xDFFF), _) => (6, true),
            _ => (if escape.starts_with("\\\\") { 2 } else { 1 }, false),
        };
        mended.extend([before, if is_lone { "\\ufffd" } else { &escape[..length] }]);
        rest = &escape[length..];
    }
    mended + rest
}

/// The upper levels of valid JSON. They are enough to tell what it answers.
fn upper_levels(text: &str) -> Option<Value> {
    let (mut kept, mut depth, mut in_string, mut is_escaped) = (Vec::new(), 0, false, false);
    for byte in text.bytes() {
        depth -= usize::from(!in_string && matches!(byte, b']' | b'}'));
        kept.extend((depth < DEEPEST).then_some(byte));
        depth += usize::from(!in_string && matches!(byte, b'[' | b'{'));
        in_string ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
    }
    serde_json::from_slice(&kept).ok()
}

/// Whether `value`, or any value inside it, is `wanted`.
pub fn any_within(value: &Value, wanted: &dyn Fn(&Value) -> bool) -> bool {
    wanted(value)
        || match value {
            Value::Array(items) => items.iter().any(|item| any_within(item, wanted)),
            Value::Object(members) => members.values().any(|member| any_within(member, wanted)),
            _ => false,
        }
}

/// serde_json sets no limit on what it merely skips.
pub fn is_too_deep(json: &[u8]) -> bool {
    if json.len() <= 2 * DEEPEST || memchr::memchr2_iter(b'[', b'{', json).nth(DEEPEST).is_none() {
        return false;
    }
    let (mut depth, mut is_in_string, mut bytes) = (0_usize, false, json.iter());
    while let Some(byte) = bytes.next().filter(|_| depth <= DEEPEST) {
        match (byte, is_in_string) {
            (b'"', _) => is_in_string = !is_in_string,
            (b'\\', true) => _ = bytes.next(),
            (b'[' | b'{', false) => depth += 1,
            (b']' | b'}', false) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    depth > DEEPEST
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nested(depth: usize, core: &str) -> String {
        "[".repeat(depth) + core + &"]".repeat(depth)
    }

    #[test]
    fn the_limit_is_the_parsers() {
        let parses = |depth| serde_json::from_str::<Value>(&nested(depth, "0")).is_ok();
        assert!(parses(DEEPEST) && !parses(DEEPEST + 1) && TOO_DEEP.contains(&DEEPEST.to_string()));
    }

    #[test]
    fn what_lies_around_a_deep_value_is_read() {
        let deep = nested(100_000, r#"{"]\"]":"\\"}"#);
        let (Some(read), true) = parse(&format!(r#"{{"note":"[{{\\","deep":{deep},"id":7}}"#)) else { panic!() };
        assert_eq!((read["note"].as_str(), read["id"].as_u64()), (Some("[{\\"), Some(7)));
    }

    #[test]
    fn text_that_is_broken_deep_down_is_not_json() {
        assert_eq!(parse(&nested(1000, "oops")), (None, false));
        assert_eq!(parse(&"[".repeat(1000)), (None, false));
    }

    #[test]
    fn half_a_surrogate_pair_is_read_as_a_replacement_character() {
        let read = parse(r#""\ud83d \ud83d\ude00 \\ud83d \udc00""#);
        assert_eq!(read, (Some("\u{fffd} 😀 \\ud83d \u{fffd}".into()), false));
    }
}
