//! `replay` says "gone" only where it has reason to.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::{echo, error};
use crate::mock::{Shop, done, tool};
use crate::support::{Folder, Ran};

fn replay(shop: &Shop, steps: Value) -> Ran {
    let finding = json!({"format": 1, "check": "fuzz/no-internal-error", "subject": "echo", "revision": "2025-11-25", "steps": steps});
    Folder::new().write("f.json", finding.to_string()).run(&format!("replay f.json --url {}", shop.url()))
}

fn step(number: u32, message: &str, overlaps: bool) -> Value {
    json!({"number": number, "method": "tools/call", "name": "echo", "arguments": {"message": message}, "overlaps": overlaps})
}

#[test]
fn a_race_is_tried_until_it_is_lost() {
    let calls = AtomicUsize::new(0);
    let shop = Shop::start(echo(), move |call| match calls.fetch_add(1, Ordering::Relaxed) {
        50 => error(200, &call["id"], -32603, "boom"),
        _ => done(call),
    });
    replay(&shop, json!([step(1, "a", true), step(2, "b", false)])).exits(1);
}

#[test]
fn steps_that_lost_a_value_to_the_scrubber_prove_nothing() {
    replay(&Shop::start(echo(), done), json!([step(1, "{secret}", false)])).exits(3).says("hold {secret}");
}

#[test]
fn a_plain_setting_stays_in_a_finding_and_in_the_line_that_repeats_it() {
    let tools = vec![tool("status", json!({"stage": {"enum": ["production"]}}))];
    let shop = Shop::start(tools, |call| error(200, &call["id"], -32603, "boom"));
    let target =
        format!("--env NODE_ENV=production --env API=http://api.invalid/v2 --env DATA=/srv/shop --url {}", shop.url());
    let folder = Folder::new();
    let fuzz = format!("fuzz --revision 2025-11-25 --seed 1 --cases 2 --only status --findings f --json - {target}");
    let report = folder.run(&fuzz).exits(1).json();
    let repeat = report["results"].as_array().unwrap().iter().find_map(|result| result["repeat"].as_str()).unwrap();
    assert!(repeat.contains("API=http://api.invalid/v2") && repeat.contains("DATA=/srv/shop"), "{repeat}");
    folder.run(repeat.strip_prefix("mcpgrill ").unwrap()).exits(1).says("production");
}
