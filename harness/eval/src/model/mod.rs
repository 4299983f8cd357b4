//! A model behind its API: cached, within a budget, and left alone once it is plainly down.

mod address;
mod anthropic;
mod cache;
pub(crate) mod chat;
mod openai;
mod sending;

use std::cell::{Cell, RefCell};
use std::time::Duration;

pub use address::{Address, Api};
pub use cache::Cache;
use chat::{Answer, Chat};
use mcpgrill_core::config::Config;
use mcpgrill_core::report::eval::Tokens;
use mcpgrill_core::scrub::Scrubber;
use mcpgrill_protocol::tokens::BYTES_IN_A_TOKEN;
use sending::{Failure, Reach};
use serde_json::Value;

/// So many requests in a row that fail through all their retries show that the API is down.
const MOST_FAILURES: usize = 4;

pub struct Settings {
    pub name: String,
    pub address: Address,
    pub temperature: Option<f64>,
    /// Of one answer.
    pub max_tokens: u64,
    /// No request is sent once the run has spent so many tokens.
    pub budget: u64,
    pub timeout: Duration,
    pub cache: Option<Cache>,
}

pub struct Model {
    pub(crate) settings: Settings,
    /// Not the target's: its headers, certificates and `--insecure` are for the target alone.
    network: Config,
    scrubber: Scrubber,
    usage: Cell<Usage>,
    failures_in_a_row: Cell<usize>,
    /// Why no further request is sent.
    stopped: RefCell<Option<String>>,
    /// Why an answer could not be kept.
    pub(crate) cache_problem: RefCell<Option<String>>,
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Usage {
    /// Of all answers, cached or not.
    pub tokens: Tokens,
    pub spent: u64,
    pub fresh_answers: u64,
    pub cached_answers: u64,
}

impl Model {
    pub fn new(settings: Settings, scrubber: Scrubber) -> Self {
        let mut network = Config::default();
        network.limits.timeout = settings.timeout;
        let (usage, failures_in_a_row, stopped, cache_problem) = Default::default();
        Self { settings, network, scrubber, usage, failures_in_a_row, stopped, cache_problem }
    }

    pub(crate) fn usage(&self) -> Usage {
        self.usage.get()
    }

    pub(crate) fn api(&self) -> Api {
        self.settings.address.api
    }

    /// Where requests go, for the user to read before they do.
    pub(crate) fn destination(&self) -> String {
        let Settings { name, address, .. } = &self.settings;
        format!("{name} at {}, {}", address.shown(), address.key_in_words())
    }

    /// The model's next turn, or why there is none. `sample` tells apart the repeats of one request.
    pub(crate) async fn ask(&self, chat: &Chat<'_>, sample: usize) -> Result<Answer, String> {
        let request = self.request(chat);
        let entry =
            self.settings.cache.as_ref().map(|it| it.entry(self.settings.address.url.as_str(), &request, sample));
        if let Some(answer) = entry.as_ref().and_then(|entry| self.read(&entry.read()?, chat)) {
            self.count(&request, &answer, true);
            return Ok(answer);
        }
        let sent = self.send(&request).await?;
        let mut body = serde_json::from_slice(&sent).unwrap_or_default();
        self.scrubber.json(&mut body);
        let answer = self.read(&body, chat).ok_or_else(|| {
            let said = sending::said(&sent, &self.scrubber);
            format!("the model's API gave no answer in the form of --api {}: {said}", self.api())
        })?;
        if let Some(Err(cause)) = entry.map(|entry| entry.write(&body)) {
            self.cache_problem.replace(Some(format!("not every answer was cached: {cause}")));
        }
        self.count(&request, &answer, false);
        Ok(answer)
    }

    fn request(&self, chat: &Chat) -> String {
        let Settings { name, address, temperature, max_tokens, .. } = &self.settings;
        let (mut body, limit) = match address.api {
            Api::OpenAi => (openai::request(chat), openai::name_of_the_token_limit(&address.url)),
            Api::Anthropic => (anthropic::request(chat), "max_tokens"),
        };
        // The target's secrets are none of the API's business.
        self.scrubber.json(&mut body);
        (body["model"], body[limit]) = (name[..].into(), (*max_tokens).into());
        if let Some(temperature) = *temperature {
            body["temperature"] = temperature.into();
        }
        body.to_string()
    }

    fn read(&self, body: &Value, chat: &Chat) -> Option<Answer> {
        match self.api() {
            Api::OpenAi => openai::answer(body, chat.messages.len()),
            Api::Anthropic => anthropic::answer(body),
        }
    }

    async fn send(&self, request: &str) -> Result<Vec<u8>, String> {
        self.stopped.borrow().clone().map_or(Ok(()), Err)?;
        if self.usage().spent >= self.settings.budget {
            return Err(format!("the run spent its {} tokens (--token-budget)", self.settings.budget));
        }
        let sent = sending::post(&self.settings.address, &self.network, request, &self.scrubber).await;
        let is_doubtful = matches!(sent, Err(Failure { reach: Reach::Unknown, .. }));
        self.failures_in_a_row.update(|count| if is_doubtful { count + 1 } else { 0 });
        sent.map_err(|Failure { reason, reach }| {
            if reach == Reach::EveryRequest || self.failures_in_a_row.get() >= MOST_FAILURES {
                self.stopped.replace(Some(reason.clone()));
            }
            reason
        })
    }

    fn count(&self, request: &str, answer: &Answer, is_cached: bool) {
        let estimate = |text: &str| (text.len() / BYTES_IN_A_TOKEN) as u64;
        let estimated = || Tokens { input: estimate(request), output: estimate(&answer.turn.to_string()) };
        let (tokens, mut usage) = (answer.tokens.unwrap_or_else(estimated), self.usage());
        usage.tokens.add(tokens);
        if is_cached {
            usage.cached_answers += 1;
        } else {
            (usage.fresh_answers, usage.spent) = (usage.fresh_answers + 1, usage.spent.saturating_add(tokens.total()));
        }
        self.usage.set(usage);
    }
}
