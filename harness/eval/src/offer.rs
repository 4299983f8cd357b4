//! The tools as the model gets them, and the way back from its calls to the server's names.

use std::collections::{BTreeMap, BTreeSet};

use mcpgrill_core::CannotTest;
use mcpgrill_core::report::clients::{ModelView, ToolStatus};
use mcpgrill_protocol::listing::Listing;
use mcpgrill_protocol::schema::{self, Schema};
use mcpgrill_protocol::surface::Surface;
use serde_json::{Value, json};

use crate::model::chat::{Call, Function};

pub(crate) struct Offer {
    pub functions: Vec<Function>,
    /// The server's name for each of `functions`.
    listed_as: Vec<String>,
    /// The server's own schemas, by its names. One that does not compile judges nothing.
    schemas: BTreeMap<String, Schema>,
    /// The server's instructions.
    pub instructions: String,
    /// The tools that the client keeps from its model.
    pub withheld: BTreeSet<String>,
}

impl Offer {
    /// The tools as they are listed, or as the client of `view` passes them on.
    pub fn new(surface: &Surface, view: Option<ModelView>) -> Result<Self, CannotTest> {
        if let Some((_, got)) = surface.failed.iter().find(|(listing, _)| *listing == Listing::TOOLS) {
            return Err(CannotTest(format!("tools/list got {got}")));
        }
        if surface.overlong.contains(&Listing::TOOLS) {
            return Err(CannotTest(Listing::TOOLS.cut_short()));
        }
        let withheld = view.iter().flat_map(|view| &view.withheld).map(|tool| tool.listed_as.clone()).collect();
        let mut all = view.map_or_else(|| Ok(as_listed(surface)), as_passed_on)?;
        let mut seen = BTreeSet::new();
        all.retain(|(function, _)| !function.name.is_empty() && seen.insert(function.name.clone()));
        if all.is_empty() {
            return Err(CannotTest("there is no tool for the model to choose".to_owned()));
        }
        let (functions, listed_as) = all.into_iter().unzip();
        let compiled = surface.tools.iter().rev().map(|tool| (tool.name(), schema::compile(&tool["inputSchema"])));
        Ok(Self {
            functions,
            listed_as,
            schemas: compiled.filter_map(|(name, schema)| Some((name.to_owned(), schema.ok()?))).collect(),
            instructions: surface.instructions.as_str().unwrap_or_default().to_owned(),
            withheld,
        })
    }

    /// The server's name for what the model calls `name`.
    pub fn listed_name(&self, name: &str) -> Option<&str> {
        self.functions.iter().position(|function| function.name == name).map(|at| self.listed_as[at].as_str())
    }

    /// What the model got of the tool that the server calls `listed`.
    pub fn function(&self, listed: &str) -> Option<&Function> {
        self.listed_as.iter().position(|name| name == listed).map(|at| &self.functions[at])
    }

    /// Why no server could take `call`.
    pub fn objection(&self, call: &Call) -> Option<String> {
        match (self.listed_name(&call.name), &call.arguments) {
            (None, _) => Some("there is no such tool".to_owned()),
            (_, Err(_)) => Some("the arguments are not a JSON object".to_owned()),
            (Some(tool), Ok(arguments)) => {
                Some(format!("the arguments break the schema: {}", self.schemas.get(tool)?.violation(arguments)?))
            }
        }
    }
}

fn as_listed(surface: &Surface) -> Vec<(Function, String)> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let function = |tool: &Value| {
        let schema = Some(&tool["inputSchema"]).filter(|schema| schema.is_object()).cloned();
        let schema = schema.unwrap_or_else(|| json!({"type": "object"}));
        Function { name: text(&tool["name"]), description: text(&tool["description"]), schema }
    };
    surface.tools.iter().map(|tool| (function(tool), tool.name().to_owned())).collect()
}

fn as_passed_on(ModelView { client, tools, .. }: ModelView) -> Result<Vec<(Function, String)>, CannotTest> {
    if client.status == ToolStatus::Refused {
        let why = client.reasons().next().map(|rule| rule.phrase()).unwrap_or_default();
        return Err(CannotTest(format!("in {}, no tool of this server reaches a model: {why}", client.title)));
    }
    let passed = tools
        .into_iter()
        .map(|it| (Function { name: it.name, description: it.description, schema: it.schema }, it.listed_as));
    Ok(passed.collect())
}
