//! Making text fit to show.

/// How commands to GitHub's runner, Azure Pipelines and TeamCity begin.
pub const CI_COMMANDS: [&str; 3] = ["##[", "##vso[", "##teamcity["];

/// At most `limit` bytes of `text`, with a mark where it was cut.
pub fn clip(text: &str, limit: usize) -> String {
    if text.len() <= limit { text.to_owned() } else { format!("{}…", &text[..text.floor_char_boundary(limit)]) }
}

/// `text` with control characters other than line feeds and tabs spelled out, so that no terminal acts on them.
/// So is the start of anything that a CI runner would take for a command.
pub fn printable(text: &str) -> String {
    let reorders = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut shown = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        if starts_a_ci_command(&text[..at], &text[at..]) {
            shown.extend(c.escape_unicode());
        } else if (c.is_control() && c != '\n' && c != '\t') || reorders(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// GitHub obeys `::name` after any indent, which wrapping a line may bring about. The rest count anywhere.
fn starts_a_ci_command(before: &str, rest: &str) -> bool {
    match rest.strip_prefix("::") {
        Some(name) => {
            name.starts_with(char::is_alphabetic) && before.chars().next_back().is_none_or(char::is_whitespace)
        }
        None => CI_COMMANDS.iter().any(|start| rest.starts_with(start)),
    }
}

/// Whether `word` is `meant` but for a slip or two.
pub fn is_misspelling(word: &str, meant: &str) -> bool {
    word.len() > 4 && (1..=2).contains(&strsim::osa_distance(word, meant))
}

/// The candidate that `word` is most likely a misspelling of.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let scored = candidates.into_iter().map(|candidate| (strsim::jaro_winkler(word, candidate), candidate));
    scored.filter(|(score, _)| *score > 0.7).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_command_to_a_ci_runner_is_left() {
        assert_eq!(printable("::error::a\n  ::add-mask::b"), "\\u{3a}:error::a\n  \\u{3a}:add-mask::b");
        assert_eq!(printable("a ##[error]b ##vso[c]"), "a \\u{23}#[error]b \\u{23}#vso[c]");
        assert_eq!(printable("## std::io at ::1"), "## std::io at ::1");
    }
}
