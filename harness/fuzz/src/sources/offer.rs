//! What a server offers, sorted into what gets input and what is left alone.

use std::collections::BTreeSet;
use std::rc::Rc;

use mcpgrill_core::report::fuzz::LeftAlone;
use mcpgrill_protocol::generate::{Schema, random};
use mcpgrill_protocol::surface::Tool;
use mcpgrill_protocol::tool_policy::Access;
use mcpgrill_protocol::{marker, uri_template};
use serde_json::{Map, Value, json};

use super::{Arguments, Disorder, Input, Record, Source};
use crate::case::step::{CALL_TOOL, GET_PROMPT, READ_RESOURCE, Step};
use crate::oracle::Oracle;
use crate::plan::Plan;

/// Without arguments, every case is the same but for the server's state.
const CASES_WITHOUT_ARGUMENTS: u64 = 16;
/// One disordered sequence is sent for this many cases of a tool, since each waits on a no-op.
const CASES_FOR_A_SEQUENCE: u64 = 8;
const FIXED_RESOURCES: usize = 4;
/// A URI in one of these schemes names a file or a host.
const OUTWARD_SCHEMES: [&str; 5] = ["file:", "http:", "https:", "ftp:", "{"];

pub(crate) struct Offer<'a> {
    oracle: &'a Oracle,
    plan: &'a Plan,
    names: BTreeSet<String>,
    /// Those that only read come first, so that they meet the server's first state too.
    pub sources: Vec<Source>,
    pub left_alone: Vec<LeftAlone>,
}

impl<'a> Offer<'a> {
    pub fn of(oracle: &'a Oracle, plan: &'a Plan) -> Self {
        let mut offer = Self { oracle, plan, names: BTreeSet::new(), sources: Vec::new(), left_alone: Vec::new() };
        let surface = &oracle.surface;
        surface.tools.iter().for_each(|tool| offer.add_tool(tool));
        surface.prompts.iter().for_each(|prompt| offer.add_prompt(prompt));
        let fixed = surface.resources.iter().filter_map(|resource| resource["uri"].as_str());
        let fixed = fixed.filter(|uri| !uri.contains('{') && !leads_outward(uri)).take(FIXED_RESOURCES);
        let templates = surface.resource_templates.iter().filter_map(|template| template["uriTemplate"].as_str());
        fixed.chain(templates).for_each(|template| offer.add_template(template));
        for listing in surface.listings() {
            offer.add_strings(Step::new(listing.method, None, Value::Null), [("cursor", true)].into_iter());
        }
        offer.note_idle_examples();
        offer.sources.sort_by_key(Source::writes);
        offer.add_disorder();
        offer
    }

    fn add_tool(&mut self, tool: &Tool) {
        let name = tool.name();
        let reason = match self.oracle.schemas.get(name) {
            None if self.oracle.policy.access(name) == Access::Denied => {
                "denied by tools.deny or --deny-tool".to_owned()
            }
            None => "not marked read-only and closed-world; allow it with --allow-tool".to_owned(),
            Some(_) if tool.runs_only_as_task() => "it runs only as a task".to_owned(),
            Some(Err(problem)) => format!("its inputSchema cannot be used: {problem}"),
            Some(Ok(schema)) => {
                let writes = !tool.is_read_only();
                return self.add(Step::new(CALL_TOOL, Some(name), Value::Null), Rc::clone(schema), writes);
            }
        };
        self.leave(name, reason);
    }

    fn add_prompt(&mut self, prompt: &Value) {
        let arguments = prompt["arguments"].as_array().into_iter().flatten();
        let named = arguments.filter_map(|argument| Some((argument["name"].as_str()?, argument["required"] == true)));
        self.add_strings(Step::new(GET_PROMPT, Some(prompt["name"].as_str().unwrap_or_default()), Value::Null), named);
    }

    fn add_template(&mut self, template: &str) {
        if leads_outward(template) {
            return self.leave(template, "its URIs name files or hosts".to_owned());
        } else if template.contains('{') && !uri_template::is_valid(template) {
            return self.leave(template, "it is not a valid URI template".to_owned());
        }
        let variables = uri_template::variables(template);
        let variables = variables.iter().map(|name| (name.as_str(), true));
        self.add_strings(Step::new(READ_RESOURCE, Some(template), Value::Null), variables);
    }

    /// Adds requests whose arguments are these strings, each with whether it is required.
    fn add_strings<'n>(&mut self, blank: Step, arguments: impl Iterator<Item = (&'n str, bool)>) {
        let (mut properties, mut required) = (Map::new(), BTreeSet::new());
        for (name, is_required) in arguments {
            properties.insert(name.to_owned(), json!({"type": "string"}));
            required.extend(is_required.then_some(name));
        }
        match Schema::of_arguments(&json!({"properties": properties, "required": required})) {
            Ok(schema) => self.add(blank, Rc::new(schema), false),
            Err(problem) => self.leave(&blank.subject(), problem),
        }
    }

    fn add(&mut self, blank: Step, schema: Rc<Schema>, writes: bool) {
        let target = &self.oracle.target;
        let given = blank.name.as_ref().and_then(|name| target.fuzz.examples.get(name)).into_iter().flatten();
        let probed =
            target.probes.get("ok").filter(|probe| probe.tool.is_some() && probe.tool.as_deref() == blank.tool());
        let unmarked = |(name, value): (&String, _)| (name.clone(), marker::fill(value, marker::PLACEHOLDER, "aqv"));
        let examples = given.chain(probed.map(|probe| &probe.arguments)).map(|all| all.iter().map(unmarked).collect());
        let quota = self.plan.cases.min(if schema.has_members() { u64::MAX } else { CASES_WITHOUT_ARGUMENTS });
        let (name, examples) = (blank.subject(), examples.collect());
        self.push(name, Input::Arguments(Box::new(Arguments { blank, schema, examples, writes })), quota);
    }

    fn note_idle_examples(&mut self) {
        let surface = &self.oracle.surface;
        let items = surface.tools.iter().map(|tool| &tool.0).chain(&surface.prompts).chain(&surface.resource_templates);
        let is_listed = |name: &str| items.clone().any(|item| item["name"] == name || item["uriTemplate"] == name);
        for name in self.oracle.target.fuzz.examples.keys().filter(|name| !is_listed(name)) {
            self.leave(name, "fuzz.examples names it, but the server does not list it".to_owned());
        }
    }

    fn add_disorder(&mut self) {
        if !self.oracle.target.is_expendable() {
            let reason = "they might kill the server; let mcpgrill launch it, or pass --allow-destructive";
            return self.leave("disordered messages and huge values", reason.to_owned());
        }
        for disorder in Disorder::ALL {
            let quota = self.plan.cases.div_ceil(CASES_FOR_A_SEQUENCE);
            self.push(disorder.name().to_owned(), Input::Disorder(disorder), quota);
        }
    }

    fn push(&mut self, name: String, input: Input, quota: u64) {
        if self.is_chosen(&name) && self.names.insert(name.clone()) {
            let runner = random::runner(self.plan.seed, &name);
            self.sources.push(Source { name, input, quota, runner, record: Record::default() });
        }
    }

    fn is_chosen(&self, name: &str) -> bool {
        self.plan.only.is_empty() || self.plan.only.matches(name)
    }

    fn leave(&mut self, name: &str, reason: String) {
        let scrubber = &self.oracle.target.scrubber;
        let left = LeftAlone { name: scrubber.text(name), reason: scrubber.text(&reason) };
        self.left_alone.extend(self.is_chosen(name).then_some(left));
    }
}

fn leads_outward(uri: &str) -> bool {
    OUTWARD_SCHEMES.iter().any(|scheme| uri.to_ascii_lowercase().starts_with(scheme))
}
