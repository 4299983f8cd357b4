//! Markers: strings that occur once, so that an answer can be traced to its call.

use serde_json::Value;

/// What a target file writes to get a new marker, and what a report shows in a marker's place.
pub const PLACEHOLDER: &str = "{unique}";
/// A marker is this prefix and [`DIGITS`] hexadecimal digits.
pub const PREFIX: &str = "grill";
pub const DIGITS: usize = 12;

pub fn new() -> String {
    format!("{PREFIX}{:0DIGITS$x}", rand::random::<u64>() >> (64 - 4 * DIGITS))
}

/// `value` with `placeholder` replaced in every string.
pub fn fill(value: &Value, placeholder: &str, replacement: &str) -> Value {
    let mut filled = value.clone();
    rewrite_strings(&mut filled, &|text| text.replace(placeholder, replacement));
    filled
}

fn rewrite_strings(value: &mut Value, rewrite: &dyn Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = rewrite(text),
        Value::Array(items) => items.iter_mut().for_each(|item| rewrite_strings(item, rewrite)),
        Value::Object(members) => members.values_mut().for_each(|member| rewrite_strings(member, rewrite)),
        _ => {}
    }
}

/// `text` with each marker turned back into the placeholder.
pub fn hide(text: &str) -> String {
    let mut pieces = text.split(PREFIX);
    let mut hidden = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_at_checked(DIGITS) {
            Some((digits, rest)) if digits.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                hidden.extend([PLACEHOLDER, rest]);
            }
            _ => hidden.extend([PREFIX, piece]),
        }
    }
    hidden
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_markers_are_hidden() {
        let text = format!("mcpgrill sent {} to the grill", super::new());
        assert_eq!(super::hide(&text), "mcpgrill sent {unique} to the grill");
    }
}
