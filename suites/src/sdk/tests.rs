use mcpgrill_core::report::{Kind, Owner, Report};
use mcpgrill_core::target::Target;
use serde_json::{Value, json};

use super::{Marks, attribute_among, marks, stock, way};

const TABLE: &str = "\
release\tgo\t1.0.0\tstdio
mark\tping\tcompact
mark\tmissing-parameter\tno tool
mark\tunknown-method\tunhandled
fails\ta/old\terror 0 \"{name} is unknown\"\t1.1.0
fails\ta/lasting\tstops serving
release\tgo\t1.1.0\tstdio
mark\tping\tcompact
mark\tmissing-parameter\tno tool
mark\tunknown-method\tunhandled
fails\ta/lasting\tstops serving
fails\trobustness/server-survives\tstops serving several checks with AssertionError: answered twice
setting\ta/origin\tTurn it on.";

/// Each result is an id with what was found, or with `None` for a pass.
fn report(results: &[(&str, Option<&str>)]) -> Report {
    let result = |(id, found): &(&str, Option<&str>)| {
        let is_death = found.is_some_and(|found| found.starts_with("the server died"));
        json!({
            "id": id, "revision": "2025-06-18", "transport": "stdio", "level": "must", "found": found,
            "status": if found.is_some() { "fail" } else { "pass" }, "owner": found.map(|_| "server"),
            "expected": if is_death { mcpgrill_core::check::STILL_SERVING } else { "right" },
            "conversation": [{"direction": "sent", "text": r#"{"params":{"uri":"shop://x"}}"#}],
        })
    };
    let results = serde_json::from_value(Value::from_iter(results.iter().map(result))).unwrap();
    Report { results, ..Target::default().begin_report(Kind::Check) }
}

fn attributed(results: &[(&str, Option<&str>)], unknown_method: &str) -> Report {
    let (releases, mut report) = (stock::parse(TABLE), report(results));
    let mut marks = releases[0].marks.clone();
    marks.insert("unknown-method".to_owned(), unknown_method.to_owned());
    attribute_among(&releases, &mut report, &marks);
    report
}

#[test]
fn the_same_failure_is_the_sdks_and_says_which_release_fixes_it() {
    let failures = [("a/old", Some("error 0 \"shop://x is unknown\"")), ("a/lasting", Some("the server died (2)"))];
    let report = attributed(&failures, "unhandled");
    assert_eq!(report.sdk.unwrap().to_string(), "Go SDK, like 1.0.0");
    assert!(report.results.iter().all(|result| result.owner == Some(Owner::Sdk)));
    assert_eq!(report.results[0].fix.as_deref(), Some("Upgrade to Go SDK 1.1.0 or later."));
    assert_eq!(report.results[1].fixed_in, None);
}

#[test]
fn another_way_another_check_and_what_a_setting_cures_are_the_authors() {
    let failures = [("a/old", Some("a result")), ("a/own", Some("the server died (2)")), ("a/origin", Some("200"))];
    let report = attributed(&failures, "unhandled");
    assert!(report.sdk.is_some() && report.results.iter().all(|result| result.owner == Some(Owner::Server)));
    assert_eq!(report.results[2].fix.as_deref(), Some("Turn it on."));
}

#[test]
fn a_race_in_the_sdk_is_known_by_its_error_in_any_check() {
    let deaths = [
        ("a/one", Some("the server died (1); its last output:\n  AssertionError: answered twice")),
        ("a/two", Some("the server died (1); its last output:\n  AssertionError: no such order")),
    ];
    let owners: Vec<_> = attributed(&deaths, "unhandled").results.iter().map(|result| result.owner).collect();
    assert_eq!(owners, [Some(Owner::Sdk), Some(Owner::Server)]);
}

#[test]
fn a_pass_rules_out_the_releases_that_fail_it() {
    assert_eq!(attributed(&[("a/old", None)], "unhandled").sdk.unwrap().versions, "1.1.0");
    assert_eq!(attributed(&[], "unhandled").sdk.unwrap().versions, "1.0.0 to 1.1.0");
}

#[test]
fn with_other_marks_all_is_the_authors() {
    let report = attributed(&[("a/lasting", Some("the server died (2)"))], "Method not found");
    assert_eq!((report.sdk, report.results[0].owner), (None, Some(Owner::Server)));
}

#[test]
fn an_authors_log_line_is_not_the_sdks() {
    let logging = |data: &str| {
        let mut failure = report(&[("a/log", Some("it is not declared"))]).results.remove(0);
        let text = json!({"method": "notifications/message", "params": {"data": data}}).to_string();
        failure.conversation = serde_json::from_value(json!([{"direction": "received", "text": text}])).unwrap();
        way(&failure)
    };
    assert_ne!(logging("Internal Server Error"), logging("order placed"));
}

#[test]
fn a_silence_of_a_tool_is_not_one_after_a_cut_message() {
    let of = |subject: &str| {
        let mut failure = report(&[("fuzz/answers-in-time", Some("no answer"))]).results.remove(0);
        failure.subject = Some(subject.to_owned());
        way(&failure)
    };
    assert_ne!(of("cut messages"), of("search"));
}

#[test]
fn a_server_that_merely_falls_silent_is_on_no_sdk() {
    let silent = |name: &str| (name.to_owned(), "no answer".to_owned());
    for release in stock::releases() {
        let mut marks: Marks = release.marks.clone();
        marks.extend([silent("missing-parameter"), silent("unknown-method")]);
        marks.insert("experimental".to_owned(), "false".to_owned());
        assert_eq!(marks::distance(&marks, &release.marks), None, "{} {}", release.sdk, release.version);
    }
}

#[test]
fn every_recorded_release_is_recognised_and_names_only_checks_that_exist() {
    for name in ["typescript", "python", "fastmcp", "go", "rust"] {
        assert!(stock::releases().iter().any(|release| release.sdk == name), "{name}");
    }
    for release in stock::releases() {
        let mut report = Report { transport: json_word(release.transport), ..report(&[]) };
        super::attribute(&mut report, &release.marks);
        assert_eq!(report.sdk.map(|sdk| sdk.name).as_deref(), Some(release.sdk), "{}", release.version);
        for failure in release.failures.iter().filter(|failure| !failure.id.starts_with("fuzz/")) {
            assert!(crate::catalogue().any(|check| check.id == failure.id), "{}", failure.id);
        }
    }
}

fn json_word<T: serde::de::DeserializeOwned>(word: &str) -> T {
    serde_json::from_value(json!(word)).unwrap()
}
