//! The scenario that the calls so far make.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use mcpgrill_core::config::scenario::draft::{self, DraftStep};
use mcpgrill_core::config::{names_a_credential, variable_name};
use mcpgrill_core::scrub::Scrubber;
use mcpgrill_core::transcript::Message;
use mcpgrill_protocol::scenario::{Answer, Operation};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::offers::{self, Offer, Offers};

const MOST_STEPS: usize = 1000;
const MOST_BYTES: usize = 4 << 20;
const MOST_ANSWER_BYTES: usize = 64 << 10;
/// A shorter pause is the client's own work, and no thought.
const SHORTEST_THINK: Duration = Duration::from_millis(10);

/// Something that passed, and that the scenario should know of.
#[derive(Debug)]
pub enum Seen {
    /// The server's response to a request.
    Call(Message),
    /// The result with which the client answered one of the server's requests.
    Answer(Value),
}

/// It can be saved, for a client that launches its server anew for each call.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Script {
    #[serde(skip)]
    scrubber: Scrubber,
    steps: Vec<Recorded>,
    offers: Offers,
    names: BTreeSet<String>,
    /// What the client answered the server's own requests with.
    answers: Map<String, Value>,
    bytes: usize,
    is_full: bool,
}

#[derive(Debug, Serialize, Deserialize)]
struct Recorded {
    step: Vec<(String, Value)>,
    captures: Map<String, Value>,
    answered: SystemTime,
    think: Duration,
}

impl Script {
    pub fn add_all(&mut self, seen: Vec<Seen>, scrubber: &Scrubber) {
        self.scrubber = scrubber.clone();
        let now = SystemTime::now();
        for seen in seen {
            match seen {
                Seen::Answer(result) => self.add_answer(&result),
                Seen::Call(response) => {
                    let Some(request) = &response.request else { continue };
                    let answer = response.get("result").map_or(Answer::Error(&response["error"]), Answer::Result);
                    self.add(request, answer, [request.exchange.at, response.frame.at].map(|at| now - at.elapsed()));
                }
            }
        }
    }

    /// What it has left out, if anything.
    pub fn shortfall(&self) -> Option<String> {
        self.is_full.then(|| format!("the scenario holds only the first calls: at most {MOST_STEPS}, of 4 MiB in all"))
    }

    pub fn steps(&self) -> usize {
        self.steps.len()
    }

    fn add(&mut self, request: &Value, answer: Answer, [sent, answered]: [SystemTime; 2]) {
        let (method, params) = (request["method"].as_str().unwrap_or_default(), &request["params"]);
        // A list's step reads all its pages.
        let Some((operation, _)) = DraftStep::sending(method, params).filter(|_| params["cursor"].is_null()) else {
            return;
        };
        self.bytes += params.to_string().len();
        self.is_full |= self.steps.len() >= MOST_STEPS || self.bytes > MOST_BYTES;
        if self.is_full {
            return;
        }
        let (uri, arguments) = (self.spell("uri", &params["uri"]), self.spell("", &params["arguments"]));
        let spelled = json!({"name": params["name"], "uri": uri, "arguments": arguments});
        let Some((_, mut step)) = DraftStep::sending(method, &spelled) else { return };
        step.expect_outcome(answer);
        // What a server lists is there under the same name next time.
        if matches!(operation, Operation::Tool(_) | Operation::Resource)
            && !step.0.iter().any(|(key, _)| *key == "error")
        {
            let label = operation.tool().unwrap_or_default();
            self.offers.add(self.steps.len(), label, &answer.document(&operation), &params["arguments"]);
        }
        if let Some(last) = self.steps.last_mut() {
            last.think = sent.duration_since(last.answered).unwrap_or_default();
        }
        let step = step.0.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
        self.steps.push(Recorded { step, captures: Map::new(), answered, think: Duration::ZERO });
    }

    fn add_answer(&mut self, result: &Value) {
        let (key, value) = match (&result["action"], &result["content"], result["roots"].as_array()) {
            (Value::String(_), Value::Object(fields), _) => {
                let earlier = self.answers.get("elicitation").and_then(Value::as_object).into_iter().flatten();
                let all = earlier.chain(fields).filter(|(_, value)| !value.is_null());
                ("elicitation", Map::from_iter(all.map(|(name, value)| (name.clone(), value.clone()))).into())
            }
            (Value::String(action), ..) if ["accept", "decline", "cancel"].contains(&&**action) => {
                ("elicitation", json!(action))
            }
            (_, content, _) if content["text"].is_string() => ("sampling", content["text"].clone()),
            (.., Some(roots)) => ("roots", roots.iter().filter_map(|root| root["uri"].as_str()).collect()),
            _ => return,
        };
        if value.to_string().len() <= MOST_ANSWER_BYTES {
            self.answers.insert(key.to_owned(), value);
        }
    }

    pub fn to_toml(&self, name: &str) -> String {
        let answers =
            (!self.answers.is_empty()).then(|| ("answer", draft::spell(&json!(self.answers), &self.scrubber)));
        let mut text = draft::heading(name, &Vec::from_iter([("recorded", json!(true))].into_iter().chain(answers)));
        for Recorded { step, captures, think, .. } in &self.steps {
            let mut step = DraftStep(step.iter().map(|(key, value)| (key.as_str(), value.clone())).collect());
            step.0.extend((!captures.is_empty()).then(|| ("capture", json!(captures))));
            step.0.extend((*think >= SHORTEST_THINK).then(|| ("think", json!(format!("{}ms", think.as_millis())))));
            text += &step.to_toml();
        }
        text
    }

    /// `value` as the file writes it, with a placeholder for whatever came from a result.
    fn spell(&mut self, name: &str, value: &Value) -> Value {
        if let Some(offer) = self.offers.source(name, value).cloned() {
            return self.placeholder(&offer).into();
        }
        match value {
            Value::Object(members) => {
                let spelled = members.iter().map(|(name, member)| (self.scrubber.text(name), self.spell(name, member)));
                Map::from_iter(spelled).into()
            }
            Value::Array(items) => items.iter().map(|item| self.spell(name, item)).collect(),
            Value::String(secret) if names_a_credential(name) => {
                self.scrubber.secret(secret);
                format!("${{{}}}", variable_name(name)).into()
            }
            Value::String(text) => {
                let spelled = draft::spell(value, &self.scrubber);
                let spelled = self.with_placeholders(spelled.as_str().unwrap_or(text));
                self.offers.note_given(name, value);
                spelled.into()
            }
            plain => plain.clone(),
        }
    }

    /// For an id within a longer text, such as a URI.
    fn with_placeholders(&mut self, text: &str) -> String {
        let (mut spelled, mut done) = (String::new(), 0);
        for (start, word) in offers::ids_in(text) {
            if let Some(offer) = self.offers.source("", &json!(word)).filter(|_| !text[..start].ends_with('{')).cloned()
            {
                spelled.extend([&text[done..start], &self.placeholder(&offer)]);
                done = start + word.len();
            }
        }
        spelled + &text[done..]
    }

    /// Has the step that made `offer` capture it.
    fn placeholder(&mut self, offer: &Offer) -> String {
        let captures = &mut self.steps[offer.step].captures;
        let name = captures.iter().find(|(_, capture)| **capture == offer.capture).map(|(name, _)| name.clone());
        let name = name.unwrap_or_else(|| {
            let is_usable =
                offer.name.starts_with(char::is_alphabetic) && !["unique", "scratch"].contains(&&*offer.name);
            let stem = if is_usable { offer.name.replace(|c: char| !c.is_alphanumeric(), "_") } else { "value".into() };
            let mut names = [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}_{number}")));
            names.find(|name| self.names.insert(name.clone())).unwrap_or_default()
        });
        captures.insert(name.clone(), offer.capture.clone());
        format!("{{{name}}}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn recorded(calls: Value) -> String {
        let mut script = Script::default();
        for call in calls.as_array().unwrap() {
            let request = json!({"method": "tools/call", "params": {"name": call[0], "arguments": call[1]}});
            let text = call[2].as_str().map_or(call[2].to_string(), str::to_owned);
            script.add(&request, Answer::Result(&json!({"content": [{"text": text}]})), [SystemTime::UNIX_EPOCH; 2]);
        }
        let text = script.to_toml("A");
        mcpgrill_core::config::scenario::parse(&text.replace("${", "{{"), "a.toml".as_ref(), &script.scrubber).unwrap();
        text
    }

    #[test]
    fn only_what_the_server_made_up_is_captured() {
        let text = recorded(json!([
            ["create_customer", {"name": "Alexandra", "password": "hunter22"}, {"id": 1, "name": "Alexandra", "n": 2}],
            ["create_order", {"customer_id": 1, "n": 2}, {"id": 1, "customer_id": 1, "status": "open"}],
            ["pay", {"order_id": 1, "by": "Alexandra", "status": "open"}, "Paid. Your receipt is R-7781."],
            ["mail", {"text": "See R-7781 {soon}, hunter22", "cc": null}, "Sent"],
        ]));
        for line in [
            r#"arguments = { name = "Alexandra", password = "${PASSWORD}" }"#,
            r#"arguments = { customer_id = "{id}", n = 2 }"#,
            r#"capture = { id_2 = "$.id" }"#,
            r#"arguments = { by = "Alexandra", order_id = "{id_2}", status = "open" }"#,
            r#"capture = { id_3 = { matches = "receipt is ([A-Za-z0-9_-]+)", path = "$" } }"#,
            r#"arguments_json = '{"cc":null,"text":"See {id_3} {{soon}}, ${SECRET}"}'"#,
        ] {
            assert!(text.contains(line), "no {line} in\n{text}");
        }
    }

    #[test]
    fn it_stops_growing_at_its_limit() {
        let text = recorded(Value::from_iter((0..MOST_STEPS + 5).map(|n| json!(["a", {}, {"id": n}]))));
        assert_eq!(text.matches("[[scenario.step]]").count(), MOST_STEPS);
    }
}
