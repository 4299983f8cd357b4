//! Text in which backticks mark code. Flags are code too, and no line breaks within a revision's date.

use askama::Template;
use mcpgrill_protocol::Revision;

#[derive(Template)]
#[template(path = "prose.html")]
pub struct Prose<'a> {
    pieces: Vec<Piece<'a>>,
}

enum Piece<'a> {
    Words(&'a str),
    Code(&'a str),
    Date(&'a str),
}

/// Its own template escapes each piece.
impl askama::filters::HtmlSafe for Prose<'_> {}

/// Backticks that do not pair up within their line stay: they are likely a server's, and mean something else.
pub fn prose(text: &str) -> Prose<'_> {
    let mut pieces = Vec::new();
    for line in text.split_inclusive('\n') {
        if line.matches('`').count() % 2 == 1 || line.contains("``") {
            pieces.push(Piece::Words(line));
            continue;
        }
        for (part, is_code) in line.split('`').zip([false, true].into_iter().cycle()) {
            match is_code {
                true => pieces.push(Piece::Code(part)),
                false => pieces.extend(part.split_inclusive(' ').flat_map(word)),
            }
        }
    }
    Prose { pieces }
}

/// The word, and the punctuation that follows it.
fn word(text: &str) -> [Piece<'_>; 2] {
    let (word, rest) = text.split_at(text.trim_end_matches([' ', '\n', ',', '.', ';', ':', ')']).len());
    let is_flag = word.strip_prefix("--").is_some_and(|name| name.starts_with(|c: char| c.is_ascii_lowercase()));
    let piece = match word {
        _ if is_flag => Piece::Code(word),
        _ if Revision::ALL.iter().any(|revision| revision.as_str() == word) => Piece::Date(word),
        _ => Piece::Words(word),
    };
    [piece, Piece::Words(rest)]
}

#[cfg(test)]
mod tests {
    use super::prose;

    #[test]
    fn paired_backticks_and_flags_are_code() {
        assert_eq!(prose("send `<a>` --now.").to_string(), "send <code>&#60;a&#62;</code> <code>--now</code>.");
        assert_eq!(prose("`a`\n`b' or ``c``").to_string(), "<code>a</code>\n`b&#39; or ``c``");
        assert_eq!(prose("in 2025-06-18, --- x").to_string(), "in <time>2025-06-18</time>, --- x");
    }
}
