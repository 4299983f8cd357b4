//! The words of names and descriptions.

/// In lower case, split at punctuation and where camel case rises.
pub fn split(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    for c in text.chars() {
        if c.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(c);
    }
    spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// `1 check`, `2 checks`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Whether `text` has one of the words in `list`, or its plural. Spaces part the list.
pub fn has_any(text: &str, list: &str) -> bool {
    split(text).iter().any(|word| is_among(word, list))
}

/// Whether `word`, or its singular, is in `list`. Spaces part the list.
pub fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word || Some(listed) == word.strip_suffix('s'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_words_count() {
        assert_eq!(split("get-HTTP_status"), ["get", "http", "status"]);
        assert!(has_any("searchLogs", "trace log") && !has_any("get_catalog", "trace log"));
    }
}
