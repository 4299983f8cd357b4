//! `diff`, `matrix` and baselines.

use super::{MUST_FAULT, TWO_CHECKS, good_and_bad, valid};

#[test]
fn diff_names_a_regression_and_its_fix() {
    let folder = good_and_bad();
    for (name, target) in [("good", "good"), ("again", "good"), ("bad", "bad")] {
        folder.run(&format!("check --target {target}.toml {TWO_CHECKS} --json {name}.json"));
    }
    folder.run("diff good.json again.json").exits(0).says("no changes");
    folder.run("diff good.json bad.json").exits(1).says(&format!("1 regression: {MUST_FAULT}")).says("repeat");
    folder.run("diff good.json bad.json --json -").exits(1).says(&format!("1 regression: {MUST_FAULT}"));
    folder.run("diff good.json bad.json --fail-on policy").exits(0);
    folder.run("diff bad.json good.json").exits(0).says("Fixed");
    folder.write("load.json", folder.read("good.json").replacen(r#""check""#, r#""load""#, 1));
    folder.run("diff good.json load.json").exits(2).says("two runs of one command");
}

#[test]
fn a_baseline_accepts_a_failure_until_it_passes() {
    let folder = good_and_bad();
    let check = |flags: &str| folder.run(&format!("check {TWO_CHECKS} --baseline known.toml {flags}"));
    check("--target bad.toml").exits(2).says("cannot read known.toml");
    check("--target bad.toml --update-baseline").exits(0);
    folder.write("known.toml", folder.read("known.toml").replace("not yet explained", "waits for the SDK"));
    check("--target bad.toml --update-baseline").exits(0).says("waits for the SDK");
    check("--target good.toml").exits(1).says("no longer failing").says(MUST_FAULT);
    check("--target good.toml --update-baseline").exits(0);
    check("--target bad.toml").exits(1).says("FAIL");
}

#[test]
fn matrix_compares_targets_and_transports_and_outlives_one_that_is_down() {
    let folder = good_and_bad();
    folder.reference("web.toml", "http", &[], None).write("down.toml", "command = ['no-such-server']");
    let ran = folder.run(&format!("matrix bad.toml down.toml web.toml {TWO_CHECKS} --json m.json")).exits(1);
    let ran = ran.says("down: command not found").says("1 of 3 targets passed");
    let mut rows = ran.stdout.lines().skip(2).map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    assert_eq!(rows.next().unwrap(), "check level bad (stdio) web (http)");
    assert_eq!(rows.next().unwrap(), format!("{MUST_FAULT} must FAIL pass"));
    assert_eq!(valid(&folder.read("m.json"))["results"][0]["target"], "bad");
    folder.run(&format!("matrix good.toml down.toml {TWO_CHECKS}")).exits(3);
}

#[test]
fn matrix_compares_saved_reports() {
    let folder = good_and_bad();
    for name in ["good", "bad"] {
        folder.run(&format!("check --target {name}.toml {TWO_CHECKS} --json {name}.json"));
    }
    let run = folder.run(&format!("matrix good.toml bad.toml {TWO_CHECKS}")).exits(1);
    assert_eq!(folder.run("matrix good.json bad.json").exits(1).stdout, run.stdout);
    folder.run("matrix good.json bad.toml").exits(2);
}
