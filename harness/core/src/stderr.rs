//! The lines of a dead server's stderr that tell why it died.

const SHOWN_LINES: usize = 8;
/// How Go, Rust and Java begin a crash report, which goes on for longer than the lines that are shown.
const CRASH_HEADINGS: [&str; 4] = ["panic:", "fatal error:", "thread '", "Exception in thread"];

/// The last of `lines` but for a usage text, after the line that states the error if that came before them.
pub(crate) fn excerpt(lines: &[&str]) -> String {
    let usage = lines.iter().rposition(|line| line.to_ascii_lowercase().starts_with("usage")).unwrap_or(lines.len());
    let (before, after) = lines.split_at(usage);
    // Python's argparse states the error after the usage text.
    let is_complaint = |line: &&&str| states_an_error(line) || line.contains(": error: ");
    let telling: Vec<_> = before.iter().chain(after.iter().filter(is_complaint)).copied().collect();
    let lines = if telling.is_empty() { lines } else { &telling };
    let (earlier, last) = lines.split_at(lines.len().saturating_sub(SHOWN_LINES));
    let heading = earlier.iter().rfind(|line| states_an_error(line));
    let heading = heading.filter(|_| !last.iter().any(|line| states_an_error(line)));
    heading.into_iter().chain(last).copied().collect::<Vec<_>>().join("\n")
}

/// Whether it begins a crash report, or is like `TypeError: …`.
pub fn states_an_error(line: &str) -> bool {
    let first_word = line.split([':', ' ']).next().filter(|_| line.contains(':')).unwrap_or_default();
    CRASH_HEADINGS.iter().any(|heading| line.starts_with(heading))
        || ["Error", "error", "Exception"].iter().any(|ending| first_word.ends_with(ending))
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
}
