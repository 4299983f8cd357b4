//! A `.env` file as clients read it: no variable is filled in, and a quoted value may span lines.

use std::path::Path;

use crate::{BadInput, input};

pub(super) fn read(path: &Path) -> Result<Vec<(String, String)>, BadInput> {
    let unclosed =
        |line| BadInput(format!("{}:{line}: the quote that opens this value is never closed", path.display()));
    parse(&input::read_file(path)?).map_err(unclosed)
}

/// The error is the line of a quote that is not closed.
fn parse(source: &str) -> Result<Vec<(String, String)>, usize> {
    let (mut lines, mut assignments) = (source.lines().zip(1_usize..), Vec::new());
    while let Some((line, number)) = lines.next() {
        let assignment = line.trim_start().trim_start_matches("export ").split_once('=');
        let Some((name, value)) = assignment.filter(|(name, _)| !name.starts_with('#')) else { continue };
        let value = match value.trim_start().split_at_checked(1) {
            Some((quote @ ("\"" | "'" | "`"), first)) => {
                let (mut text, mut line) = (String::new(), first);
                while before_closing(line, quote).is_none() {
                    text.extend([line, "\n"]);
                    line = lines.next().ok_or(number)?.0;
                }
                text.extend(before_closing(line, quote));
                if quote == "\"" { text.replace("\\n", "\n").replace("\\r", "\r") } else { text }
            }
            _ => value.split(" #").next().unwrap_or_default().trim().to_owned(),
        };
        assignments.push((name.trim().to_owned(), value));
    }
    Ok(assignments)
}

/// A quote closes a value where only a comment follows it, so JSON needs no escapes.
fn before_closing<'a>(line: &'a str, quote: &str) -> Option<&'a str> {
    let ends_line = |(at, _): &(usize, _)| matches!(line[at + 1..].trim_start().chars().next(), None | Some('#'));
    line.match_indices(quote).find(ends_line).map(|(at, _)| &line[..at])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_arrive_whole_and_unchanged() {
        let file =
            "A=\"one\r\nB=two\" # \"c\"\r\nC=pa$word and more # no\nD='a\\nb'\nE=\"a\\nb\"\nF=\"{\"k\":1}\"\nG=\n";
        let read: Vec<_> = parse(file).unwrap().into_iter().map(|(name, value)| format!("{name}:{value}")).collect();
        assert_eq!(read, ["A:one\nB=two", "C:pa$word and more", "D:a\\nb", "E:a\nb", "F:{\"k\":1}", "G:"]);
        assert_eq!(parse("A=1\nB='open\nC=2"), Err(2));
    }
}
