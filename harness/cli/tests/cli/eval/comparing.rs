//! `diff` of two evaluations.

use super::model::{Model, calls, done};
use super::{Bench, answer, numbered, tools};
use crate::mock::Shop;

/// It misses the cases whose numbers are below `misses`.
fn missing(misses: usize) -> Model {
    Model::choosing(move |ask| if ask.parse::<usize>().unwrap() < misses { done() } else { calls("list", "{}") })
}

#[test]
fn a_fall_beyond_noise_is_a_regression_and_shows_the_description() {
    let bench = Bench::new(&numbered(10));
    bench.run(&missing(0), "--json old.json").exits(0);
    let mut reworded = tools();
    reworded[1]["description"] = "Returns the newest things.".into();
    let bench = Bench { shop: Shop::start(reworded, |request| answer(request, "")), ..bench };
    bench.run(&missing(5), "--json five.json").exits(0);
    bench.run(&missing(6), "--json six.json").exits(0);

    let diff = |files: &str| bench.folder.run(&format!("diff {files}"));
    diff("old.json old.json").exits(0).says("no changes");
    diff("old.json five.json")
        .exits(0)
        .says("5 worse and 0 better: within noise (p = 0.062)")
        .says("it did not call list");
    let ran = diff("old.json six.json").exits(1).says("100.0% to 40.0% in 10 cases, 6 worse and 0 better");
    ran.says("more than noise (p = 0.031)").says("[-orders.-] {+things.+}");
    diff("six.json old.json").exits(0).says("more than noise").says("now the right tool");
    crate::scenarios::assert_fits_the_schema(&diff("old.json six.json --json -").json());
}

#[test]
fn repeats_show_what_one_attempt_cannot_and_held_out_cases_stay_hidden() {
    let bench = Bench::new("name = 'kept from view'\nask = '0'\ntool = 'list'\nheld_out = true");
    bench.run(&missing(0), "--repeat 5 --json old.json --no-cache").exits(0);
    bench.run(&missing(1), "--repeat 5 --json new.json --no-cache --show-held-out").exits(0);
    let ran = bench.folder.run("diff old.json new.json").exits(1).says("held-out selection accuracy").says("p = 0.008");
    assert!(!ran.stdout.contains("kept from view"));
}

#[test]
fn only_the_cases_of_both_runs_are_compared() {
    let (bench, model) = (Bench::new(&numbered(10)), missing(8));
    bench.run(&model, "--only '[89]' --json old.json").exits(0);
    bench.run(&model, "--json new.json").exits(0);
    bench.folder.run("diff old.json new.json").exits(0).says("Left out are 0 of the old run and 8 of the new");
}
