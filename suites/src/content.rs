//! What results carry, wherever it occurs: listed items, content blocks and resource contents.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, PAD_INDIFFERENT};
use mcpgrill_protocol::meta::SERVER_INFO;
use mcpgrill_protocol::text::clip;
use regex::Regex;

use crate::prelude::*;

/// A part of a message, with the message.
pub(crate) type Found<'a> = (&'a Message, &'a Value);

/// A name that no server has. It is the same in every run, and so is a failure that quotes it.
pub(crate) const ABSENT: &str = "mcpgrill-absent.invalid";

/// Each result of `method` that has the method's own type: it asks for no input and stands for no task.
pub(crate) fn finished<'a>(transcript: &'a Transcript, method: &'a str) -> impl Iterator<Item = Found<'a>> {
    transcript.results_of(method).filter(|(message, result)| {
        let is_task = asked(message).get("task").is_some() && result.get("task").is_some();
        let is_interim =
            transcript.revision.is_stateless() && result["resultType"].as_str().is_some_and(|kind| kind != "complete");
        result.is_object() && message["error"].is_null() && !is_task && !is_interim
    })
}

/// The params of the request that `message` answers.
pub(crate) fn asked(message: &Message) -> &Value {
    message.request.as_ref().map_or(&Value::Null, |request| &request["params"])
}

/// The items of `value`, if it is an array.
pub(crate) fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn members<'a>(transcript: &'a Transcript, method: &'a str, member: &'a str) -> impl Iterator<Item = Found<'a>> {
    finished(transcript, method)
        .flat_map(move |(message, result)| items(&result[member]).map(move |item| (message, item)))
}

pub(crate) fn listed(transcript: &Transcript, listing: Listing) -> impl Iterator<Item = Found<'_>> {
    members(transcript, listing.method, listing.member)
}

pub(crate) fn tool_blocks(transcript: &Transcript) -> impl Iterator<Item = Found<'_>> {
    members(transcript, "tools/call", "content")
}

pub(crate) fn prompt_blocks(transcript: &Transcript) -> impl Iterator<Item = Found<'_>> {
    members(transcript, "prompts/get", "messages").map(|(message, turn)| (message, &turn["content"]))
}

pub(crate) fn blocks(transcript: &Transcript) -> impl Iterator<Item = Found<'_>> {
    tool_blocks(transcript).chain(prompt_blocks(transcript))
}

/// The contents of resources that were read, or that a tool embedded.
pub(crate) fn resource_contents(transcript: &Transcript) -> impl Iterator<Item = Found<'_>> {
    let embedded = tool_blocks(transcript).filter(of_type("resource"));
    members(transcript, "resources/read", "contents")
        .chain(embedded.map(|(message, block)| (message, &block["resource"])))
}

/// The server's description of itself, and all that it lists.
pub(crate) fn descriptions(transcript: &Transcript) -> impl Iterator<Item = Found<'_>> {
    let greeted = finished(transcript, "initialize").map(|(message, result)| (message, &result["serverInfo"]));
    let discovered =
        finished(transcript, "server/discover").map(|(message, result)| (message, &result["_meta"][SERVER_INFO]));
    greeted.chain(discovered).chain(Listing::ALL.into_iter().flat_map(|listing| listed(transcript, listing)))
}

/// A filter for content blocks.
pub(crate) fn of_type(kind: &str) -> impl Fn(&Found) -> bool {
    move |(_, block)| block["type"] == kind
}

/// A value of the server's, short enough for a failure to quote.
pub(crate) fn quoted(value: &Value) -> String {
    clip(&value.to_string(), 120)
}

/// Padding and line breaks are left to the server, since decoders differ on them.
pub(crate) fn expect_base64(holder: &Value, member: &str) -> Verdict {
    const LENIENT: GeneralPurpose =
        GeneralPurpose::new(&base64::alphabet::STANDARD, PAD_INDIFFERENT.with_decode_allow_trailing_bits(true));
    let found = match holder[member].as_str() {
        Some(text) if LENIENT.decode(text.replace(['\r', '\n'], "")).is_ok() => return Ok(()),
        Some(text) if text.starts_with("data:") => "a data: URL",
        Some(_) => "a string that does not decode in the standard alphabet",
        None => "no string",
    };
    Err(Stop::fail(format!("base64 in `{member}`"), found))
}

pub(crate) fn expect_mime_type(holder: &Value) -> Verdict {
    static MIME_TYPE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[\w!#$&^.+-]+/[\w!#$&^.+-]+\s*(;[ -~]*)?$"));
    let mime_type = &holder["mimeType"];
    let is_valid = mime_type.as_str().is_some_and(|text| MIME_TYPE.is_match(text));
    ensure(is_valid, "a `mimeType` of the form type/subtype", quoted(mime_type))
}

pub(crate) fn expect_uri(uri: &Value) -> Verdict {
    let is_valid = uri.as_str().is_some_and(|uri| fluent_uri::Uri::parse(uri).is_ok());
    ensure(is_valid, "a URI as RFC 3986 has it: a scheme, and no raw space or non-ASCII letter", quoted(uri))
}

/// Compiles a pattern of mcpgrill's own, in which classes such as `\d` are ASCII.
pub(crate) fn pattern(source: &str) -> Regex {
    regex::RegexBuilder::new(source).unicode(false).build().expect("the pattern is valid")
}

pub(crate) fn output_schema(tool: &Value) -> Result<&Value, Stop> {
    let schema = tool.get("outputSchema").filter(|schema| schema.is_object());
    schema.ok_or_else(|| Stop::not_applicable("no tool has an outputSchema"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn base64_may_lack_padding_but_not_change_its_alphabet() {
        let is_base64 = |text: &str| expect_base64(&json!({"blob": text}), "blob").is_ok();
        assert!(["", "+/8=", "+/8", "QUJD\r\nQUJD\n"].into_iter().all(is_base64));
        assert!(!["-_8=", "A", "QQ==QQ==", "data:image/png;base64,QQ==", "plain text"].into_iter().any(is_base64));
    }

    #[test]
    fn a_uri_needs_a_scheme_but_no_authority() {
        let is_uri = |text: &str| expect_uri(&json!(text)).is_ok();
        assert!(["urn:isbn:1", "file:///C:/a%20b", "memo://hello?x=1#y"].into_iter().all(is_uri));
        assert!(!["notes/1", "file:///a b", "memo://{id}"].into_iter().any(is_uri));
    }
}
