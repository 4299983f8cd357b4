//! Writing to stdout and stderr. Colour shows only on a terminal, and a closed pipe is no error.

use std::io::Write;

use mcpgrill_core::text::printable;

/// Writes results to stdout.
pub fn print(text: &str) {
    let _ = anstream::stdout().write_all(text.as_bytes());
}

/// Writes a line of progress to stderr. It may quote a server.
pub fn tell(line: &str) {
    let _ = writeln!(anstream::stderr(), "{}", printable(line));
}

pub fn complain(problem: &str) {
    tell(&format!("error: {problem}"));
}
