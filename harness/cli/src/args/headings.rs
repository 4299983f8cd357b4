//! The headings under which the help shows flags.

pub const SERVER: &str = "The server";
pub const TOOLS: &str = "What may be done to it";
pub const REPORT: &str = "Reports";
pub const VERDICT: &str = "What fails the run";
pub const LAUNCHED: &str = "A server that mcpgrill launches";
pub const NETWORK: &str = "A server at a URL";
pub const LIMITS: &str = "Time-outs and limits";
pub const WATCHING: &str = "Watching the run";

/// A command's own headings stand between [`SERVER`] and these, of which the most used come first.
pub const SHARED: [&str; 7] = [TOOLS, REPORT, VERDICT, LAUNCHED, NETWORK, LIMITS, WATCHING];
