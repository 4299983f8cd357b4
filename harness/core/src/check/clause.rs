//! A rule's level and source, revision by revision.

use mcpgrill_protocol::Revision;
use mcpgrill_protocol::Revision::{V2025_03_26, V2025_11_25, V2026_07_28};

use crate::report::Level;

const SITE: &str = "https://modelcontextprotocol.io";

/// Pages that moved: the revision that moved it, its name since, and its name before.
const MOVED: &[(Revision, &str, &str)] = &[
    (V2026_07_28, "basic/transports/stdio", "basic/transports#stdio"),
    (V2026_07_28, "basic/transports/streamable-http#security-endpoint", "basic/transports#security-warning"),
    (
        V2026_07_28,
        "basic/transports/streamable-http#sending-messages",
        "basic/transports#sending-messages-to-the-server",
    ),
    (
        V2026_07_28,
        "basic/transports/streamable-http#receiving-messages",
        "basic/transports#sending-messages-to-the-server",
    ),
    (V2026_07_28, "basic/transports/streamable-http", "basic/transports"),
    (V2026_07_28, "basic/transports/index#messages", "basic/transports"),
    (V2026_07_28, "basic/patterns/", "basic/utilities/"),
    (V2026_07_28, "basic/authorization/index", "basic/authorization"),
    (V2026_07_28, "basic/authorization/security-considerations", "basic/authorization"),
    (V2026_07_28, "basic/authorization/authorization-server-discovery", "basic/authorization"),
    (V2025_11_25, "basic/index#result-responses", "basic/index#responses"),
    (V2025_11_25, "basic/index#error-responses", "basic/index#responses"),
    (V2025_03_26, "basic/index#messages", "basic/messages"),
    (V2025_03_26, "basic/index#re", "basic/messages#re"),
    (V2025_03_26, "basic/index#notifications", "basic/messages#notifications"),
];

/// It holds from its revision until the next clause.
#[derive(Debug, Clone, Copy)]
pub struct Clause {
    pub since: Revision,
    level: Option<Level>,
    /// A page and anchor of the specification, a whole URL, or empty.
    source: &'static str,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rule {
    /// The level at which it fails.
    pub level: Level,
    /// The level that its source gives it, which is higher for a rule that is only [`noted`].
    pub stated: Level,
    pub link: Option<String>,
}

pub const fn must(since: Revision, source: &'static str) -> Clause {
    Clause { since, level: Some(Level::Must), source }
}

pub const fn should(since: Revision, source: &'static str) -> Clause {
    Clause { since, level: Some(Level::Should), source }
}

pub const fn robustness(since: Revision, source: &'static str) -> Clause {
    Clause { since, level: Some(Level::Robustness), source }
}

pub const fn policy(since: Revision) -> Clause {
    Clause { since, level: Some(Level::Policy), source: "" }
}

pub const fn advice(since: Revision) -> Clause {
    Clause { since, level: Some(Level::Advice), source: "" }
}

/// A SHOULD of the specification whose breach is never more than advice.
pub const fn noted(since: Revision, source: &'static str) -> Clause {
    Clause { since, level: Some(Level::Advice), source }
}

/// The rule is gone from this revision on.
pub const fn dropped(since: Revision) -> Clause {
    Clause { since, level: None, source: "" }
}

impl Clause {
    pub(super) fn holds(&self) -> bool {
        self.level.is_some()
    }

    pub(super) fn rule(&self, revision: Revision) -> Option<Rule> {
        let level = self.level?;
        let stated = if level == Level::Advice && !self.source.is_empty() { Level::Should } else { level };
        Some(Rule { level, stated, link: (!self.source.is_empty()).then(|| link(self.source, revision)) })
    }
}

fn link(source: &str, revision: Revision) -> String {
    let moved = MOVED.iter().filter(|(since, ..)| revision < *since);
    let page = moved.fold(source.to_owned(), |page, (_, new, old)| page.replacen(new, old, 1));
    match page.as_str() {
        url if url.starts_with("https://") => page,
        guide if guide.starts_with("tutorials/") => format!("{SITE}/docs/{revision}/{page}"),
        // The schema had no page of its own before 2025-06-18.
        schema if schema.starts_with("schema") && revision <= V2025_03_26 => {
            format!(
                "https://github.com/modelcontextprotocol/modelcontextprotocol/blob/main/schema/{revision}/schema.ts"
            )
        }
        _ => format!("{SITE}/specification/{revision}/{page}"),
    }
}
