//! The checks that every answer meets. They are the gist of the passive checks, which see only a sample.

use std::borrow::Cow;

use mcpgrill_core::schema::{Fit, Schema};
use mcpgrill_core::session::Reply;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{Failure, Kind};

/// Structured content is not held against its schema where its tree would take more memory than this.
const LARGEST_TREE: usize = 32 << 20;
/// Roughly what an object, and any other value, cost in a tree.
const OBJECT_COST: usize = 640;
const VALUE_COST: usize = 64;

type Member<'a> = Option<&'a RawValue>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ToolResult<'a> {
    #[serde(borrow)]
    structured_content: Member<'a>,
    content: Option<Vec<SoundBlock>>,
    is_error: Option<bool>,
    result_type: Member<'a>,
}

/// It has no size, so a list of them takes no memory.
struct SoundBlock;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Block<'a> {
    #[serde(borrow, rename = "type")]
    kind: Cow<'a, str>,
    text: Member<'a>,
    data: Member<'a>,
    mime_type: Member<'a>,
    uri: Member<'a>,
    name: Member<'a>,
    resource: Member<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OtherResult<'a> {
    #[serde(borrow)]
    result_type: Member<'a>,
    contents: Member<'a>,
    messages: Member<'a>,
    tools: Member<'a>,
    prompts: Member<'a>,
    resources: Member<'a>,
    resource_templates: Member<'a>,
}

impl<'de> Deserialize<'de> for SoundBlock {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let block = Block::deserialize(deserializer)?;
        let is_sound = match &*block.kind {
            "text" => opens_with(block.text, '"'),
            "image" | "audio" => opens_with(block.data, '"') && opens_with(block.mime_type, '"'),
            "resource_link" => opens_with(block.uri, '"') && opens_with(block.name, '"'),
            "resource" => opens_with(block.resource, '{'),
            _ => false,
        };
        is_sound.then_some(Self).ok_or_else(|| serde::de::Error::custom("a content block is incomplete or unknown"))
    }
}

/// Judges the JSON text of a tool's result. `Ok(false)` if it was too large or intricate to be held against `output_schema`.
pub fn judge_tool_result(result: &str, output_schema: Option<&Schema>) -> Result<bool, Failure> {
    let ToolResult { structured_content, content, is_error, result_type } = read(result)?;
    ensure_complete(result_type, result)?;
    if is_error == Some(true) {
        let words = result.split_once("\"text\"").map_or("", |(_, words)| words);
        let kind = if Reply::names_a_rate_limit(words) { Kind::RateLimited } else { Kind::ToolError };
        return Err(kind.quoting("the tool failed", result));
    }
    if content.is_none() {
        return Err(Kind::Malformed.quoting("the result has no `content`", result));
    }
    let Some(schema) = output_schema else { return Ok(true) };
    let structured = structured_content.map_or("null", RawValue::get);
    if is_too_large_a_tree(structured.as_bytes()) {
        return Ok(false);
    }
    let tree = serde_json::from_str(structured).map_err(|error| Kind::Malformed.quoting(error, result))?;
    match schema.fit(&tree) {
        Fit::Fits => Ok(true),
        Fit::Undecided(_) => Ok(false),
        Fit::Breaks(why) => Err(Kind::OffSchema.because(format_args!("structuredContent breaks its schema: {why}"))),
    }
}

/// Judges a result whose substance is the array `member`.
pub(super) fn judge_array_result(result: &str, member: &str) -> Result<(), Failure> {
    let members: OtherResult = read(result)?;
    ensure_complete(members.result_type, result)?;
    let array = match member {
        "contents" => members.contents,
        "messages" => members.messages,
        "tools" => members.tools,
        "prompts" => members.prompts,
        "resources" => members.resources,
        _ => members.resource_templates,
    };
    let missing = || Kind::Malformed.quoting(format_args!("the result has no `{member}` array"), result);
    opens_with(array, '[').then_some(()).ok_or_else(missing)
}

/// The failure that the JSON text of an error object stands for.
pub(super) fn refusal(error: &str) -> Failure {
    #[derive(Deserialize)]
    struct Error<'a> {
        code: i64,
        #[serde(borrow)]
        message: &'a RawValue,
    }
    match read::<Error>(error) {
        Ok(Error { code, message }) if code == 429 || Reply::names_a_rate_limit(message.get()) => {
            Kind::RateLimited.quoting("an error", error)
        }
        Ok(Error { code, .. }) => Kind::JsonRpc(code).quoting("an error", error),
        Err(malformed) => malformed,
    }
}

fn read<'a, T: Deserialize<'a>>(object: &'a str) -> Result<T, Failure> {
    if !object.starts_with('{') {
        return Err(Kind::Malformed.quoting("not an object", object));
    }
    serde_json::from_str(object).map_err(|error| Kind::Malformed.quoting(error, object))
}

fn ensure_complete(result_type: Member, result: &str) -> Result<(), Failure> {
    match result_type.map(RawValue::get) {
        Some("\"input_required\"") => Err(Kind::InputRequired.quoting("the server asks for input", result)),
        _ => Ok(()),
    }
}

fn opens_with(member: Member, first: char) -> bool {
    member.is_some_and(|member| member.get().starts_with(first))
}

fn is_too_large_a_tree(json: &[u8]) -> bool {
    let count = |byte| memchr::memchr_iter(byte, json).count();
    json.len() > LARGEST_TREE / OBJECT_COST
        && json.len() + OBJECT_COST * count(b'{') + VALUE_COST * (count(b',') + 2 * count(b'[')) > LARGEST_TREE
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_tool_result_is_judged_by_its_shape_and_schema() {
        let schema = mcpgrill_core::schema::compile(&json!({"type": "object", "required": ["n"]})).unwrap();
        let cases = [
            (r#"{"content":[{"type":"text","text":"a"}],"structuredContent":{"n":1}}"#, None),
            (r#"{"content":[],"structuredContent":{}}"#, Some(Kind::OffSchema)),
            (r#"{"content":[]}"#, Some(Kind::OffSchema)),
            (r#"{"content":[{"type":"text","text":1}]}"#, Some(Kind::Malformed)),
            (r#"{"structuredContent":{"n":1}}"#, Some(Kind::Malformed)),
            (r#"{"content":[],"isError":true}"#, Some(Kind::ToolError)),
            (r#"{"content":[{"type":"text","text":"Rate limit hit"}],"isError":true}"#, Some(Kind::RateLimited)),
            (r#"{"resultType":"input_required"}"#, Some(Kind::InputRequired)),
        ];
        for (result, kind) in cases {
            assert_eq!(judge_tool_result(result, Some(&schema)).err().map(|failure| failure.kind), kind, "{result}");
        }
    }
}
