//! Writing to stdout and stderr. Colour and progress bars show only on a terminal.

#[cfg(feature = "cli")]
mod output;

use std::io::Write;

use mcpgrill_protocol::text::printable;
#[cfg(feature = "cli")]
pub use output::{STDOUT, is_stdout, keep_off_stdout, print, print_or_save, progress_bar};

/// Writes a line of progress to stderr. It may quote a server.
pub fn tell(line: &str) {
    let _ = writeln!(anstream::stderr(), "{}", printable(line));
}
