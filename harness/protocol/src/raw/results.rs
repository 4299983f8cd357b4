//! The shape that a result must have.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Unsuccessful, malformed};
use crate::rate_limit::Refusal;
use crate::schema::{Fit, Schema};

/// Structured content is not held against its schema where its tree would take more memory than this.
const LARGEST_TREE: usize = 32 << 20;
/// Roughly what an object, and any other value, cost in a tree.
const OBJECT_COST: usize = 640;
const VALUE_COST: usize = 64;

const LONGEST_REFUSAL: usize = 16 * 1024;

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
pub fn judge_tool_result(result: &str, output_schema: Option<&Schema>) -> Result<bool, Unsuccessful> {
    if output_schema.is_none() && is_one_text(result) {
        return Ok(true);
    }
    let ToolResult { structured_content, content, is_error, result_type } = read(result)?;
    ensure_complete(result_type)?;
    if is_error == Some(true) {
        let is_limit = Refusal { result: &small_tree(result), error: &Value::Null }.is_rate_limit();
        return Err(if is_limit { Unsuccessful::RateLimited } else { Unsuccessful::ToolError });
    }
    if content.is_none() {
        return Err(malformed("the result has no `content`"));
    }
    let Some(schema) = output_schema else { return Ok(true) };
    let structured = structured_content.map_or("null", RawValue::get);
    if is_too_large_a_tree(structured.as_bytes()) {
        return Ok(false);
    }
    let tree = serde_json::from_str(structured).map_err(malformed)?;
    match schema.fit(&tree) {
        Fit::Fits => Ok(true),
        Fit::Undecided(_) => Ok(false),
        Fit::Breaks(why) => Err(Unsuccessful::OffSchema(format!("structuredContent breaks its schema: {why}"))),
    }
}

/// Judges a result whose substance is the array `member`.
pub fn judge_array_result(result: &str, member: &str) -> Result<(), Unsuccessful> {
    let members: OtherResult = read(result)?;
    ensure_complete(members.result_type)?;
    let array = match member {
        "contents" => members.contents,
        "messages" => members.messages,
        "tools" => members.tools,
        "prompts" => members.prompts,
        "resources" => members.resources,
        _ => members.resource_templates,
    };
    let missing = || malformed(format_args!("the result has no `{member}` array"));
    opens_with(array, '[').then_some(()).ok_or_else(missing)
}

/// What the JSON text of an error object stands for.
pub fn judge_error(error: &str) -> Unsuccessful {
    #[derive(Deserialize)]
    struct Error {
        code: i64,
        #[serde(rename = "message")]
        _message: IgnoredAny,
    }
    match read::<Error>(error) {
        Ok(_) if (Refusal { result: &Value::Null, error: &small_tree(error) }).is_rate_limit() => {
            Unsuccessful::RateLimited
        }
        Ok(Error { code, .. }) => Unsuccessful::Error(code),
        Err(malformed) => malformed,
    }
}

/// Whether it is the commonest result, as SDKs write it: one text block and nothing else. Only its text needs reading.
fn is_one_text(result: &str) -> bool {
    let text = result.strip_prefix(r#"{"content":[{"type":"text","text":"#).and_then(|rest| rest.strip_suffix("}]}"));
    text.is_some_and(|text| text.starts_with('"') && serde_json::from_str::<IgnoredAny>(text).is_ok())
}

/// `null` where the text is longer than any rate limit's refusal.
fn small_tree(json: &str) -> Value {
    (json.len() <= LONGEST_REFUSAL).then(|| serde_json::from_str(json).ok()).flatten().unwrap_or_default()
}

fn read<'a, T: Deserialize<'a>>(object: &'a str) -> Result<T, Unsuccessful> {
    if !object.starts_with('{') {
        return Err(malformed("not an object"));
    }
    serde_json::from_str(object).map_err(malformed)
}

fn ensure_complete(result_type: Member) -> Result<(), Unsuccessful> {
    match result_type.map(RawValue::get) {
        Some("\"input_required\"") => Err(Unsuccessful::InputRequired),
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
    fn a_result_that_only_begins_and_ends_like_one_text_is_read_whole() {
        let judge =
            |text: &str| judge_tool_result(&format!(r#"{{"content":[{{"type":"text","text":{text}}}]}}"#), None);
        assert_eq!(judge(r#""a\"}]}""#), Ok(true));
        assert_eq!(judge(r#""a"},{"type":"text","text":"b""#), Ok(true));
        assert_eq!(judge(r#""a"}],"isError":true,"x":[{"y":"b""#), Err(Unsuccessful::ToolError));
        for broken in ["7", r#""a"#, r#""\x""#, r#""a"},{"type":"b""#] {
            assert!(matches!(judge(broken), Err(Unsuccessful::Malformed(_))), "{broken}");
        }
    }

    #[test]
    fn a_tool_result_is_judged_by_its_shape_and_schema() {
        let schema = crate::schema::compile(&json!({"type": "object", "required": ["n"]})).unwrap();
        let cases = [
            (r#"{"content":[{"type":"text","text":"a"}],"structuredContent":{"n":1}}"#, "Ok"),
            (r#"{"content":[],"structuredContent":{}}"#, "OffSchema"),
            (r#"{"content":[]}"#, "OffSchema"),
            (r#"{"content":[{"type":"text","text":1}]}"#, "Malformed"),
            (r#"{"structuredContent":{"n":1}}"#, "Malformed"),
            (r#"{"content":[],"isError":true}"#, "ToolError"),
            (r#"{"content":[{"type":"text","text":"Rate limit hit"}],"isError":true}"#, "RateLimited"),
            (r#"{"resultType":"input_required"}"#, "InputRequired"),
        ];
        for (result, kind) in cases {
            let judged = format!("{:?}", judge_tool_result(result, Some(&schema)));
            assert!(judged.contains(kind), "{result}: {judged}");
        }
    }
}
