//! OpenAI's Chat Completions, as the hosted API and its many imitations speak it.

use mcpgrill_core::report::eval::Tokens;
use serde_json::{Value, json};
use url::Url;

use super::chat::{Answer, Call, Chat, End, Function, Message, text_of};

/// OpenAI's reasoning models refuse the old name, and Ollama ignores the new one.
pub(super) fn name_of_the_token_limit(url: &Url) -> &'static str {
    let is_openai = url.domain().is_some_and(|host| host.ends_with(".openai.com") || host.ends_with(".azure.com"));
    if is_openai { "max_completion_tokens" } else { "max_tokens" }
}

pub(super) fn request(chat: &Chat) -> Value {
    let system = (!chat.system.is_empty()).then(|| json!({"role": "system", "content": chat.system}));
    let mut body =
        json!({"messages": Value::from_iter(system.into_iter().chain(chat.messages.iter().flat_map(messages)))});
    let tool = |Function { name, description, schema }: &Function| json!({"type": "function", "function": {"name": name, "description": description, "parameters": schema}});
    if !chat.functions.is_empty() {
        body["tools"] = chat.functions.iter().map(tool).collect();
    }
    body
}

fn messages(message: &Message) -> Vec<Value> {
    match message {
        Message::User(text) => vec![json!({"role": "user", "content": text})],
        Message::Said(text) => vec![json!({"role": "assistant", "content": text})],
        Message::Called(call) => vec![json!({"role": "assistant", "content": null, "tool_calls": [spelled(call)]})],
        Message::Answered(turn) => vec![turn.clone()],
        Message::Results(all) => {
            all.iter().map(|it| json!({"role": "tool", "tool_call_id": it.id, "content": it.text})).collect()
        }
    }
}

/// Local servers parse the arguments of earlier turns, and refuse a request in which they are no JSON.
fn spelled(call: &Call) -> Value {
    let arguments = call.arguments.as_ref().map_or("{}".to_owned(), Value::to_string);
    json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}})
}

/// `None` if `body` is no completion. `turn` makes up the ids that a server leaves out.
pub(super) fn answer(body: &Value, turn: usize) -> Option<Answer> {
    let choice = &body["choices"][0];
    let mut message = choice["message"].as_object()?.clone();
    // `refusal`, `annotations` and their like are no part of a request, and strict servers say so.
    message.retain(|key, it| key == "content" || !(it.is_null() || it.as_array().is_some_and(Vec::is_empty)));
    let mut calls = Vec::new();
    for (index, written) in
        message.get_mut("tool_calls").and_then(Value::as_array_mut).into_iter().flatten().enumerate()
    {
        let id = written["id"].as_str().filter(|id| !id.is_empty());
        let call = Call {
            id: id.map_or_else(|| format!("call_{turn}_{index}"), str::to_owned),
            name: written["function"]["name"].as_str()?.to_owned(),
            arguments: arguments(&written["function"]["arguments"]),
        };
        written.as_object_mut()?.extend(spelled(&call).as_object()?.clone());
        calls.push(call);
    }
    message.insert("role".to_owned(), "assistant".into());
    let end = match choice["finish_reason"].as_str() {
        Some("length") => End::OutOfTokens,
        Some("content_filter") => End::Filtered,
        Some("error") => return None,
        _ => End::Finished,
    };
    let counted = body["usage"]["prompt_tokens"].as_u64().zip(body["usage"]["completion_tokens"].as_u64());
    let tokens = counted.map(|(input, output)| Tokens { input, output });
    Some(Answer { text: text_of(&choice["message"]["content"]), calls, end, tokens, turn: message.into() })
}

/// The API gives JSON text, which may be broken. Some imitations give an object, or nothing for no arguments.
fn arguments(written: &Value) -> Result<Value, String> {
    match written {
        Value::Null => Ok(json!({})),
        Value::Object(_) => Ok(written.clone()),
        Value::String(text) if text.trim().is_empty() => Ok(json!({})),
        Value::String(text) => serde_json::from_str(text).ok().filter(Value::is_object).ok_or_else(|| text.clone()),
        other => Err(other.to_string()),
    }
}
