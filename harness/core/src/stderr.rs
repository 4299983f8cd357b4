//! The lines of a dead server's stderr that tell why it died.

use mcpgrill_protocol::text::clip;

const SHOWN_LINES: usize = 8;
const LINE_BYTES: usize = 1000;
const ERROR_WORDS: [&str; 6] = ["error", "exception", "failed", "fatal", "panic", "traceback"];
/// How the lines begin with which argument parsers point to their help.
const HINTS: [&str; 4] = ["For more information", "Run ", "Try ", "Use "];
/// How Go, Rust and Java begin a crash report, which goes on for longer than the lines that are shown.
const CRASH_HEADINGS: [&str; 4] = ["panic:", "fatal error:", "thread '", "Exception in thread"];

/// The last of `lines` but for a usage text, after the line that states the error if that came before them.
pub(crate) fn excerpt(lines: &[&str]) -> String {
    let lines = without_usage(lines.to_vec());
    let (earlier, last) = lines.split_at(lines.len().saturating_sub(SHOWN_LINES));
    let heading = earlier.iter().rfind(|line| states_an_error(line));
    let heading = heading.filter(|_| !last.iter().any(|line| states_an_error(line)));
    heading.into_iter().chain(last).map(|line| clip(line, LINE_BYTES)).collect::<Vec<_>>().join("\n")
}

/// Whether it begins a crash report, or is like `TypeError: …`.
pub fn states_an_error(line: &str) -> bool {
    // Python draws a bar beside the members of an exception group.
    let line = line.trim_start_matches([' ', '|']);
    let first_word = line.split([':', ' ']).next().filter(|_| line.contains(':')).unwrap_or_default();
    CRASH_HEADINGS.iter().any(|heading| line.starts_with(heading))
        || ["Error", "error", "Exception"].iter().any(|ending| first_word.ends_with(ending))
}

/// Where there is nothing but usage text, its start is kept.
fn without_usage(mut lines: Vec<&str>) -> Vec<&str> {
    let Some(start) = lines.iter().rposition(|line| is_usage_heading(line)) else { return lines };
    let before_error = lines[start + 1..].iter().take_while(|line| is_usage(line) || !tells_of_an_error(line));
    let length = before_error.enumerate().filter(|(_, line)| is_usage(line)).last().map_or(1, |(index, _)| index + 2);
    if length == lines.len() {
        lines.truncate(SHOWN_LINES);
    } else {
        lines.drain(start..start + length);
    }
    lines
}

fn is_usage_heading(line: &str) -> bool {
    let line = line.trim_start().to_ascii_lowercase();
    line == "usage" || line.starts_with("usage:") || (line.starts_with("usage of ") && line.ends_with(':'))
}

fn is_usage(line: &str) -> bool {
    line.starts_with([' ', '\t', '-'])
        || HINTS.iter().any(|hint| line.starts_with(hint))
        || (line.ends_with(':') && !tells_of_an_error(line))
}

fn tells_of_an_error(line: &str) -> bool {
    let line = line.to_ascii_lowercase();
    ERROR_WORDS.iter().any(|word| line.contains(word))
}

#[cfg(test)]
mod tests {
    use super::excerpt;

    #[test]
    fn the_error_shows_wherever_it_stands() {
        let flags = ["  -v  more output"; 20];
        assert_eq!(excerpt(&[&["bad frame", "Usage:"], &flags[..]].concat()), "bad frame");
        assert_eq!(excerpt(&["usage: s [-h]", "  [-v]", "s: error: no --db"]), "s: error: no --db");
        assert_eq!(excerpt(&["Usage: s FOLDER"]), "Usage: s FOLDER");
        let trace = [&["TypeError: x is undefined"], &["    at f (s.js:1:1)"; 10][..]].concat();
        assert!(excerpt(&trace).starts_with("TypeError: x is undefined\n    at f"));
    }

    #[test]
    fn only_the_usage_text_is_left_out() {
        let cobra = [
            "Error: bad line",
            "Usage:",
            "  s [flags]",
            "Serves a shop.",
            "Flags:",
            "  -e  log each error",
            "Use s help",
        ];
        assert_eq!(excerpt(&cobra), "Error: bad line");
        let crash = ["Traceback (most recent call last):", "  File s.py, line 1", "KeyError: 'id'"];
        assert_eq!(excerpt(&[&["Usage: s", "  -v  more output"], &crash[..]].concat()), crash.join("\n"));
    }
}
