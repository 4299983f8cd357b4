//! Asking the client for input: a request after a handshake, or an `input_required` result.
//!
//! A tool is written once, as if it could wait for each answer. Without a handshake a missing answer pauses it, and
//! the retry runs it again from the top, with the answers so far taken from the `requestState`.

mod requests;
pub mod state;

use std::time::Duration;

use serde_json::{Map, Value, json};
use smart_default::SmartDefault;

use crate::call::Call;
use crate::orders::tool::failure;
use crate::rpc::{Answer, Error, MISSING_CAPABILITY};

pub const SAMPLING: &str = "sampling/createMessage";
pub const ELICITATION: &str = "elicitation/create";
pub const ROOTS: &str = "roots/list";
pub const URL_ELICITATION_REQUIRED: i64 = -32042;
const FORMS_SINCE: &str = "2025-06-18";
const MODES_SINCE: &str = "2025-11-25";

#[derive(Debug, SmartDefault)]
pub struct Settings {
    /// How long an answer is waited for, and a `requestState` honoured.
    #[default(Duration::from_secs(60))]
    pub timeout: Duration,
    /// Sends the user to a URL with error -32042, in the revision that has it.
    pub visits_by_error: bool,
    pub notary: state::Notary,
}

/// What a call answers when it cannot go on.
#[derive(Debug)]
pub struct Pause(Answer);

impl Pause {
    pub fn failure(text: &str) -> Self {
        Self(Ok(failure(text)))
    }
}

impl From<Error> for Pause {
    fn from(error: Error) -> Self {
        Self(Err(error))
    }
}

pub type Outcome = Result<Value, Pause>;

/// The answer of a tool that holds a [`Dialogue`].
pub async fn conclude(tool: impl Future<Output = Outcome>) -> Answer {
    tool.await.map_or_else(|Pause(answer)| answer, Ok)
}

/// The questions of one call, each under a key of its own.
#[derive(Debug)]
pub struct Dialogue<'a> {
    call: &'a Call,
    answers: Map<String, Value>,
}

impl<'a> Dialogue<'a> {
    pub fn resume(call: &'a Call) -> Result<Self, Error> {
        Ok(Self { call, answers: if call.is_stateless() { state::answers(call)? } else { Map::new() } })
    }

    /// Whether the client declares the capability at a path such as `/sampling/tools`.
    pub fn offers(&self, path: &str) -> bool {
        self.call.client_capabilities().pointer(path).is_some_and(Value::is_object)
    }

    /// The URIs of the client's roots.
    pub async fn roots(&self) -> Result<Vec<String>, Pause> {
        self.require(self.offers("/roots"), json!({"roots": {}}))?;
        let answer = self.ask("roots", ROOTS, json!({})).await?;
        let roots = answer["roots"].as_array().into_iter().flatten();
        Ok(roots.filter_map(|root| root["uri"].as_str()).map(str::to_owned).collect())
    }

    /// The next message of the client's model.
    pub async fn sample(&self, key: &str, params: Value) -> Outcome {
        self.require(self.offers("/sampling"), json!({"sampling": {}}))?;
        if !self.call.is_stateless() && self.offers("/tasks/requests/sampling/createMessage") {
            return requests::as_task(self.call, SAMPLING, params).await;
        }
        self.ask(key, SAMPLING, params).await
    }

    /// What the user entered, which fits `schema`.
    pub async fn form(&self, key: &str, message: &str, schema: Value) -> Outcome {
        let is_offered =
            self.offers("/elicitation/form") || (self.offers("/elicitation") && !self.offers("/elicitation/url"));
        self.require(is_offered && self.call.revision() >= FORMS_SINCE, json!({"elicitation": {"form": {}}}))?;
        let answer = self.elicit(key, json!({"message": message, "requestedSchema": schema})).await?;
        if !jsonschema::is_valid(&schema, &answer["content"]) {
            return Err(Pause::failure("The answer does not fit the form."));
        }
        Ok(answer["content"].clone())
    }

    /// Sends the user to `page`, and returns once they have agreed to go.
    pub async fn visit(&self, key: &str, message: &str, page: &str) -> Result<(), Pause> {
        let is_offered = self.offers("/elicitation/url") && self.call.revision() >= MODES_SINCE;
        self.require(is_offered, json!({"elicitation": {"url": {}}}))?;
        let id = format!("{:032x}", rand::random::<u128>());
        let mut params = json!({"mode": "url", "message": message, "url": format!("{page}?visit={id}")});
        if self.call.is_stateless() {
            return self.elicit(key, params).await.map(drop);
        }
        params["elicitationId"] = json!(id);
        if self.call.server.settings.asking.visits_by_error {
            let data = json!({"elicitations": [params]});
            return Err(Error::new(URL_ELICITATION_REQUIRED, message).with_data(data).into());
        }
        self.elicit(key, params).await?;
        // No page stands behind the URL, so the visit is over as soon as it is agreed.
        self.call.notify("notifications/elicitation/complete", json!({"elicitationId": id}));
        Ok(())
    }

    async fn elicit(&self, key: &str, params: Value) -> Outcome {
        let answer = self.ask(key, ELICITATION, params).await?;
        match answer["action"].as_str() {
            Some("accept") => Ok(answer),
            Some("decline") => Err(Pause::failure("The user declined.")),
            _ => Err(Pause::failure("The user dismissed the question.")),
        }
    }

    async fn ask(&self, key: &str, method: &str, params: Value) -> Outcome {
        if !self.call.is_stateless() {
            return requests::send(self.call, method, params).await;
        }
        self.answers.get(key).cloned().ok_or_else(|| {
            Pause(Ok(json!({
                "resultType": "input_required",
                "inputRequests": {key: {"method": method, "params": params}},
                "requestState": state::issue(self.call, key, &self.answers),
            })))
        })
    }

    fn require(&self, is_offered: bool, capabilities: Value) -> Result<(), Pause> {
        if is_offered {
            return Ok(());
        }
        let problem = format!("This tool needs a client that declares {capabilities}");
        if !self.call.is_stateless() {
            return Err(Pause::failure(&problem));
        }
        Err(Error::new(MISSING_CAPABILITY, problem).with_data(json!({"requiredCapabilities": capabilities})).into())
    }
}
