//! Tools whose names say that they write.

use mcpgrill_protocol::surface::Tool;
use mcpgrill_protocol::words::{has_any, split};

use super::{LINT, each_tool, tools};
use crate::prelude::*;

const WRITING_VERBS: &str = "add append apply approve assign cancel clear create delete destroy disable drop edit enable \
                             insert install kill modify move overwrite pay publish purge refund remove rename replace \
                             reset restart revoke save send set submit truncate uninstall update upload upsert write";
/// These may be nouns, or may start something that only reads.
const DOUBTFUL_VERBS: &str = "deploy execute launch run start stop";
const READING_VERBS: &str = "check count describe fetch find get list query read search show view";
const THINGS_READ: &str = "status history log info detail result sql select report get list query read search check";

pub(super) const WRITES: Check = Check {
    id: "lint/writes-annotated",
    title: "A tool that writes says so in its annotations",
    clauses: &[advice(V2025_03_26)],
    passes: "A tool whose name begins with a verb such as create or delete, after any prefix that it shares with another, \
             has annotations and is not marked read-only.",
    fix: "Set readOnlyHint to false, and destructiveHint as it applies, so that clients know when to ask the user.",
    run: run!(writes_annotated),
    ..LINT
};

async fn writes_annotated(cx: &Cx) -> Verdict {
    let mut names: Vec<_> = tools(cx)?.iter().map(|tool| split(tool.name())).collect();
    names.sort();
    each_tool(cx, "annotations that say that it writes", |tool| unmarked(tool).filter(|_| writes(tool.name(), &names)))
        .await
}

fn unmarked(tool: &Tool) -> Option<String> {
    let hints = &tool["annotations"];
    if hints["readOnlyHint"] == true {
        return Some("readOnlyHint: true".to_owned());
    }
    (hints["readOnlyHint"].is_null() && hints["destructiveHint"].is_null()).then(|| "none".to_owned())
}

/// `names` are the words of all the server's tools, sorted.
fn writes(name: &str, names: &[Vec<String>]) -> bool {
    let is_in = |word: &String, verbs: &str| verbs.split(' ').any(|verb| verb == word);
    let words = split(name);
    let is_verb = |word: &String| [WRITING_VERBS, DOUBTFUL_VERBS, READING_VERBS].iter().any(|verbs| is_in(word, verbs));
    let Some((prefix, [verb, rest @ ..])) = words.iter().position(is_verb).map(|at| words.split_at(at)) else {
        return false;
    };
    let second_with_prefix = names.get(names.partition_point(|other| other[..] < *prefix) + 1);
    let is_shared = prefix.is_empty() || second_with_prefix.is_some_and(|other| other.starts_with(prefix));
    // After a prefix, the word may be a noun too, as in `feature_set_list`.
    let is_sure =
        is_in(verb, WRITING_VERBS) && (prefix.is_empty() || !rest.iter().any(|word| is_in(word, READING_VERBS)));
    let starts_work = is_in(verb, DOUBTFUL_VERBS) && !rest.is_empty() && !has_any(&rest.join(" "), THINGS_READ);
    is_shared && (is_sure || starts_work || words == ["deploy"])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_is_told_by_the_first_verb_after_a_shared_prefix() {
        let writers = ["deleteOrder", "shop_replace_label", "shop_run_stock_count", "shop_order_create"];
        let readers = ["get_update_status", "get_workflow_run", "shop_run_query", "last_update", "shop_set_list"];
        let mut names: Vec<_> = writers.iter().chain(&readers).chain(&["shop_order_get"]).map(|it| split(it)).collect();
        names.sort();
        assert_eq!(writers.map(|name| writes(name, &names)), [true; 4]);
        assert_eq!(readers.map(|name| writes(name, &names)), [false; 5]);
    }
}
