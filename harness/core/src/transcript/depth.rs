//! JSON that is valid, but nested deeper than the parser goes.

use serde::de::IgnoredAny;
use serde_json::Value;

/// serde_json's own limit.
const DEEPEST: usize = 127;
pub(crate) const TOO_DEEP: &str = "an answer held JSON nested more than 127 deep, which mcpgrill does not read";

/// The upper levels of `text`, if it is JSON that goes deeper. They are enough to tell what it answers.
pub(super) fn upper_levels(text: &str) -> Option<Value> {
    // Skipping a value takes no stack, so this has no limit on depth.
    serde_json::from_str::<IgnoredAny>(text).ok()?;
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
        let read = upper_levels(&format!(r#"{{"note":"[{{\\","deep":{deep},"id":7}}"#)).unwrap();
        assert_eq!((read["note"].as_str(), read["id"].as_u64()), (Some("[{\\"), Some(7)));
    }

    #[test]
    fn text_that_is_broken_deep_down_is_not_json() {
        assert_eq!(upper_levels(&nested(1000, "oops")), None);
        assert_eq!(upper_levels(&"[".repeat(1000)), None);
    }
}
