//! The `requestState`: signed, short-lived, good for one use, and bound to its caller and its call.

use std::collections::HashMap;

use aws_lc_rs::{digest, hmac};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use smart_default::SmartDefault;

use crate::call::Call;
use crate::rpc::Error;

#[derive(Debug, Serialize, Deserialize)]
pub struct Claims {
    pub subject: String,
    /// See [`fingerprint`].
    pub call: String,
    pub expires_ms: i64,
    pub nonce: u64,
    /// The key of the question that is open.
    asked: String,
    answers: Map<String, Value>,
}

impl Claims {
    /// What `state` says, whoever wrote it.
    pub fn unverified(state: &str) -> Option<Self> {
        serde_json::from_slice(&BASE64.decode(state.split_once('.')?.0).ok()?).ok()
    }
}

/// Signs states, and remembers those that were redeemed until they expire.
#[derive(Debug, SmartDefault)]
pub struct Notary {
    #[default(hmac::Key::new(hmac::HMAC_SHA256, &rand::random::<[u8; 32]>()))]
    key: hmac::Key,
    redeemed: Mutex<HashMap<u64, i64>>,
}

impl Notary {
    pub fn sign(&self, claims: &Claims) -> String {
        let payload = BASE64.encode(json!(claims).to_string());
        format!("{payload}.{}", BASE64.encode(hmac::sign(&self.key, payload.as_bytes())))
    }

    pub fn verify(&self, state: &str) -> Option<Claims> {
        let (payload, signature) = state.split_once('.')?;
        hmac::verify(&self.key, payload.as_bytes(), &BASE64.decode(signature).ok()?).ok()?;
        Claims::unverified(state)
    }

    /// Whether this is the state's first use.
    fn redeem(&self, claims: &Claims, now_ms: i64) -> bool {
        let mut redeemed = self.redeemed.lock();
        redeemed.retain(|_, expires_ms| *expires_ms >= now_ms);
        redeemed.insert(claims.nonce, claims.expires_ms).is_none()
    }
}

/// A digest of the method, the name and the arguments.
pub fn fingerprint(call: &Call) -> String {
    let salient = json!([call.method(), call.params()["name"], call.arguments()]).to_string();
    BASE64.encode(digest::digest(&digest::SHA256, salient.as_bytes()))
}

pub(super) fn issue(call: &Call, asked: &str, answers: &Map<String, Value>) -> String {
    let settings = &call.server.settings.asking;
    settings.notary.sign(&Claims {
        subject: call.caller.subject.clone(),
        call: fingerprint(call),
        expires_ms: (Timestamp::now() + settings.timeout).as_millisecond(),
        nonce: rand::random(),
        asked: asked.to_owned(),
        answers: answers.clone(),
    })
}

/// The answers of earlier rounds, and this round's answer to the open question.
pub(super) fn answers(call: &Call) -> Result<Map<String, Value>, Error> {
    let responses = &call.params()["inputResponses"];
    if !responses.is_null() && !responses.as_object().is_some_and(|given| given.values().all(Value::is_object)) {
        return Err(Error::invalid_params("inputResponses must map each key to a result"));
    }
    let Some(state) = call.params().get("requestState") else { return Ok(Map::new()) };
    let (notary, now_ms) = (&call.server.settings.asking.notary, Timestamp::now().as_millisecond());
    let claims = state.as_str().and_then(|state| notary.verify(state));
    let claims = claims.filter(|claims| claims.subject == call.caller.subject && claims.call == fingerprint(call));
    let mut claims = claims.ok_or_else(|| Error::invalid_params("requestState was not issued for this call"))?;
    if claims.expires_ms < now_ms {
        // A user who was slow is asked again from the start.
        return Ok(Map::new());
    }
    if !notary.redeem(&claims, now_ms) {
        return Err(Error::invalid_params("requestState has been used already"));
    }
    claims.answers.extend(responses.get(&claims.asked).map(|answer| (claims.asked, answer.clone())));
    Ok(claims.answers)
}
