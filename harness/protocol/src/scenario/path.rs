//! RFC 9535 JSONPath, which may hold placeholders.

use std::borrow::Cow;

use serde_json::Value;
use serde_json_path::JsonPath;

use super::{Scope, Template, Values};

#[derive(Debug, Clone)]
pub struct Path {
    text: Template,
    /// A path with placeholders is parsed each time that it is used.
    parsed: Option<JsonPath>,
    /// It can select one value at most.
    pub(super) is_singular: bool,
}

impl Path {
    pub fn parse(written: &str, scope: &Scope) -> Result<Self, String> {
        let text = Template::parse_text(written, scope)?;
        let example = spelled(&text, |_| "0".into());
        let parsed = JsonPath::parse(&example).map_err(|error| match written.starts_with('$') {
            true => format!("`{written}` is no JSONPath: {error}"),
            false => format!("`{written}` is no JSONPath; did you mean \"$.{written}\", with the quotes?"),
        })?;
        // The RFC lets a filter compare singular paths only.
        let is_singular = JsonPath::parse(&format!("$[?{example}==0]")).is_ok();
        Ok(Self { parsed: text.is_fixed().then_some(parsed), text, is_singular })
    }

    pub fn text(&self, values: &Values) -> String {
        let in_quotes = |text: Cow<str>| text.replace('\\', "\\\\").replace('\'', "\\'");
        spelled(&self.text, |placeholder| in_quotes(placeholder.text(values)))
    }

    pub(super) fn select<'a>(&self, document: &'a Value, values: &Values) -> Result<Vec<&'a Value>, String> {
        Ok(self.parsed(values)?.query(document).all())
    }

    /// Puts `stand_in` in the place of each value that it selects.
    pub fn replace(&self, document: &mut Value, stand_in: &Value, values: &Values) {
        let Ok(path) = self.parsed(values) else { return };
        let pointers: Vec<_> = path.query_located(document).locations().map(|at| at.to_json_pointer()).collect();
        for pointer in pointers {
            document.pointer_mut(&pointer).into_iter().for_each(|found| found.clone_from(stand_in));
        }
    }

    fn parsed(&self, values: &Values) -> Result<Cow<'_, JsonPath>, String> {
        let anew =
            || JsonPath::parse(&self.text(values)).map_err(|error| format!("no JSONPath once filled in: {error}"));
        self.parsed.as_ref().map_or_else(|| anew().map(Cow::Owned), |parsed| Ok(Cow::Borrowed(parsed)))
    }
}

fn spelled(text: &Template, fill: impl Fn(&Template) -> String) -> String {
    let pieces = if let Template::Text(pieces) = text { &pieces[..] } else { std::slice::from_ref(text) };
    pieces
        .iter()
        .map(|it| if let Template::Fixed(Value::String(text)) = it { text.clone() } else { fill(it) })
        .collect()
}
