//! Conditions on a tool's place among the others.

use std::collections::HashMap;

use super::Condition::{self, *};
use crate::observed::Observed;
use crate::offered::Offered;

/// What holds for which of `tools`. `None` for a condition of another kind.
pub fn find(condition: &Condition, servers: &[Observed], tools: &[&mut Offered]) -> Option<Vec<(usize, String)>> {
    let numbered = || tools.iter().map(|tool| &**tool).enumerate();
    Some(match condition {
        AfterPage(last) => {
            let pages = |tool: &Offered| servers[tool.server].surface.tool_pages.len();
            let late = numbered().filter(|(_, tool)| tool.page >= *last);
            late.map(|(index, tool)| (index, format!("tools/list has {} pages", pages(tool)))).collect()
        }
        AfterTool(last) => {
            let sent: Vec<_> = numbered().filter(|(_, tool)| tool.is_sent).map(|(index, _)| index).collect();
            sent.iter().skip(*last).map(|index| (*index, format!("{} tools in all", sent.len()))).collect()
        }
        ListedTwice => shared(numbered(), servers, |tool, other| tool.server == other.server),
        NameUsedEarlier => shared(numbered(), servers, |_, _| true),
        NameUsedLater => shared(numbered().rev(), servers, |_, _| true),
        NameInOtherServer => shared(numbered(), servers, |tool, other| tool.server != other.server),
        _ => return None,
    })
}

/// Each tool whose name one before it has, if that one `counts`.
fn shared<'a>(
    tools: impl Iterator<Item = (usize, &'a Offered<'a>)>,
    servers: &[Observed],
    counts: fn(&Offered, &Offered) -> bool,
) -> Vec<(usize, String)> {
    let mut holders: HashMap<&str, &Offered> = HashMap::new();
    let clash = |(index, tool): (usize, &'a Offered<'a>)| {
        let Some(other) = holders.get(&*tool.name).copied().filter(|other| counts(tool, other)) else {
            holders.insert(&tool.name, tool);
            return None;
        };
        let owner =
            if other.server == tool.server { String::new() } else { format!(" of {}", servers[other.server].name) };
        Some((index, format!("the model would know both it and {}{owner} as {}", other.listed.name(), tool.name)))
    };
    tools.filter_map(clash).collect()
}
