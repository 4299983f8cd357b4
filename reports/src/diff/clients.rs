//! Clients that a release loses or gains.

use mcpgrill_core::report::Report;
use mcpgrill_core::report::clients::{AppliedRule, ClientReport, ToolStatus};

use super::{Change, ChangeKind};
use crate::words::some_of;

const NAMED_TOOLS: usize = 3;

pub fn compare(old: &Report, new: &Report) -> Vec<Change> {
    let both = new.clients.iter().filter_map(|(name, after)| Some((name, old.clients.get(name)?, after)));
    let change = |(name, before, after): (&String, &ClientReport, &ClientReport)| {
        let change = |detail, is_loss| Change::new(ChangeKind::Client, format!("client {name}"), detail, is_loss);
        let Some(lost) = taken(before, after) else {
            return taken(after, before).map(|gained| change(format!("gained {gained}"), false));
        };
        // A loss counts as a breaking change does, unless it rests on a user's report or the baseline accepts it.
        let is_accepted = |rule: &AppliedRule| {
            let mut failures = new.failures().filter(|failure| Some(&failure.id) == rule.id.as_ref()).peekable();
            failures.peek().is_some() && failures.all(|failure| failure.accepted.is_some())
        };
        let is_loss = after.reasons().any(|rule| rule.can_gate && !is_accepted(rule));
        let why = after.reasons().next().map(AppliedRule::phrase).unwrap_or_default();
        Some(change(format!("lost {lost}: {why}"), is_loss))
    };
    both.filter_map(change).collect()
}

/// What reached the model `before`, and is still listed but does not `after`.
fn taken(before: &ClientReport, after: &ClientReport) -> Option<String> {
    if after.status == ToolStatus::Refused {
        return (before.status != ToolStatus::Refused).then(|| "the whole server".to_owned());
    }
    let reached = |name: &String| before.tools.get(name).is_some_and(|status| *status < ToolStatus::Dropped);
    let lost = after.tools.iter().filter(|(name, status)| **status == ToolStatus::Dropped && reached(name));
    Some(some_of(lost.map(|(name, _)| name), NAMED_TOOLS)).filter(|names| !names.is_empty())
}
