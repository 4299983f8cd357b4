//! `eval`, against scripted models.

mod comparing;
mod failing;
mod files;
pub mod model;
mod safety;
mod scoring;

use model::Model;
use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use crate::mock::{Shop, response, tool};
use crate::support::{Folder, Ran};

/// It has 40 bytes, which count as 10 tokens.
const RESULT: &str = r#"{"id":"A1","words":"forty bytes in all"}"#;

fn tools() -> Vec<Value> {
    let described = |mut tool: Value, text: &str| {
        tool["description"] = text.into();
        tool
    };
    let mut create = tool("create", json!({"item": {"type": "string"}, "quantity": {"type": "integer"}}));
    create["annotations"]["readOnlyHint"] = false.into();
    vec![
        described(tool("get", json!({"id": {"type": "string"}})), "Returns one order."),
        described(tool("list", json!({})), "Returns the newest orders."),
        described(create, "Places an order."),
    ]
}

fn answer(request: &Value, text: &str) -> ResponseTemplate {
    ResponseTemplate::new(200).set_body_json(response(request, json!({"content": [{"type": "text", "text": text}]})))
}

/// A server, and a folder with a file of cases for it.
struct Bench {
    folder: Folder,
    shop: Shop,
}

impl Bench {
    fn new(cases: &str) -> Self {
        Self::with(cases, Shop::start(tools(), |request| answer(request, RESULT)))
    }

    /// Each paragraph of `cases` is one.
    fn with(cases: &str, shop: Shop) -> Self {
        let folder = Folder::new();
        folder.write("cases.toml", String::from_iter(cases.split("\n\n").map(|case| format!("[[case]]\n{case}\n"))));
        Self { folder, shop }
    }

    fn line(&self, model: &Model, flags: &str) -> String {
        format!("eval cases.toml --url {} {} {flags}", self.shop.url(), model.flags())
    }

    fn run(&self, model: &Model, flags: &str) -> Ran {
        self.folder.run(&self.line(model, flags))
    }

    #[track_caller]
    fn report(&self, model: &Model, flags: &str, exit: i32) -> Value {
        let report = self.run(model, &format!("--json - {flags}")).exits(exit).json();
        crate::scenarios::assert_fits_the_schema(&report);
        report
    }
}

/// How the first attempt at each case ended.
fn outcomes(report: &Value) -> Vec<&str> {
    let cases = report["eval"]["cases"].as_array().unwrap().iter();
    cases.filter_map(|case| case["details"]["attempts"][0]["outcome"].as_str()).collect()
}

/// So many cases for `list`, whose requests are their numbers.
fn numbered(count: usize) -> String {
    Vec::from_iter((0..count).map(|number| format!("ask = '{number}'\ntool = 'list'"))).join("\n\n")
}
