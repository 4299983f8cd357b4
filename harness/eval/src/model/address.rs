//! Which API is spoken, where, and with which key.

use http::{HeaderMap, HeaderValue};
use mcpgrill_core::BadInput;
use mcpgrill_core::config::{is_loopback, names_a_secret, parse_url};
use mcpgrill_core::target::Target;
use url::{Position, Url};

use super::anthropic;

const OPENAI_KEY: &str = "OPENAI_API_KEY";
const ANTHROPIC_KEY: &str = "ANTHROPIC_API_KEY";
const GEMINI_KEY: &str = "GEMINI_API_KEY";
/// The hosts that take no request without a key, and the variable of each.
const HOSTED: [(&str, &str); 3] = [
    ("api.openai.com", OPENAI_KEY),
    ("api.anthropic.com", ANTHROPIC_KEY),
    ("generativelanguage.googleapis.com", GEMINI_KEY),
];
/// A shorter key is a word such as `ollama`, for a server that wants none. Hiding it would garble the tools.
const SHORTEST_SECRET: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Api {
    OpenAi,
    Anthropic,
}

/// It has no `Debug`, since it holds the key.
pub struct Address {
    pub(super) api: Api,
    pub(super) url: Url,
    pub(super) key_variable: String,
    key: Option<String>,
}

impl Address {
    /// What is not given follows from the model's name and the variables that the API's own SDK reads.
    pub fn find(
        model: &str,
        api: Option<Api>,
        base: Option<&str>,
        key_variable: Option<&str>,
    ) -> Result<Self, BadInput> {
        let api =
            api.unwrap_or(if base.is_none() && model.starts_with("claude") { Api::Anthropic } else { Api::OpenAi });
        let (url_variable, usual_url, usual_key) = match api {
            Api::OpenAi => ("OPENAI_BASE_URL", "https://api.openai.com/v1", OPENAI_KEY),
            Api::Anthropic => ("ANTHROPIC_BASE_URL", "https://api.anthropic.com", ANTHROPIC_KEY),
        };
        let origin = if base.is_some() { "--base-url" } else { url_variable };
        let base = base.map(str::to_owned).or_else(|| variable(url_variable)).unwrap_or(usual_url.to_owned());
        let url = endpoint(api, &base).map_err(|mistake| BadInput(format!("{origin}: {mistake}")))?;

        let hosted = HOSTED.iter().find(|(host, _)| url.domain() == Some(host)).map(|(_, variable)| *variable);
        let needed = key_variable.or(hosted);
        let key_variable = needed.unwrap_or(usual_key).to_owned();
        let key = variable(&key_variable);
        match &key {
            // The word after --key-env may be the key itself, given by mistake.
            None if needed.is_some() && needed != hosted => {
                Err(BadInput("the variable that --key-env names is not set".to_owned()))
            }
            None if needed.is_some() => Err(BadInput(format!(
                "{} wants a key, and {key_variable} is not set; for a local model, pass --base-url",
                url.host_str().unwrap_or_default()
            ))),
            Some(key) if HeaderValue::try_from(key).is_err() => {
                Err(BadInput(format!("{key_variable} has a character that HTTP does not allow")))
            }
            _ => Ok(Self { api, url, key_variable, key }),
        }
    }

    /// Keeps the keys of model APIs out of all output, and away from a launched server.
    pub fn hide_keys_from(&self, target: &mut Target) {
        for name in [OPENAI_KEY, ANTHROPIC_KEY, GEMINI_KEY, &self.key_variable] {
            target.withheld_env.push(name.to_owned());
            variable(name).filter(|key| key.len() >= SHORTEST_SECRET).inspect(|key| target.scrubber.secret(key));
        }
        let in_url = self.url.query_pairs().filter(|(name, _)| names_a_secret(name));
        in_url.for_each(|(_, value)| target.scrubber.secret(&value));
    }

    /// The URL without its query, which may hold a key.
    pub fn shown(&self) -> &str {
        &self.url[..Position::AfterPath]
    }

    /// In words that follow the URL.
    pub(crate) fn key_in_words(&self) -> String {
        let is_exposed = self.url.scheme() == "http" && !is_loopback(&self.url);
        match &self.key {
            Some(_) if is_exposed => format!("with the key in {}, UNENCRYPTED", self.key_variable),
            Some(_) => format!("with the key in {}", self.key_variable),
            None => "with no key".to_owned(),
        }
    }

    pub(super) fn headers(&self) -> HeaderMap {
        let (key, version) = match self.api {
            Api::OpenAi => (self.key.as_ref().map(|key| ("authorization", format!("Bearer {key}"))), None),
            Api::Anthropic => (self.key.clone().map(|key| ("x-api-key", key)), Some(anthropic::VERSION)),
        };
        let plain =
            version.map(|it| ("anthropic-version", it)).into_iter().chain([("content-type", "application/json")]);
        let all = key.into_iter().chain(plain.map(|(name, value)| (name, value.to_owned())));
        all.filter_map(|(name, value)| Some((name.parse().ok()?, value.try_into().ok()?))).collect()
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// People give the base that the SDK wants, or all that they saw in a `curl` command.
fn endpoint(api: Api, base: &str) -> Result<Url, String> {
    let mut url = parse_url(base)?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("the URL may hold no user or password; put the key in a variable, and see --key-env".to_owned());
    }
    let given = url.path().trim_end_matches('/');
    let path = match api {
        Api::OpenAi => format!("{}/chat/completions", given.trim_end_matches("/chat/completions")),
        Api::Anthropic => format!("{}/v1/messages", given.trim_end_matches("/messages").trim_end_matches("/v1")),
    };
    url.set_path(&path);
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_is_completed_however_much_of_the_path_it_has() {
        for base in ["http://a/v1", "http://a/v1/", "http://a/v1/chat/completions"] {
            assert_eq!(endpoint(Api::OpenAi, base).unwrap().as_str(), "http://a/v1/chat/completions");
        }
        for base in ["http://a", "http://a/v1/", "http://a/v1/messages"] {
            assert_eq!(endpoint(Api::Anthropic, base).unwrap().as_str(), "http://a/v1/messages");
        }
        assert_eq!(endpoint(Api::OpenAi, "http://a/b?v=1").unwrap().as_str(), "http://a/b/chat/completions?v=1");
    }
}
