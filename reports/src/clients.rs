//! The table of clients, and its shorter form.

use std::collections::{BTreeMap, BTreeSet};

use mcpgrill_core::report::Report;
use mcpgrill_core::report::clients::{AppliedRule, ClientReport, ToolStatus};

use crate::table::{Cell, Table, Tone};
use crate::words::count;

pub const GRAVEST_FIRST: [ToolStatus; 4] =
    [ToolStatus::Refused, ToolStatus::Dropped, ToolStatus::Changed, ToolStatus::Works];

/// One row for each client, with its gravest rule, or with a further row for each other rule.
pub fn table(report: &Report, in_full: bool) -> Table {
    let mut table = Table::new(["client", "tools", "why"]);
    for client in report.clients.values() {
        let mut reasons = client.rules.iter().map(AppliedRule::phrase);
        let mut first = reasons.next().unwrap_or_default();
        if !in_full && client.rules.len() > 1 {
            first += &format!("; {} more", client.rules.len() - 1);
        }
        let name = Cell::new(if client.promised { Tone::Strong } else { Tone::Plain }, &client.title);
        table.row([name, Cell::new(tone(client.status), tally(client)), Cell::new(Tone::Dim, first)]);
        reasons.filter(|_| in_full).for_each(|more| table.row(["".into(), "".into(), Cell::new(Tone::Dim, more)]));
    }
    table
}

/// One row for each client and one column for each target, with the gravest rule among them.
pub fn side_by_side(reports: &[Report]) -> Table {
    let targets = reports.iter().map(|report| report.target.as_str());
    let mut table = Table::new(["client"].into_iter().chain(targets).chain(["why"]));
    for name in reports.iter().flat_map(|report| report.clients.keys()).collect::<BTreeSet<_>>() {
        let each = || reports.iter().map(|report| report.clients.get(name));
        let Some(worst) = each().flatten().max_by_key(|client| (client.status, !client.rules.is_empty())) else {
            continue;
        };
        let cells = each().map(|client| client.map_or("".into(), |it| Cell::new(tone(it.status), tally(it))));
        let why = Cell::new(Tone::Dim, worst.rules.first().map(AppliedRule::phrase).unwrap_or_default());
        table.row([Cell::from(&worst.title)].into_iter().chain(cells).chain([why]));
    }
    table
}

/// Such as `works`, or `2 dropped, 5 changed of 21`.
pub fn tally(client: &ClientReport) -> String {
    let harmed = [ToolStatus::Dropped, ToolStatus::Changed].into_iter().filter_map(|status| {
        Some(number(client, status)).filter(|number| *number > 0).map(|number| format!("{number} {status}"))
    });
    match harmed.collect::<Vec<_>>().join(", ") {
        none if none.is_empty() => client.status.to_string(),
        harmed => format!("{harmed} of {}", client.tools.len()),
    }
}

/// The clients that have `status`, each with how many tools do, or why it refuses them all.
pub fn in_brief(report: &Report, status: ToolStatus) -> String {
    let clients = report.clients.values().filter(|client| client.status == status);
    let counted = |it: &ClientReport| format!("{} ({})", it.title, count(number(it, status).max(1), "tool"));
    match status {
        ToolStatus::Works => Vec::from_iter(clients.map(|client| client.title.as_str())).join(", "),
        ToolStatus::Refused => refusals(clients).join("; "),
        _ => Vec::from_iter(clients.map(counted)).join(", "),
    }
}

/// Clients that refuse for one cause word it differently, so together they get the id of its check.
fn refusals<'a>(clients: impl Iterator<Item = &'a ClientReport>) -> Vec<String> {
    let mut by_cause = BTreeMap::<_, (Vec<_>, _)>::new();
    for client in clients {
        let rule = client.reasons().next();
        let phrase = rule.map(AppliedRule::phrase).unwrap_or_default();
        let cause = rule.and_then(|rule| rule.id.clone()).unwrap_or_else(|| phrase.clone());
        by_cause.entry(cause).or_insert((Vec::new(), phrase)).0.push(client.title.as_str());
    }
    let in_words = |(cause, (titles, phrase)): (String, (Vec<&str>, String))| {
        format!("{} ({})", titles.join(", "), if titles.len() == 1 { phrase } else { cause })
    };
    by_cause.into_iter().map(in_words).collect()
}

fn number(client: &ClientReport, status: ToolStatus) -> usize {
    client.tools.values().filter(|tool| **tool == status).count()
}

pub fn tone(status: ToolStatus) -> Tone {
    match status {
        ToolStatus::Works => Tone::Good,
        ToolStatus::Changed => Tone::Warn,
        ToolStatus::Dropped | ToolStatus::Refused => Tone::Bad,
    }
}
