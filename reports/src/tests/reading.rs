//! Seeded property tests of the reader: what was written reads back, and nothing that it accepts or refuses panics.

use mcpgrill_core::report::Level;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::samples::documents;
use super::writing::FORMATS;
use crate::saved::parse;
use crate::{Diff, Document, Format};

fn pointers(value: &Value, prefix: &str) -> Vec<String> {
    let members: Vec<_> = match value {
        Value::Array(items) => items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect(),
        Value::Object(members) => members.iter().map(|(key, member)| (key.clone(), member)).collect(),
        _ => Vec::new(),
    };
    let inner = members.into_iter().flat_map(|(key, member)| pointers(member, &format!("{prefix}/{key}")));
    inner.chain([prefix.to_owned()]).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn what_is_written_reads_back_the_same(text in "(?s).{0,40}", kind in 0..3_usize) {
        let document = &documents(&text)[kind];
        prop_assert_eq!(&parse(&document.render(Format::Json), "r.json").unwrap(), document);
    }

    #[test]
    fn a_cut_file_is_refused_with_its_line(kind in 0..3_usize, cut: Index) {
        let json = documents("text")[kind].render(Format::Json);
        let start = &json[..cut.index(json.trim_end().len())];
        let expected = format!("r.json:{}: not a report of mcpgrill", 1 + start.matches('\n').count());
        prop_assert!(parse(start, "r.json").unwrap_err().0.starts_with(&expected));
    }

    #[test]
    fn a_damaged_file_is_refused_or_shown(kind in 0..3_usize, place: Index, damage: Index) {
        let whole = &documents("text")[kind];
        let mut json: Value = serde_json::from_str(&whole.render(Format::Json)).unwrap();
        let pointer = place.get(&pointers(&json, "")).clone();
        let damages = json!([null, "", "é\n", [], {}, 0, -1e308, 1e308, 1e-300, u64::MAX]);
        *json.pointer_mut(&pointer).unwrap() = damage.get(damages.as_array().unwrap()).clone();
        if let Ok(damaged) = parse(&json.to_string(), "r.json") {
            let diff = Diff::between(("old", whole), ("new", &damaged), &[Level::Must]).map(Document::Diff);
            for document in diff.iter().chain([&damaged]) {
                prop_assert!(FORMATS.iter().all(|format| !document.render(*format).is_empty()));
            }
        }
    }
}

#[test]
fn a_later_format_asks_for_an_upgrade() {
    assert!(parse(r#"{"format": 2, "kind": "new"}"#, "r.json").unwrap_err().0.contains("upgrade"));
}
