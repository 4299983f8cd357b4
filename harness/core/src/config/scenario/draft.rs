//! Writing scenarios from calls that were seen.

use std::path::Path;

use mcpgrill_protocol::listing::Listing;
use mcpgrill_protocol::scenario::{Answer, Operation, escape};
use mcpgrill_protocol::text::printable;
use serde_json::{Map, Value, json};

use crate::config::{names_a_credential, variable_name};
use crate::scrub::Scrubber;
use crate::{BadInput, input};

const MOST_EXPECTED: usize = 12;
const LONGEST_EXPECTED: usize = 200;
const LONGEST_LINE: usize = 110;

/// A step's keys and values, in order. Its strings are spelled as the file wants them.
#[derive(Debug, Clone, Default)]
pub struct DraftStep<Key = &'static str>(pub Vec<(Key, Value)>);

impl DraftStep {
    /// The step that sends these params, which [`spell`] has seen. `None` for a method that no step sends.
    pub fn sending(method: &str, params: &Value) -> Option<(Operation, Self)> {
        let name = || params["name"].as_str();
        let (operation, key, value) = match method {
            "tools/call" => (Operation::Tool(name()?.to_owned()), "tool", name()?),
            "prompts/get" => (Operation::Prompt, "prompt", name()?),
            "resources/read" => (Operation::Resource, "resource", params["uri"].as_str()?),
            _ => {
                let listing = Listing::ALL.into_iter().find(|listing| listing.method == method)?;
                (
                    Operation::List(listing),
                    "list",
                    if listing == Listing::TEMPLATES { "templates" } else { listing.member },
                )
            }
        };
        let mut step = Self(vec![(key, value.into())]);
        let arguments = params["arguments"].as_object().filter(|_| matches!(key, "tool" | "prompt"));
        match arguments.filter(|arguments| !arguments.is_empty()).map(|_| &params["arguments"]) {
            Some(arguments) if inline(arguments).is_some() => step.0.push(("arguments", arguments.clone())),
            Some(arguments) => step.0.push(("arguments_json", arguments.to_string().into())),
            None => {}
        }
        Some((operation, step))
    }

    /// Expects the error that `answer` is, if it is one.
    pub fn expect_outcome(&mut self, answer: Answer) {
        match answer {
            Answer::Result(result) if result["isError"] != true => {}
            Answer::Error(error) if error["code"].is_i64() => self.0.push(("error", error["code"].clone())),
            _ => self.0.push(("error", true.into())),
        }
    }

    /// Expects what `answer` holds. Of what is likely to differ next time, it expects only that it is there.
    pub fn expect_content(&mut self, answer: Answer, operation: &Operation, scrubber: &Scrubber) {
        let document = answer.document(operation);
        let is_whole_result = matches!(answer, Answer::Result(result) if std::ptr::eq(result, &*document));
        if document.is_string() || is_whole_result || matches!(answer, Answer::Error(_)) {
            let said = answer.text(operation);
            let line = said.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
            let steady = steady_start(&line[..line.floor_char_boundary(LONGEST_EXPECTED)]);
            if *document == steady {
                return self.0.push(("expect", json!({"$": spell(&document, scrubber)})));
            }
            self.0.extend((!steady.is_empty()).then(|| ("contains", spell(&steady.into(), scrubber))));
            return;
        }
        let mut expected = Map::new();
        expect_within("$", "", &document, scrubber, &mut expected);
        self.0.extend((!expected.is_empty()).then(|| ("expect", expected.into())));
    }
}

impl<Key: AsRef<str>> DraftStep<Key> {
    pub fn to_toml(&self) -> String {
        let (mut keys, mut tables) = ("\n[[scenario.step]]\n".to_owned(), String::new());
        for (name, value) in self.0.iter().map(|(name, value)| (name.as_ref(), value)) {
            match (value, line(name, value)) {
                (Value::Object(members), line) if line.len() > LONGEST_LINE => {
                    tables += &format!("\n[scenario.step.{name}]\n");
                    tables.extend(members.iter().map(|(key, member)| self::line(key, member)));
                }
                (_, line) => keys += &line,
            }
        }
        keys + &tables
    }
}

/// The lines that open a scenario.
pub fn heading(name: &str, more: &[(&str, Value)]) -> String {
    let more: String = more.iter().map(|(key, value)| line(key, value)).collect();
    format!("[[scenario]]\n{}{more}", line("name", &name.into()))
}

/// The text of a file that is about to be added to, ending in a line feed, and the names of its scenarios.
pub fn existing(path: &Path) -> Result<(String, Vec<String>), BadInput> {
    let text = if path.is_file() { input::read_file(path)? } else { String::new() };
    let file: super::ScenarioFile = super::read_form(&text, path)?;
    let names = file.scenario.into_iter().map(|scenario| scenario.into_inner().name).collect();
    Ok((if text.is_empty() || text.ends_with('\n') { text } else { text + "\n" }, names))
}

/// `wanted`, numbered if one of `taken` is too like it.
pub fn free_name(wanted: &str, taken: &[String]) -> String {
    let mut names = [wanted.to_owned()].into_iter().chain((2..).map(|number| format!("{wanted} ({number})")));
    names.find(|name| taken.iter().all(|other| super::id(other) != super::id(name))).unwrap_or_default()
}

/// `value` as a scenario file writes it: with its braces escaped, and a variable in the place of each secret.
pub fn spell(value: &Value, scrubber: &Scrubber) -> Value {
    let member = |(name, value): (&String, &Value)| match value {
        Value::String(_) if names_a_credential(name) => (name.clone(), format!("${{{}}}", variable_name(name)).into()),
        _ => (scrubber.text(name), spell(value, scrubber)),
    };
    match value {
        Value::String(text) => {
            let stand_ins = [("{{unique}}", "{unique}"), ("{{scratch}}", "{scratch}"), ("{{secret}}", "${SECRET}")];
            stand_ins.iter().fold(escape(&scrubber.text(text)), |text, (from, to)| text.replace(from, to)).into()
        }
        Value::Array(items) => items.iter().map(|item| spell(item, scrubber)).collect(),
        Value::Object(members) => Map::from_iter(members.iter().map(member)).into(),
        plain => plain.clone(),
    }
}

/// The path of a member of what `parent` selects.
pub fn member_path(parent: &str, name: &str) -> String {
    let is_plain =
        name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_plain { format!("{parent}.{name}") } else { format!("{parent}[{}]", escape(&json!(name).to_string())) }
}

/// Whether a member or argument is called as ids are.
pub fn names_an_id(name: &str) -> bool {
    let name = name.strip_suffix('s').unwrap_or(name);
    ["id", "uuid"].contains(&&*name.to_lowercase()) || ["_id", "-id", "Id", "ID"].iter().any(|it| name.ends_with(it))
}

fn expect_within(path: &str, name: &str, value: &Value, scrubber: &Scrubber, expected: &mut Map<String, Value>) {
    let names_a_time = ["_at", "At", "time", "Time", "timestamp", "date", "Date"].iter().any(|it| name.ends_with(it));
    let may_vary = names_an_id(name) || names_a_credential(name) || names_a_time;
    let condition = match value {
        _ if expected.len() >= MOST_EXPECTED => return,
        Value::Object(members) if !members.is_empty() => {
            let inner = members.iter().filter(|(name, _)| scrubber.text(name) == **name);
            return inner.for_each(|(name, it)| expect_within(&member_path(path, name), name, it, scrubber, expected));
        }
        Value::Array(items) => json!({"length": items.len()}),
        Value::String(text) if text.len() > LONGEST_EXPECTED || steady_start(text) != text.trim_end() => {
            json!({"exists": true})
        }
        _ if may_vary || value.is_object() || inline(value).is_none() => json!({"exists": true}),
        _ => spell(value, scrubber),
    };
    expected.insert(path.to_owned(), condition);
}

/// `text` up to its first word that has as many digits as an id or a time has.
fn steady_start(text: &str) -> &str {
    let is_steady = |word: &&str| word.matches(|c: char| c.is_ascii_digit()).count() < 6;
    text[..text.split_inclusive(' ').take_while(is_steady).map(str::len).sum()].trim_end()
}

fn line(name: &str, value: &Value) -> String {
    inline(value).map(|value| format!("{} = {value}\n", key(name))).unwrap_or_default()
}

fn key(name: &str) -> String {
    let is_bare = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    if is_bare { name.to_owned() } else { quoted(name) }
}

/// TOML on one line, unless TOML cannot hold the value.
pub(in crate::config) fn inline(value: &Value) -> Option<String> {
    let member = |(name, value): (&String, &Value)| Some(format!("{} = {}", key(name), inline(value)?));
    Some(match value {
        Value::Null => return None,
        Value::Number(number) if number.is_u64() && !number.is_i64() => return None,
        Value::String(text) => quoted(text),
        Value::Array(items) => format!("[{}]", items.iter().map(inline).collect::<Option<Vec<_>>>()?.join(", ")),
        Value::Object(members) if members.is_empty() => "{}".to_owned(),
        Value::Object(members) => {
            format!("{{ {} }}", members.iter().map(member).collect::<Option<Vec<_>>>()?.join(", "))
        }
        plain => plain.to_string(),
    })
}

/// Nothing that a terminal or an editor acts on is left as it is.
fn quoted(text: &str) -> String {
    let is_printable = |text: &str| printable(text) == text;
    if text.contains(['"', '\\']) && !text.contains(['\'', '\n', '\t']) && is_printable(text) {
        return format!("'{text}'");
    }
    let spelled = |c: char| Some(c.to_string()).filter(|it| is_printable(it)).unwrap_or(format!("\\u{:04x}", c as u32));
    json!(text).to_string().chars().map(spelled).collect()
}
