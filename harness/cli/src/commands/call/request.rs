//! From the words of `call` to a request.

use mcpgrill_core::BadInput;
use mcpgrill_protocol::argument::{self, Types};
use mcpgrill_protocol::scenario::Operation;
use mcpgrill_protocol::surface::Surface;
use mcpgrill_protocol::text;
use mcpgrill_protocol::tool_policy::ToolPolicy;
use serde_json::{Map, Value, json};

use crate::args::json_object;

#[derive(Debug, clap::Args)]
pub struct RequestArgs {
    /// The tool's name, then its arguments. Each value takes the type that the tool's schema gives it
    #[arg(value_name = "TOOL NAME=VALUE")]
    words: Vec<String>,
    /// Arguments as a JSON object, which are sent as they are. NAME=VALUE is laid over them
    #[arg(long, value_name = "JSON", value_parser = json_object)]
    arguments: Option<Map<String, Value>>,
    /// Read this resource, in place of calling a tool
    #[arg(long, value_name = "URI", conflicts_with_all = ["prompt", "arguments", "words"])]
    resource: Option<String>,
    /// Get this prompt, in place of calling a tool
    #[arg(long, value_name = "NAME")]
    prompt: Option<String>,
}

pub struct Request {
    pub operation: Operation,
    /// The tool's or prompt's name, or the URI.
    pub name: String,
    /// They may hold `{unique}`.
    pub params: Value,
    /// What to add if it fails.
    pub advice: Option<String>,
}

impl RequestArgs {
    /// Takes `word` if it is an argument, or the tool's name and there is no other.
    pub fn reclaim(&mut self, word: &str) -> bool {
        if self.pairs().0.is_none() && self.resource.is_none() {
            self.words.insert(0, word.to_owned());
        } else if word.contains('=') {
            self.words.push(word.to_owned());
        } else {
            return false;
        }
        true
    }

    /// Finds what is wrong whatever the server offers.
    pub fn validate(&self) -> Result<(), BadInput> {
        let (name, pairs) = self.pairs();
        if name.is_none() && self.resource.is_none() {
            return Err(BadInput("name a tool, --resource or --prompt; `mcpgrill tools` shows them".to_owned()));
        }
        match pairs.iter().find(|word| !word.contains('=')) {
            Some(word) => Err(BadInput(format!("`{word}` is not NAME=VALUE; a server's command goes after `--`"))),
            None => Ok(()),
        }
    }

    pub fn resolve(&self, surface: &Surface, policy: &ToolPolicy) -> Result<Request, BadInput> {
        if let Some(uri) = &self.resource {
            let advice = meant(uri, surface.resources.iter().map(|it| &it["uri"]));
            return Ok(Request {
                operation: Operation::Resource,
                name: uri.clone(),
                params: json!({"uri": uri}),
                advice,
            });
        }
        let name = self.pairs().0.unwrap_or_default();
        let (operation, schema, advice) = if self.prompt.is_some() {
            (Operation::Prompt, &Value::Null, meant(name, surface.prompts.iter().map(|it| &it["name"])))
        } else if !policy.may_call_as_given(name) {
            return Err(BadInput(format!("tools.deny or --deny-tool forbids calling {name}")));
        } else {
            let tool = surface.tool(name).ok_or_else(|| {
                let advice = meant(name, surface.tools.iter().map(|tool| &tool["name"]));
                let advice = advice.unwrap_or("`mcpgrill tools` shows those that it does".to_owned());
                BadInput(format!("the server lists no tool `{name}`; {advice}"))
            })?;
            (Operation::Tool(name.to_owned()), &tool["inputSchema"], None)
        };
        let mut arguments = self.arguments.clone().unwrap_or_default();
        for (key, text) in self.pairs().1.iter().filter_map(|pair| pair.split_once('=')) {
            arguments.insert(key.to_owned(), typed(key, text, schema).map_err(BadInput)?);
        }
        Ok(Request { operation, name: name.to_owned(), params: json!({"name": name, "arguments": arguments}), advice })
    }

    /// The name of the tool or prompt, and the words that follow it.
    fn pairs(&self) -> (Option<&str>, &[String]) {
        match (&self.prompt, &self.words[..]) {
            (None, [tool, pairs @ ..]) if !tool.contains('=') => (Some(tool), pairs),
            (prompt, pairs) => (prompt.as_deref(), pairs),
        }
    }
}

fn typed(key: &str, text: &str, schema: &Value) -> Result<Value, String> {
    if let Some(mistake) = argument::unknown(key, schema) {
        return Err(format!("{mistake} (--arguments sends it all the same)"));
    }
    let property = argument::inner(schema, Some(key), schema);
    Types::of(property, schema).read(text).map_err(|problem| format!("{key}: {problem}"))
}

fn meant<'a>(word: &str, known: impl Iterator<Item = &'a Value>) -> Option<String> {
    let near = text::nearest(word, known.filter_map(Value::as_str)).filter(|near| *near != word)?;
    Some(format!("did you mean `{near}`?"))
}
