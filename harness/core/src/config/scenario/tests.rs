//! Scenario files, read and then stepped through without a server.

use std::time::Duration;

use mcpgrill_protocol::scenario::Answer;
use mcpgrill_protocol::surface::{Surface, Tool};
use serde_json::json;

use super::*;

const HEAD: &str = "[[scenario]]\nname = 'A'\n[[scenario.step]]\n";

fn read(steps: &str) -> Result<Scenario, String> {
    let read = parse(&format!("{HEAD}{steps}"), Path::new("s.toml"), &Scrubber::default());
    read.map(|mut all| all.remove(0)).map_err(|mistake| mistake.0)
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let cases = [
        ("tool = 'a'\nexpcet = {}", "s.toml:5: unknown key `expcet`; did you mean `expect`?"),
        ("tool = 'a'\nprompt = 'b'", "s.toml:3: a step needs exactly one of"),
        ("tool = 'a'\n\narguments = { id = '{id}' }\ncapture = { id = '$.id' }", "s.toml:6: {id} is neither a column"),
        (
            "tool = 'a'\n[scenario.step.expect]\n'$.a' = 1\n'$.b' = { mathces = 'x' }",
            "s.toml:7: unknown key `mathces`; did",
        ),
        ("tool = 'a'\nexpect = { total = 1 }", "s.toml:5: `total` is no JSONPath; did you mean \"$.total\""),
        ("tool = 'a'\nexpect = { '$' = { matches = '(' } }", "s.toml:5: `(` is no regular expression: unclosed group"),
        ("tool = 'a'\nas = 'other_tenat'", "s.toml:5: unknown key `other_tenat`; did you mean `other_tenant`?"),
        ("tool = 'a'\nerror = 'yes'", "s.toml:5: `error` is true"),
        ("tool = 'a'\ncontains = '${GRILL_UNSET}'", "s.toml:5: the environment variable GRILL_UNSET is not set"),
    ];
    for (steps, start) in cases {
        let mistake = read(steps).unwrap_err();
        assert!(mistake.starts_with(start), "{mistake}");
    }
}

#[test]
fn a_capture_reaches_the_next_step_with_its_type_however_the_result_is_read() {
    let scenario = read(
        "tool = 'a'\ncapture = { id = '$.id' }\nexpect = { '$.n' = 2 }\n[[scenario.step]]\ntool = 'a'\n\
         arguments = { id = '{id}', on = 2026-01-02 }\narguments_json = '{\"note\": null}'",
    )
    .unwrap();
    let [first, second] = &scenario.steps[..] else { panic!() };
    assert_eq!(second.name, "a #2");
    for (n, is_met) in [(2, true), (3, false)] {
        let order = json!({"id": 7, "n": n});
        for result in [json!({"structuredContent": order}), json!({"content": [{"text": order.to_string()}]})] {
            let (mut values, mut sent) = (scenario.begin(0), Vec::new());
            let judged = first.judge_result_text(&result.to_string(), Duration::ZERO, &mut values);
            assert_eq!(judged, first.judge(Answer::Result(&result), Duration::ZERO, &mut scenario.begin(0)));
            assert_eq!(
                judged.map_err(|it| (it.line, it.found)),
                if is_met { Ok(()) } else { Err((6, "$.n is 3".into())) }
            );
            second.params.write(&values, &mut sent);
            assert_eq!(sent, br#"{"name":"a","arguments":{"id":7,"note":null,"on":"2026-01-02"}}"#);
        }
    }
    assert!(second.judge_result_text(r#"{"isError":true}"#, Duration::ZERO, &mut scenario.begin(0)).is_err());
}

#[test]
fn rows_read_alike_however_a_spreadsheet_saved_them() {
    let folder = tempfile::tempdir().unwrap();
    let properties = json!({"zip": {"type": "string"}, "n": {"type": "integer"}});
    let tools = vec![Tool(json!({"name": "a", "inputSchema": {"properties": properties}}))];
    let surface = Surface { tools, ..Surface::default() };
    let arguments = |csv: &str| {
        std::fs::write(folder.path().join("rows.csv"), csv).unwrap();
        let source =
            HEAD.replace("'A'", "'A'\ndata = 'rows.csv'") + "tool = 'a'\narguments = { zip = '{Zip code}', n = '{n}' }";
        let mut scenario =
            parse(&source, &folder.path().join("s.toml"), &Scrubber::default()).map_err(|it| it.0)?.remove(0);
        scenario.fit_to(&surface)?;
        let rows =
            (0..scenario.passes()).map(|row| scenario.steps[0].params.fill(&scenario.begin(row))["arguments"].take());
        Ok::<_, String>(Vec::from_iter(rows))
    };
    for csv in [
        "Zip code,n\n01234,2\n",
        "\u{feff}Zip code;n;\r\n\r\n01234;2;\r\n;;\r\n",
        "sep=|\r\nZip code|n\r\n\"01234\"|2",
        "n\tZip code \n2\t 01234\n",
    ] {
        assert_eq!(arguments(csv), Ok(vec![json!({"zip": "01234", "n": 2})]), "{csv}");
    }
    assert!(arguments("Zip code;n\r\n1;2\r\n\r\n1;1,5").unwrap_err().contains("rows.csv:4: `1,5` is no integer"));
    assert!(arguments("Zip code,n\r1,2\r1,").unwrap_err().contains("rows.csv:3: an empty value is no integer"));
    assert!(arguments("Orders\nZip code,n").unwrap_err().contains("the first row must name every column"));
    assert!(arguments("Zip code,N\n1,2").unwrap_err().ends_with("did you mean {N}?"));
    assert!(arguments("Zip code,n\n1,1,5").unwrap_err().contains("rows.csv:2: `5` is in no column"));
    assert!(arguments("Zip code,n\n").unwrap_err().contains("no row follows"));
}
