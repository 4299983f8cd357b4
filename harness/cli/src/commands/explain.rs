//! `mcpgrill explain`.

use mcpgrill_core::check::{Check, Need};
use mcpgrill_suites::production::NAMES_DISTINCT;

use super::list::entry::{Entry, span, spans, transports};
use crate::console;
use crate::exit::{Exit, Outcome};

const LABEL_WIDTH: usize = 10;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The id of a check, such as session/ended-404
    id: String,
}

impl Args {
    pub fn run(self) -> Outcome {
        let entry = Entry::all().find(|entry| entry.id() == self.id).ok_or_else(|| Entry::unknown(&self.id))?;
        let fields = match entry {
            Entry::Checked(check) => describe(check, entry.area()),
            Entry::Unchecked(rule) => vec![
                ("Rule", rule.title.to_owned()),
                ("Revisions", span(*rule.revisions.start(), *rule.revisions.end())),
                ("No check", rule.reason.to_owned()),
            ],
        };
        let lines = fields.iter().filter(|(_, text)| !text.is_empty());
        let lines: String = lines.map(|(label, text)| format!("  {label:LABEL_WIDTH$} {text}\n")).collect();
        console::print(&format!("{}\n{lines}", entry.id()))?;
        Ok(Exit::Clean)
    }
}

fn describe(check: &Check, area: &str) -> Vec<(&'static str, String)> {
    let mut fields = vec![("Rule", check.title.to_owned())];
    for (revisions, rule) in spans(check) {
        fields.extend([("Level", format!("{} in {revisions}", rule.level)), ("", rule.link.unwrap_or_default())]);
    }
    fields.push(("Transport", transports(check)));
    fields.extend(check.needs.iter().filter_map(condition).map(|condition| ("Needs", condition)));
    let command = match area {
        "eval" => "mcpgrill eval CASES --model NAME TARGET".to_owned(),
        "fuzz" | "load" => format!("mcpgrill {area} TARGET"),
        _ if check.id == NAMES_DISTINCT.id => "mcpgrill check --client-config FILE".to_owned(),
        _ => format!("mcpgrill check --only {} TARGET", check.id),
    };
    let texts = [("Sends", check.sends), ("Passes", check.passes), ("Usual fix", check.fix), ("Run", &command)];
    fields.extend(texts.map(|(label, text)| (label, text.to_owned())));
    fields
}

fn condition(need: &Need) -> Option<String> {
    Some(match need {
        Need::Capability(path) => format!("a server that declares {path}"),
        Need::NoCapability(path) => format!("a server that does not declare {path}"),
        Need::Promise { hint, .. } => format!("a promise in the target file: {hint}"),
        Need::Expendable => "a server that mcpgrill launched, or --allow-destructive".to_owned(),
        Need::Passed(id) => format!("no failure of {id}"),
        Need::Alone => return None,
    })
}
