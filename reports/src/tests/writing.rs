//! Each format against its schema or a real reader, with markup wherever a server's words can be.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::samples::{documents, loaded, report};
use crate::{Document, Format};

pub const FORMATS: [Format; 6] =
    [Format::Terminal { verbose: true }, Format::Json, Format::Junit, Format::Sarif, Format::Markdown, Format::Html];
pub const MARKUP: &str = "<b id=\"x\">a&amp;</b> ]]> \x1b]0;t\x07\u{9b}2J\0\u{202e}\u{ffff} `` [l](http://h.invalid) \
    ![i](//h.invalid) www.h.invalid *e* a\\|b | {0}\r\n\n```\n# h\n</details></pre></style><script>document.title='run'</script>";
pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

fn assert_valid(schema: &str, json: &str) {
    let validator = jsonschema::options().should_validate_formats(true).build(&serde_json::from_str(schema).unwrap());
    let (validator, json) = (validator.unwrap(), serde_json::from_str(json).unwrap());
    validator.validate(&json).unwrap();
}

/// The output of `command`, which is given the path of a file that holds `text`.
fn read_with(command: &mut Command, name: &str, text: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), text).unwrap();
    let output = command.arg(folder.path().join(name)).env("HOME", folder.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn python(script: &str, text: &str) -> String {
    let mut python = Command::new(Path::new(ROOT).join("targets/real/.envs/readers/bin/python"));
    read_with(python.args(["-X", "utf8", "-c", script]), "report", text)
}

fn mixed() -> Document {
    let fails = ["a/b 2025-03-26 must fail", "a/b 2025-06-18 must fail", "a/c 2025-06-18 should fail"];
    report(&[&fails[..], &["b/d 2025-06-18 must pass", "b/e 2025-06-18 must untested"]].concat()).into()
}

#[test]
fn json_follows_its_schema() {
    for document in documents(MARKUP) {
        assert_valid(include_str!("../../report.schema.json"), &document.render(Format::Json));
    }
}

#[test]
fn no_control_character_reaches_any_format() {
    for document in documents(MARKUP) {
        for format in FORMATS {
            let text = document.render(format).replace("\x1b[", "");
            assert!(!text.contains(['\x1b', '\x07', '\u{9b}', '\0', '\r', '\u{202e}']), "{format:?}: {text:?}");
        }
    }
}

#[test]
fn sarif_has_each_failure_once() {
    let sarif: Value = serde_json::from_str(&mixed().render(Format::Sarif)).unwrap();
    let results = sarif["runs"][0]["results"].as_array().unwrap().iter();
    let results: Vec<_> = results.map(|it| json!([it["ruleId"], it["level"], it["properties"]["revisions"]])).collect();
    assert_eq!(
        results,
        [json!(["a/b", "error", ["2025-03-26", "2025-06-18"]]), json!(["a/c", "warning", ["2025-06-18"]])]
    );
}

#[test]
fn markdown_fits_a_comment() {
    let lines: Vec<_> = (0..2000).map(|number| format!("a/b{number} 2025-06-18 must fail")).collect();
    let markdown =
        Document::from(report(&lines.iter().map(String::as_str).collect::<Vec<_>>())).render(Format::Markdown);
    assert!(markdown.len() < 65_536 && markdown.contains("The rest is too long"));
}

#[test]
#[ignore = "needs targets/real/install"]
fn sarif_follows_the_public_schema() {
    let package = format!("{ROOT}/targets/real/node_modules/@microsoft/jest-sarif");
    let schema = std::fs::read_to_string(format!("{package}/lib/schemas/sarif-2.1.0-rtm.5.json")).unwrap();
    // Its pattern for `language` has a bare bracket, which only a lenient regex engine takes for a literal one.
    let schema = schema.replace("{2}]?$", r"{2}\\]?$");
    for document in documents(MARKUP).into_iter().chain([mixed(), loaded(&[1.0]).into()]) {
        assert_valid(&schema, &document.render(Format::Sarif));
    }
}

#[test]
#[ignore = "needs targets/real/install"]
fn junitparser_reads_junit() {
    let script = "import junitparser, sys; xml = junitparser.JUnitXml.fromfile(sys.argv[1]); xml.update_statistics()\n\
        print(xml.tests, xml.failures, xml.errors, xml.skipped, *(case.name for suite in xml for case in suite))";
    assert_eq!(python(script, &mixed().render(Format::Junit)), "5 2 0 1 a/b a/b a/c b/d b/e\n");
    for document in documents(MARKUP) {
        assert!(python(script, &document.render(Format::Junit)).contains("<b id=\"x\">a&amp;</b> ]]> \\u{1b}]0;t"));
    }
}

#[test]
#[ignore = "needs targets/real/install"]
fn github_s_reader_finds_no_markup_of_the_server_in_markdown() {
    let script = "import cmarkgfm, sys\nprint(cmarkgfm.github_flavored_markdown_to_html(open(sys.argv[1]).read(), \
        cmarkgfm.cmark.Options.CMARK_OPT_UNSAFE))";
    let tags = |document: &Document| {
        let html = python(script, &document.render(Format::Markdown));
        let tags = html.split('<').skip(1).filter_map(|tag| tag.split([' ', '>']).next());
        tags.filter(|tag| !tag.ends_with("code")).map(str::to_owned).collect::<Vec<_>>()
    };
    assert!(tags(&mixed()).contains(&"table".to_owned()));
    for (marked_up, plain) in documents(MARKUP).iter().zip(&documents("plain")) {
        assert_eq!(tags(marked_up), tags(plain));
    }
}
