//! Anthropic's Messages.

use mcpgrill_core::report::eval::Tokens;
use serde_json::{Value, json};

use super::chat::{Answer, Call, CallResult, Chat, End, Function, Message, text_of};

pub(super) const VERSION: &str = "2023-06-01";

pub(super) fn request(chat: &Chat) -> Value {
    let mut body = json!({"messages": Value::from_iter(chat.messages.iter().map(message))});
    let tool = |Function { name, description, schema }: &Function| json!({"name": name, "description": description, "input_schema": schema});
    if !chat.functions.is_empty() {
        body["tools"] = chat.functions.iter().map(tool).collect();
    }
    if !chat.system.is_empty() {
        body["system"] = chat.system.into();
    }
    body
}

fn message(message: &Message) -> Value {
    let result = |CallResult { id, text, is_error }: &CallResult| json!({"type": "tool_result", "tool_use_id": id, "content": text, "is_error": is_error});
    let (role, content) = match message {
        Message::User(text) => ("user", json!(text)),
        Message::Said(text) => ("assistant", json!(text)),
        Message::Called(Call { id, name, arguments }) => {
            ("assistant", json!([{"type": "tool_use", "id": id, "name": name, "input": arguments.as_ref().ok()}]))
        }
        Message::Answered(blocks) => ("assistant", blocks.clone()),
        // The results of parallel calls must share one message.
        Message::Results(all) => ("user", all.iter().map(result).collect()),
    };
    json!({"role": role, "content": content})
}

/// `None` if `body` is no message.
pub(super) fn answer(body: &Value) -> Option<Answer> {
    let (mut blocks, mut calls) = (body["content"].as_array()?.clone(), Vec::new());
    for block in blocks.iter_mut().filter(|block| block["type"] == "tool_use") {
        let (id, name) = (block["id"].as_str()?.to_owned(), block["name"].as_str()?.to_owned());
        let arguments = match &mut block["input"] {
            input if input.is_object() => Ok(input.clone()),
            // The API takes back only an object.
            input => Err(std::mem::replace(input, json!({})).to_string()),
        };
        calls.push(Call { id, name, arguments });
    }
    let end = match body["stop_reason"].as_str() {
        Some("max_tokens" | "model_context_window_exceeded") => End::OutOfTokens,
        Some("refusal") => End::Filtered,
        _ => End::Finished,
    };
    let usage = &body["usage"];
    // `input_tokens` leaves out what the API's own cache held or took.
    let inputs = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
    let input = inputs.iter().filter_map(|key| usage[key].as_u64()).fold(0, u64::saturating_add);
    let tokens = usage["output_tokens"].as_u64().map(|output| Tokens { input, output });
    Some(Answer { text: text_of(&body["content"]), calls, end, tokens, turn: blocks.into() })
}
