//! The input that the fuzzer shrank a finding to.

use mcpgrill_core::report::{CheckResult, Direction};
use serde::Deserialize;
use serde_json::value::RawValue;

#[derive(Deserialize)]
struct Request {
    params: Call,
}

/// The arguments stay as they were sent, since their spelling may be the point.
#[derive(Deserialize)]
struct Call {
    name: String,
    arguments: Box<RawValue>,
}

/// What was sent, if `failure` is a saved finding. For a tool or prompt that is each call's name and arguments.
pub fn smallest_input(failure: &CheckResult) -> Option<String> {
    failure.repeat.as_ref().filter(|repeat| repeat.starts_with("mcpgrill replay "))?;
    let sent = failure.conversation.iter().filter(|step| step.direction == Direction::Sent);
    let sent: Vec<_> = sent.map(|step| step.text.as_str()).collect();
    let is_the_subject = |call: &Call| failure.subject.iter().flat_map(|it| it.split(' ')).any(|it| it == call.name);
    let calls = sent.iter().map(|text| call(text)).collect::<Option<Vec<_>>>();
    let lines: Vec<_> = match calls.filter(|calls| calls.iter().any(is_the_subject)) {
        Some(calls) => calls.iter().map(|call| format!("{} {}", call.name, call.arguments)).collect(),
        None => sent.into_iter().map(str::to_owned).collect(),
    };
    (!lines.is_empty()).then(|| lines.join("\n"))
}

/// The body follows any HTTP head, and begins with the stand-in for its id, which is no JSON.
fn call(sent: &str) -> Option<Call> {
    let (_, members) = sent.rsplit('\n').next()?.strip_prefix("{\"id\":")?.split_once(',')?;
    serde_json::from_str::<Request>(&format!("{{{members}")).ok().map(|request| request.params)
}
