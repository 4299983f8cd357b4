//! Flags with values that cannot work.

use crate::support::run;

#[test]
fn a_bad_value_is_refused_with_its_cause() {
    let cases = [
        ("check --timeout 500000000000y", "longer than a year"),
        ("worker --master 127.0.0.1:1 --master-timeout 500000000000y", "longer than a year"),
        ("check --timeout 0s", "(--timeout) must be above 0"),
        ("fuzz --max-pages 0", "(--max-pages) must be above 0"),
        ("load --rate NaN", "a rate must be above 0"),
        ("load --duration 5", "not a duration such as 10s"),
    ];
    for (line, cause) in cases {
        run(&format!("{line} -- no-such-server")).exits(2).says(cause);
    }
}

#[test]
fn a_broken_url_is_not_quoted() {
    for url in ["http://me:hunter2@host.invalid:99999/mcp", "me:hunter2@host.invalid/mcp"] {
        let ran = run(&format!("check --url {url}")).exits(2).says("the URL");
        assert!(!ran.stderr.contains("hunter2"), "{}", ran.stderr);
    }
}
