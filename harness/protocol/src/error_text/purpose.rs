//! Tools whose answers may hold errors that are not their own.

use crate::surface::Tool;
use crate::words::{has_any, is_among, split};

const PROGRAMS: &str = "code script expression expr function command cmd formula program snippet javascript python";
const QUERIES: &str =
    "sql statement where clause condition cypher jql cql kql promql logql graphql regex regexp pattern";
/// What a description says of an argument that is written in a language.
const SYNTAXES: &str = "sql clause expression syntax regex regexp fts fts5 cypher operator";
/// A `query` is plain text to a tool with such a name.
const LOOKUPS: &str = "search find lookup recall list get";
/// A `country_code` is no program.
const SOURCES: &str = "code source python js javascript";
const RUNNERS: &str = "eval evaluate exec shell terminal repl test pytest build compile lint debug";
const REPORTERS: &str = "log error exception trace traceback stacktrace console diagnostic crash incident alert failure \
                         stderr output tail grep echo validate verify check health";

/// What an argument is written in, where it is more than plain text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Query,
    Program,
}

/// The language of an argument, going by its name and by what the tool says of it.
pub fn language_of(tool: &Tool, argument: &str) -> Option<Language> {
    let about = tool["inputSchema"]["properties"][argument]["description"].as_str().unwrap_or_default();
    let is_qualified_code = has_any(argument, "code") && !split(argument).iter().all(|word| is_among(word, SOURCES));
    let is_query = has_any(argument, "query queries filter")
        && (!has_any(tool.name(), LOOKUPS)
            || has_any(tool.name(), "query sql")
            || has_any(tool["description"].as_str().unwrap_or_default(), SYNTAXES));
    if has_any(argument, PROGRAMS) && !is_qualified_code {
        Some(Language::Program)
    } else {
        (is_query || has_any(argument, QUERIES) || has_any(about, SYNTAXES)).then_some(Language::Query)
    }
}

/// Whether it runs other code, whose exceptions it passes on.
pub(super) fn runs_code(tool: &Tool) -> bool {
    has_any(tool.name(), RUNNERS)
}

/// Whether errors are among the things that it reports when it works, as they are for a search of logs.
pub fn quotes_errors(tool: &Tool) -> bool {
    runs_code(tool)
        || has_any(tool.name(), REPORTERS)
        || has_any(tool["description"].as_str().unwrap_or_default(), "log console traceback stacktrace stderr crash")
}
