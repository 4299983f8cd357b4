//! Holding an answer against a step, and taking its captures.

use std::borrow::Cow;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::matcher::{plain, sketch};
use super::values::Held;
use super::{Capture, Expectation, Operation, Outcome, Step, TextExpectation, Values};
use crate::{json, text};

const SHOWN_BYTES: usize = 400;

#[derive(Debug, Clone, Copy)]
pub enum Answer<'a> {
    Result(&'a Value),
    /// The `error` of a JSON-RPC response.
    Error(&'a Value),
    /// An HTTP error status, with no JSON-RPC response.
    Status(u16),
}

/// The first expectation of a step that an answer did not meet.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mismatch {
    pub line: usize,
    pub expected: String,
    pub found: String,
}

impl<'a> Answer<'a> {
    /// What paths lead into: the structured content, or else the first text, read as JSON where it is JSON.
    /// For a list, a prompt or an answer with no text it is the whole result, and for an error the error.
    pub fn document(self, operation: &Operation) -> Cow<'a, Value> {
        let result = match self {
            Self::Result(result) if matches!(operation, Operation::Tool(_) | Operation::Resource) => result,
            Self::Result(whole) | Self::Error(whole) => return Cow::Borrowed(whole),
            Self::Status(_) => return Cow::Owned(Value::Null),
        };
        if !result["structuredContent"].is_null() {
            return Cow::Borrowed(&result["structuredContent"]);
        }
        let mut blocks = result[operation.member()].as_array().into_iter().flatten();
        match blocks.find_map(|block| block.get("text")) {
            Some(text) => text.as_str().and_then(|text| json::parse(text).0).map_or(Cow::Borrowed(text), Cow::Owned),
            None => Cow::Borrowed(result),
        }
    }

    /// All that it says, as one text.
    pub fn text(self, operation: &Operation) -> String {
        let parts: Vec<_> = match self {
            Self::Result(list) if matches!(operation, Operation::List(_)) => vec![&list[operation.member()]],
            Self::Result(result) => {
                let items = result[operation.member()].as_array().into_iter().flatten();
                let blocks = items.map(|item| item.get("content").unwrap_or(item));
                let blocks = blocks.map(|block| block.get("resource").unwrap_or(block));
                let said = blocks.filter_map(|block| block.get("text").or(block.get("uri")));
                said.chain(result.get("structuredContent")).collect()
            }
            Self::Error(error) => error.get("message").into_iter().chain(error.get("data")).collect(),
            Self::Status(_) => Vec::new(),
        };
        Vec::from_iter(parts.into_iter().filter(|part| !part.is_null()).map(plain)).join("\n")
    }

    fn ends_as(self, outcome: Outcome) -> bool {
        match (self, outcome) {
            (Self::Result(result), Outcome::Success) => {
                result["isError"] != true && result["resultType"] != "input_required"
            }
            (Self::Result(result), Outcome::Refusal | Outcome::ToolError) => result["isError"] == true,
            (Self::Error(error), Outcome::Code(code)) => error["code"] == code,
            (Self::Error(_) | Self::Status(400..500), Outcome::Refusal) => true,
            _ => false,
        }
    }

    fn describe(self, operation: &Operation) -> String {
        let said = text::clip(&self.text(operation), SHOWN_BYTES);
        match self {
            Self::Result(result) if result["isError"] == true => format!("a result with isError: {said}"),
            Self::Result(result) if result["resultType"] == "input_required" => "a result that asks for input".into(),
            Self::Result(_) => format!("success: {said}"),
            Self::Error(error) => format!("error {}: {said}", error["code"]),
            Self::Status(status) => format!("HTTP {status}"),
        }
    }
}

impl Step {
    /// Judges an answer that took `elapsed`. It captures what it can even from one that fails, for the clean-up steps.
    pub fn judge(&self, answer: Answer, elapsed: Duration, values: &mut Values) -> Result<(), Mismatch> {
        if !answer.ends_as(self.outcome) {
            return Err(self.unanswered(answer.describe(&self.operation)));
        }
        let text = if self.texts.is_empty() { String::new() } else { answer.text(&self.operation) };
        let of_texts = self.texts.iter().try_for_each(|expected| expected.check(&text, values));
        let of_paths = if self.has_paths() { self.follow(&answer.document(&self.operation), values) } else { Ok(()) };
        of_texts.and(of_paths).and(self.check_time(elapsed))
    }

    /// As [`Self::judge`], for the JSON text of a result. Of a plain success it reads only what the step needs.
    pub fn judge_result_text(&self, result: &str, elapsed: Duration, values: &mut Values) -> Result<(), Mismatch> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Outline<'a, T> {
            structured_content: Option<T>,
            is_error: Option<bool>,
            result_type: Option<&'a str>,
        }
        fn success<'a, T: Deserialize<'a>>(result: &'a str) -> Option<Option<T>> {
            let Outline { structured_content, is_error, result_type } = serde_json::from_str(result).ok()?;
            (is_error != Some(true) && result_type != Some("input_required")).then_some(structured_content)
        }
        if self.outcome == Outcome::Success && self.texts.is_empty() {
            if !self.has_paths() && success::<serde::de::IgnoredAny>(result).is_some() {
                return self.check_time(elapsed);
            }
            if let Some(Some(document)) = self.operation.tool().and_then(|_| success::<Value>(result)) {
                return self.follow(&document, values).and(self.check_time(elapsed));
            }
        }
        self.judge(Answer::Result(&json::parse(result).0.unwrap_or_default()), elapsed, values)
    }

    /// The mismatch of a call that did not end as it should, and got what `found` says.
    pub fn unanswered(&self, found: String) -> Mismatch {
        let expected = match self.outcome {
            Outcome::Success => "success".to_owned(),
            Outcome::Refusal => "an error".to_owned(),
            Outcome::ToolError => "a result with isError".to_owned(),
            Outcome::Code(code) => format!("error {code}"),
        };
        Mismatch { line: self.line, expected, found }
    }

    fn has_paths(&self) -> bool {
        !self.expectations.is_empty() || !self.captures.is_empty()
    }

    fn follow(&self, document: &Value, values: &mut Values) -> Result<(), Mismatch> {
        let judged = self.expectations.iter().try_for_each(|expected| expected.check(document, values));
        self.captures.iter().map(|capture| capture.take(document, values)).fold(judged, Result::and)
    }

    fn check_time(&self, elapsed: Duration) -> Result<(), Mismatch> {
        let Some(limit) = self.within.filter(|limit| elapsed > *limit) else { return Ok(()) };
        let (expected, found) = (format!("an answer within {limit:?}"), format!("one after {elapsed:.1?}"));
        Err(Mismatch { line: self.line, expected, found })
    }
}

impl TextExpectation {
    fn check(&self, said: &str, values: &Values) -> Result<(), Mismatch> {
        let part = self.text.text(values);
        if self.text.is_ready(values) && said.contains(&*part) == self.is_wanted {
            return Ok(());
        }
        let expected = format!("an answer {} {part:?}", if self.is_wanted { "that contains" } else { "without" });
        Err(Mismatch { line: self.line, expected, found: format!("{:?}", text::clip(said, SHOWN_BYTES)) })
    }
}

impl Expectation {
    pub fn check(&self, document: &Value, values: &Values) -> Result<(), Mismatch> {
        let Self { line, path, matcher } = self;
        let is = |words: String| format!("{} is {words}", path.text(values));
        let mismatch = |found| Mismatch { line: *line, expected: is(matcher.describe(values)), found };
        let found = path.select(document, values).map_err(mismatch)?;
        let holds = match path.is_singular {
            true => matcher.holds(found.first().copied(), values),
            false => matcher.holds_for_all(&found, values),
        };
        match found[..] {
            _ if holds => Ok(()),
            [] => Err(mismatch(nothing_in(document))),
            [one] if path.is_singular => Err(mismatch(is(matcher.describe_found(one)))),
            _ => Err(mismatch(is(matcher.describe_found(&found.into_iter().cloned().collect())))),
        }
    }
}

impl Capture {
    pub fn take(&self, document: &Value, values: &mut Values) -> Result<(), Mismatch> {
        let found = self.path.select(document, values).unwrap_or_default().first().copied();
        let held = found.and_then(|found| match &self.pattern {
            Some(pattern) => {
                let text = plain(found);
                let groups = pattern.captures(&text)?;
                Some(Held::Untyped(groups.get(1).or(groups.get(0))?.as_str().to_owned()))
            }
            None => Some(Held::Json(found.clone())),
        });
        let Some(held) = held else {
            let wanted =
                self.pattern.as_ref().map_or("a value".to_owned(), |pattern| format!("a match of /{pattern}/"));
            let expected = format!("{wanted} at {}, to capture as {{{}}}", self.path.text(values), self.name);
            return Err(Mismatch {
                line: self.line,
                expected,
                found: found.map_or_else(|| nothing_in(document), sketch),
            });
        };
        values.set(self.slot, held);
        Ok(())
    }
}

fn nothing_in(document: &Value) -> String {
    format!("nothing there, in {}", sketch(document))
}
