//! From a case as it is written to one that can run. Each mistake is named with its line.

use mcpgrill_protocol::scenario::Scope;
use serde_json::Value;
use toml::Spanned;

use super::{Case, Step, Turn, form};
use crate::BadInput;
use crate::config::file::Variables;
use crate::config::scenario::compile::Reader;
use crate::config::scenario::form::Texts;

pub(super) fn case(written: Spanned<form::Case>, reader: &Reader, variables: &Variables) -> Result<Case, BadInput> {
    let (span, written) = (written.span(), written.into_inner());
    let line = reader.line(span);
    let describes_a_call = !written.arguments.is_empty() || !written.expect.is_empty() || written.result.is_some();
    let history: Vec<_> = written.history.into_iter().map(|it| turn(it, reader)).collect::<Result<_, _>>()?;
    let mistakes = [
        (written.ask.trim().is_empty(), "`ask` is empty"),
        (written.tool.is_some() && !written.step.is_empty(), "a case has `tool` or [[case.step]], and not both"),
        (written.tool.is_none() && describes_a_call, "`arguments`, `expect` and `result` need a `tool` beside them"),
        (history.first().is_some_and(|first| !matches!(first, Turn::User(_))), "`history` must begin with `user`"),
    ];
    if let Some((_, words)) = mistakes.iter().find(|(is_made, _)| *is_made) {
        return Err(reader.at(line)((*words).to_owned()));
    }
    let (arguments, expect, result) = (written.arguments, written.expect, written.result);
    let only = written.tool.map(|tool| form::Step { tool, arguments, expect, result, capture: Default::default() });
    let environment = |name: &str| variables.environment(name);
    let mut scope = Scope::new(&environment);
    let steps = only.into_iter().chain(written.step.into_iter().map(Spanned::into_inner));
    Ok(Case {
        name: Vec::from_iter(written.name.as_ref().unwrap_or(&written.ask).split_whitespace()).join(" "),
        line,
        history,
        ask: written.ask,
        steps: steps.map(|it| step(it, reader, &mut scope)).collect::<Result<_, _>>()?,
        is_in_any_order: written.any_order,
        may_call: written.may_call.map(|tools| names(tools.into_inner())).unwrap_or_default(),
        is_held_out: written.held_out,
        is_model_labelled: written.model_labelled,
    })
}

fn step(written: form::Step, reader: &Reader, scope: &mut Scope) -> Result<Step, BadInput> {
    let (line, tools) = (reader.line(written.tool.span()), names(written.tool.into_inner()));
    if tools.is_empty() {
        return Err(reader.at(line)("`tool` names none; leave it out if the right answer calls none".to_owned()));
    }
    let by_name = written.arguments.into_iter().map(|(name, it)| (Spanned::new(name.span(), path(name.as_ref())), it));
    let all: form::Table = by_name.chain(written.expect).collect();
    if let Some((key, _)) = all.iter().find(|(_, value)| uses_own_placeholder(value)) {
        let mistake = "a model makes up its own arguments, so {unique} and {scratch} would never match";
        return Err(reader.at(reader.line(key.span()))(mistake.to_owned()));
    }
    let expectations = reader.expectations(&all, scope)?;
    let captures = written.capture.iter().map(|(name, it)| reader.capture(name, it, scope));
    Ok(Step { line, tools, expectations, captures: captures.collect::<Result<_, _>>()?, result: written.result })
}

fn uses_own_placeholder(value: &Value) -> bool {
    let unescaped = value.to_string().replace("{{", "");
    ["{unique}", "{scratch}"].iter().any(|own| unescaped.contains(own))
}

/// The JSONPath of the argument with this name.
fn path(name: &str) -> String {
    let is_plain =
        name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    if is_plain { format!("$.{name}") } else { format!("$[{}]", Value::from(name)) }
}

fn names(written: Texts) -> Vec<String> {
    match written {
        Texts::One(name) => vec![name],
        Texts::Several(names) => names,
    }
}

fn turn(written: Spanned<form::Turn>, reader: &Reader) -> Result<Turn, BadInput> {
    let line = reader.line(written.span());
    let form::Turn { user, assistant, tool, arguments, result } = written.into_inner();
    match (user, assistant, tool, arguments, result) {
        (Some(text), None, None, None, None) => Ok(Turn::User(text)),
        (None, Some(text), None, None, None) => Ok(Turn::Assistant(text)),
        (None, None, Some(tool), arguments, Some(result)) => {
            Ok(Turn::Call { tool, arguments: arguments.unwrap_or_default().into(), result })
        }
        _ => Err(reader.at(line)("a turn has `user`, or `assistant`, or `tool` with `result`".to_owned())),
    }
}
