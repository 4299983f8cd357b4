//! From a scenario as it is written to one that can run. Each mistake is named with its line.

use std::collections::{BTreeMap, HashMap};
use std::num::NonZeroU32;
use std::ops::Range;

use mcpgrill_protocol::listing::Listing;
use mcpgrill_protocol::scenario::{
    Capture, Expectation, Matcher, Operation, Outcome, Path, Scenario, Scope, Step, Template, TextExpectation,
};
use serde::Deserialize;
use serde::de::value::{Error as ValueError, StrDeserializer};
use serde_json::{Map, Value};
use toml::Spanned;

use super::{data, form};
use crate::config::auth::TokenKind;
use crate::config::file::Variables;
use crate::config::workload::List;
use crate::{BadInput, input};

const MOST_PARALLEL: usize = 1000;

pub(in crate::config) struct Reader<'a> {
    path: &'a std::path::Path,
    /// The offset of each line feed.
    line_ends: Vec<usize>,
    variables: &'a Variables<'a>,
}

impl<'a> Reader<'a> {
    pub fn new(source: &str, path: &'a std::path::Path, variables: &'a Variables<'a>) -> Self {
        Self { path, line_ends: memchr::memchr_iter(b'\n', source.as_bytes()).collect(), variables }
    }

    pub(super) fn scenario(&self, written: Spanned<form::Scenario>) -> Result<Scenario, BadInput> {
        let (line, mut written) = (self.line(written.span()), written.into_inner());
        if written.step.is_empty() {
            return Err(self.at(line)("a scenario needs a [[scenario.step]]".to_owned()));
        }
        let environment = |name: &str| self.variables.environment(name);
        let mut scope = Scope::new(&environment);
        let data = written.data.as_ref().map(|file| {
            let read = data::read(&self.path.with_file_name("").join(file.get_ref()), &mut scope);
            read.map_err(|BadInput(mistake)| self.at(self.line(file.span()))(mistake))
        });
        let data = data.transpose()?;
        let answers = answers(written.answer.as_ref(), None, &scope).map_err(self.at(line))?;

        let (steps, cleanup) = (std::mem::take(&mut written.step), std::mem::take(&mut written.cleanup));
        let mut uses = HashMap::new();
        let mut compile = |step| {
            let mut step = self.step(step, &written, &mut scope)?;
            let count = *uses.entry(step.name.clone()).and_modify(|count| *count += 1).or_insert(1);
            step.name.extend((count > 1).then(|| format!(" #{count}")));
            Ok(step)
        };
        Ok(Scenario {
            steps: steps.into_iter().map(&mut compile).collect::<Result<_, BadInput>>()?,
            cleanup: cleanup.into_iter().map(&mut compile).collect::<Result<_, BadInput>>()?,
            name: written.name,
            file: self.path.display().to_string(),
            line,
            weight: written.weight.unwrap_or(NonZeroU32::MIN),
            is_recorded: written.recorded,
            data,
            answers,
        })
    }

    fn step(&self, step: Spanned<form::Step>, within: &form::Scenario, scope: &mut Scope) -> Result<Step, BadInput> {
        let (line, step) = (self.line(step.span()), step.into_inner());
        let parallel = step.parallel.map_or(1, usize::from);
        let has_arguments = step.arguments.is_some() || step.arguments_json.is_some();
        let mistakes = [
            (parallel > MOST_PARALLEL, "`parallel` can be at most 1,000"),
            (!step.snapshot && !step.ignore.is_empty(), "`ignore` is only for a step with `snapshot = true`"),
            (
                has_arguments && (step.resource.is_some() || step.list.is_some()),
                "`arguments` are only for a tool or a prompt",
            ),
        ];
        if let Some((_, words)) = mistakes.iter().find(|(is_made, _)| *is_made) {
            return Err(self.at(line)((*words).to_owned()));
        }
        let (operation, name, params) = self.request(&step, line, scope)?;
        let ignored =
            step.ignore.iter().map(|it| Path::parse(it.get_ref(), scope).map_err(self.at(self.line(it.span()))));
        Ok(Step {
            name: step.name.clone().unwrap_or(name),
            line,
            operation,
            params,
            outcome: match step.error {
                None | Some(form::Error::Any(false)) => Outcome::Success,
                Some(form::Error::Any(true)) => Outcome::Refusal,
                Some(form::Error::Tool(form::IsError::IsError)) => Outcome::ToolError,
                Some(form::Error::Code(code)) => Outcome::Code(code),
            },
            texts: [self.texts(&step.contains, true, scope)?, self.texts(&step.lacks, false, scope)?].concat(),
            expectations: self.expectations(&step.expect, scope)?,
            within: step.within,
            parallel,
            caller: step.caller.as_ref().map(|caller| self.caller(caller)).transpose()?,
            think: step.think.or(within.think),
            retry: step.retry,
            snapshot: Some(ignored.collect::<Result<_, _>>()?).filter(|_| step.snapshot),
            answers: answers(step.answer.as_ref(), within.answer.as_ref(), scope).map_err(self.at(line))?,
            // Last, since only later steps may use what it captures.
            captures: step.capture.iter().map(|(name, it)| self.capture(name, it, scope)).collect::<Result<_, _>>()?,
        })
    }

    /// What the step does, its name unless it is given one, and its params.
    fn request(
        &self,
        step: &form::Step,
        line: usize,
        scope: &Scope,
    ) -> Result<(Operation, String, Template), BadInput> {
        let named = |name: &String| {
            let name = ("name".to_owned(), Template::Fixed(name[..].into()));
            Ok::<_, BadInput>(vec![name, ("arguments".to_owned(), self.arguments(step, scope)?)])
        };
        let (operation, name, members) = match (&step.tool, &step.resource, &step.prompt, step.list) {
            (Some(tool), None, None, None) => (Operation::Tool(tool.clone()), tool.clone(), named(tool)?),
            (None, Some(uri), None, None) => {
                let template = Template::parse_text(uri, scope).map_err(self.at(line))?.into_text();
                (Operation::Resource, uri.clone(), vec![("uri".to_owned(), template)])
            }
            (None, None, Some(prompt), None) => {
                let mut members = named(prompt)?;
                // A prompt takes only strings, whatever was captured.
                if let Some((_, Template::Object(arguments))) = members.last_mut() {
                    arguments.iter_mut().for_each(|(_, value)| *value = value.clone().into_text());
                }
                (Operation::Prompt, prompt.clone(), members)
            }
            (None, None, None, Some(list)) => {
                let listing = match list {
                    List::Tools => Listing::TOOLS,
                    List::Prompts => Listing::PROMPTS,
                    List::Resources => Listing::RESOURCES,
                    List::Templates => Listing::TEMPLATES,
                };
                (Operation::List(listing), listing.method.to_owned(), Vec::new())
            }
            _ => {
                return Err(self.at(line)(
                    "a step needs exactly one of `tool`, `resource`, `prompt` and `list`".into(),
                ));
            }
        };
        Ok((operation, name, Template::Object(members)))
    }

    fn arguments(&self, step: &form::Step, scope: &Scope) -> Result<Template, BadInput> {
        let (mut all, mut span) =
            step.arguments.as_ref().map(|it| (it.get_ref().clone(), it.span())).unwrap_or_default();
        if let Some(json) = &step.arguments_json {
            span = json.span();
            let more = serde_json::from_str::<Map<_, _>>(json.get_ref());
            all.extend(more.map_err(|error| self.at(self.line(json.span()))(format!("not a JSON object: {error}")))?);
        }
        Template::parse(&all.into(), scope).map_err(self.at(self.line(span)))
    }

    fn texts(
        &self,
        written: &Option<Spanned<form::Texts>>,
        is_wanted: bool,
        scope: &Scope,
    ) -> Result<Vec<TextExpectation>, BadInput> {
        let Some(written) = written else { return Ok(Vec::new()) };
        let line = self.line(written.span());
        let texts = match written.get_ref() {
            form::Texts::One(text) => std::slice::from_ref(text),
            form::Texts::Several(texts) => texts,
        };
        let expectation =
            |text: &String| Ok(TextExpectation { line, text: Template::parse_text(text, scope)?, is_wanted });
        texts.iter().map(expectation).collect::<Result<_, _>>().map_err(self.at(line))
    }

    pub fn expectations(
        &self,
        written: &BTreeMap<Spanned<String>, Value>,
        scope: &Scope,
    ) -> Result<Vec<Expectation>, BadInput> {
        let mut in_order: Vec<_> = written.iter().collect();
        in_order.sort_by_key(|(path, _)| path.span().start);
        let expectation = |(path, value): (&Spanned<String>, &Value)| {
            let line = self.line(path.span());
            let path = Path::parse(path.get_ref(), scope).map_err(self.at(line))?;
            Ok(Expectation { line, path, matcher: Matcher::parse(value, scope).map_err(self.at(line))? })
        };
        in_order.into_iter().map(expectation).collect()
    }

    pub fn capture(
        &self,
        name: &Spanned<String>,
        written: &form::Capture,
        scope: &mut Scope,
    ) -> Result<Capture, BadInput> {
        let (line, name) = (self.line(name.span()), name.get_ref().clone());
        let (path, pattern) = match written {
            form::Capture::Path(path) => (path.as_str(), None),
            form::Capture::Match { path, matches } => (path.as_deref().unwrap_or("$"), Some(matches.as_str())),
        };
        let path = Path::parse(path, scope).map_err(self.at(line))?;
        let pattern = pattern.map(Matcher::pattern).transpose().map_err(self.at(line))?;
        Ok(Capture { line, slot: scope.declare(&name).map_err(self.at(line))?, name, path, pattern })
    }

    fn caller(&self, name: &Spanned<String>) -> Result<String, BadInput> {
        let known = TokenKind::named(name.get_ref()).map_err(self.at(self.line(name.span())));
        known.map(|_| name.get_ref().clone())
    }

    pub fn line(&self, span: Range<usize>) -> usize {
        1 + self.line_ends.partition_point(|end| *end < span.start)
    }

    pub fn at(&self, line: usize) -> impl Fn(String) -> BadInput {
        move |mistake| BadInput(format!("{}:{line}: {mistake}", self.path.display()))
    }
}

/// `own` answers, with those of the scenario where they leave one out.
fn answers(
    own: Option<&form::Answers>,
    shared: Option<&form::Answers>,
    scope: &Scope,
) -> Result<Option<Template>, String> {
    let tables = own.map(|own| shared.into_iter().chain([own]).flat_map(serde_json::to_value));
    let given = |table| if let Value::Object(members) = table { members } else { Map::new() };
    let merged = tables.map(|tables| Map::from_iter(tables.flat_map(given).filter(|(_, it)| !it.is_null())));
    merged.map(|merged| Template::parse(&merged.into(), scope)).transpose()
}

impl TokenKind {
    /// The kind that a step's `as` names.
    pub fn named(key: &str) -> Result<Self, String> {
        Self::deserialize(StrDeserializer::<ValueError>::new(key)).map_err(|error| input::advise(&error.to_string()))
    }
}
