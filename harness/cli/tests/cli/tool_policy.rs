//! Every command leaves the same tools and values alone.

use serde_json::{Value, json};

use crate::mock::{Shop, done, tool};
use crate::support::run;

const COMMANDS: [&str; 4] = ["check", "fuzz --seed 1 --cases 20", "load --rate 20 --duration 500ms", "init -o -"];

fn destructive(name: &str, properties: Value) -> Value {
    let mut tool = tool(name, properties);
    tool["annotations"] = json!({"readOnlyHint": false, "destructiveHint": true});
    tool
}

#[test]
fn a_name_that_is_also_listed_as_a_write_and_a_suggested_path_or_url_are_never_sent() {
    let suggesting = json!({"path": {"examples": ["/srv/orders.db"]}, "url": {"default": "https://shop.internal/"}});
    let tools = [tool("archive", json!({})), destructive("archive", json!({})), tool("describe", suggesting)];
    for command in COMMANDS {
        let shop = Shop::start(tools.to_vec(), done);
        run(&format!("{command} --revision 2025-06-18 --url {}", shop.url()));
        let calls = Value::from(shop.calls()).to_string();
        assert!(calls.contains("describe"), "{command}: {calls}");
        assert!(["archive", "/srv/", "shop.internal"].iter().all(|text| !calls.contains(text)), "{command}: {calls}");
    }
}

#[test]
fn init_suggests_no_destructive_tool_as_a_probe_or_a_promise() {
    let (id, delay) = (json!({"order_id": {"type": "string"}}), json!({"delay": {"type": "integer"}}));
    let tools =
        vec![destructive("delete_order", id.clone()), destructive("submit_purge", delay), tool("get_order", id)];
    let shop = Shop::start(tools, done);
    let file = run(&format!("init -o - --revision 2025-06-18 --url {}", shop.url())).exits(0).stdout;
    let named: Vec<_> = file.split("tool = \"").skip(1).filter_map(|rest| rest.split('"').next()).collect();
    assert!(named.contains(&"get_order") && named.iter().all(|name| ["get_order", "…"].contains(name)), "{file}");
}
