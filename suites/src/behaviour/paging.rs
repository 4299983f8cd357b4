//! Arguments that choose a part of a list.

use mcpgrill_protocol::words;

use super::survey::{Surveyed, Trial};
use super::{Judged, OF_TOOLS, each_tool};
use crate::prelude::*;

const LIMITS: &str = "limit maxresult maxitem maxcount maxrow maxrecord pagesize perpage topk numresult";
const STARTS: &str = "offset skip page";

pub(super) const LIMIT_HONOURED: Check = Check {
    id: "behaviour/paging-honoured",
    title: "A tool heeds its `limit` and `offset`",
    clauses: super::WARNING,
    sends: "To each reading tool with such an argument: its plain call, and that argument as 1 and as 2.",
    passes: "A limit of 1 or 2 gives no more items than that, and another offset or page gives other items. A tool \
             that ignores them only warns.",
    fix: "Pass the argument on to the query, or cut the list before it is returned.",
    run: run!(each_tool, heeds_paging, "no tool with a limit or an offset returned a list of three items"),
    ..OF_TOOLS
};

fn is_among(name: &str, list: &str) -> bool {
    words::is_among(&words::split(name).concat(), list)
}

pub(super) fn is_paging(name: &str) -> bool {
    is_among(name, LIMITS) || is_among(name, STARTS)
}

async fn heeds_paging(cx: &Cx, tool: &Surveyed) -> Judged {
    let mut verdict = None;
    for name in tool.tool["inputSchema"]["properties"].as_object()?.keys().filter(|name| is_paging(name)) {
        let with = |value: u8| {
            let has_it = |trial: &&Trial| trial.variant.call.arguments.get(name).is_some_and(|it| it == value);
            tool.working().find(has_it).filter(|_| tool.reads())
        };
        let (Some(one), Some(two)) = (with(1), with(2)) else { continue };
        // Writes may have come between the survey's calls, so they are made again in a row.
        let again = async |trial: &Trial| Trial::make(cx, &tool.tool, trial.variant.clone()).await;
        let whole = listed(&again(tool.base()).await)?;
        let (one, trial) = (listed(&again(one).await)?, again(two).await);
        let two = listed(&trial).filter(|two| two.len().max(whole.len()) >= 3)?;
        let (expected, found) = if is_among(name, LIMITS) && one.len() > 1 && two.len() > 2 {
            (format!("at most 2 items with `{name}` = 2"), "more")
        } else if is_among(name, STARTS) && one == whole && two == whole {
            (format!("other items with `{name}` = 2"), "the same as without it")
        } else {
            verdict = Some(Ok(()));
            continue;
        };
        return Some(Err(trial.reply.fail_finding(expected, found)).only_warns());
    }
    verdict
}

/// The items of a result that is plainly one list.
fn listed(trial: &Trial) -> Option<Vec<Value>> {
    let texts: Vec<_> = trial.texts().collect();
    let parsed = |text: &&str| serde_json::from_str::<Value>(text).ok();
    match texts.iter().map(parsed).collect::<Option<Vec<_>>>().as_deref() {
        Some([Value::Array(items)]) => Some(items.clone()),
        Some([Value::Object(members)]) => {
            let mut lists = members.values().filter_map(Value::as_array);
            lists.next().filter(|_| lists.next().is_none() && !members.contains_key("id")).cloned()
        }
        // Some SDKs give each item a block of its own.
        Some(blocks @ [_, _, ..]) => Some(blocks.to_vec()),
        _ => {
            let is_numbered =
                |line: &&str| line.split_once(". ").is_some_and(|(start, _)| start.parse::<u32>().is_ok());
            Some(texts.iter().flat_map(|text| text.lines()).filter(is_numbered).map(Value::from).collect())
        }
    }
}
