//! The arguments that say which model is asked, and what that may cost.

use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::time::Duration;

use mcpgrill_core::BadInput;
use mcpgrill_core::config::parse_duration;
use mcpgrill_core::target::Target;
use mcpgrill_eval::{Address, Api, Cache, Model, Settings};

use crate::args::words::flag;

const CACHE: &str = ".mcpgrill-cache";
const NO_MODEL: &str = "\
name a model with --model.

A local one costs nothing. Start either of these, then run this command again with the flags below it:

  ollama pull qwen3:4b && ollama serve
    --model qwen3:4b --base-url http://127.0.0.1:11434/v1

  llama-server --jinja -hf Qwen/Qwen3-4B-GGUF
    --model qwen3-4b --base-url http://127.0.0.1:8080/v1

For a hosted one, set OPENAI_API_KEY and pass --model NAME, or set ANTHROPIC_API_KEY and add --api anthropic.";

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Model")]
pub struct ModelArgs {
    /// The model, as its API names it
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// openai for Chat Completions, which llama.cpp, Ollama, vLLM and Gemini also speak, or anthropic for Messages
    /// [default: openai, or anthropic for claude-* with no --base-url]
    #[arg(long, value_name = "API", value_parser = api)]
    api: Option<Api>,
    /// Where the API is, such as http://127.0.0.1:8080/v1 [default: OPENAI_BASE_URL or ANTHROPIC_BASE_URL, or else
    /// the hosted one]
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The variable that holds the key [default: OPENAI_API_KEY, ANTHROPIC_API_KEY or GEMINI_API_KEY]
    #[arg(long, value_name = "NAME")]
    key_env: Option<String>,
    /// How freely the model answers, from 0 to 2 [default: the API's own]
    #[arg(long, value_name = "T", value_parser = temperature)]
    temperature: Option<f64>,
    /// The most tokens in one answer
    #[arg(long, value_name = "N", default_value = "4096")]
    max_tokens: NonZeroU64,
    /// Send no further request once the run has spent so many tokens. With 0, only the cache answers
    #[arg(long, value_name = "N", default_value = "2000000")]
    token_budget: u64,
    /// How long one answer may take
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = parse_duration)]
    model_timeout: Duration,
    /// The folder of cached answers [default: .mcpgrill-cache beside CASES]
    #[arg(long, value_name = "FOLDER")]
    cache: Option<PathBuf>,
    /// Neither read nor write the cache
    #[arg(long, conflicts_with = "cache")]
    no_cache: bool,
}

impl ModelArgs {
    fn name(&self) -> Result<&str, BadInput> {
        self.model.as_deref().ok_or_else(|| BadInput(NO_MODEL.to_owned()))
    }

    /// The model, whose key `target` learns to hide.
    pub fn open(&self, target: &mut Target, cases: &Path) -> Result<Model, BadInput> {
        let name = self.name()?.to_owned();
        let address = Address::find(&name, self.api, self.base_url.as_deref(), self.key_env.as_deref())?;
        address.hide_keys_from(target);
        let folder = self.cache.clone().unwrap_or_else(|| cases.with_file_name(CACHE));
        let settings = Settings {
            name,
            address,
            temperature: self.temperature,
            max_tokens: self.max_tokens.get(),
            budget: self.token_budget,
            timeout: self.model_timeout,
            cache: (!self.no_cache).then(|| Cache::open(&folder)).transpose()?,
        };
        Ok(Model::new(settings, target.scrubber.clone()))
    }

    /// The flags that make a repeated run send the same requests.
    pub fn words(&self) -> Vec<String> {
        [
            flag("--model", &self.model),
            flag("--api", self.api),
            flag("--base-url", &self.base_url),
            flag("--key-env", &self.key_env),
            flag("--temperature", self.temperature),
            flag("--max-tokens", [self.max_tokens]),
            flag("--cache", self.cache.iter().map(|path| path.display())),
        ]
        .concat()
    }
}

fn api(text: &str) -> Result<Api, &'static str> {
    text.parse().map_err(|_| "the APIs are openai and anthropic; most others speak openai, at their own --base-url")
}

fn temperature(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|it| (0.0..=2.0).contains(it)).ok_or("not a number from 0 to 2")
}
