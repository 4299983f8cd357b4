//! Looking at a server, calling it, and saving the call.

use std::path::MAIN_SEPARATOR;

use serde_json::json;

use crate::mock::{Shop, done, tool};
use crate::support::{Folder, run};

const SERVER: &str = "-- MCPGRILL serve";

#[test]
fn tools_shows_arguments_costs_and_what_may_be_called() {
    let shown = run(&format!("tools --deny-tool pay_order {SERVER}"))
        .exits(0)
        .says("orders://order/{id}")
        .says("status_update");
    let line = |start| shown.stdout.lines().map(str::trim).find(|line| line.starts_with(start)).unwrap();
    assert!(line("get_order ").contains(" tokens; read-only") && line("get_order ").ends_with("mcpgrill may call it"));
    assert!(line("create_order ").ends_with("name or allow it") && line("pay_order ").ends_with("never calls it"));
    assert_eq!(
        Vec::from_iter(line("quantity ").split_whitespace()),
        ["quantity", "integer", "required", "How", "many"]
    );

    let listed = run(&format!("tools --json {SERVER}")).exits(0).json();
    let create = listed["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == "create_order").unwrap();
    assert!(create["may_call"] == false && create["tokens"].as_u64().unwrap() > 50, "{create}");
}

#[test]
fn each_value_takes_its_type_from_the_schema_and_a_mistake_sends_nothing() {
    let properties = json!({"zip": {"type": "string"}, "n": {"type": "integer"}, "tags": {"type": "array"}});
    let shop = Shop::start(vec![tool("ship", properties)], done);
    let call = |words: &str| run(&format!("call {words} --url {}", shop.url()));
    call("shipp").exits(2).says("did you mean `ship`?");
    call("ship tag=1").exits(2).says("did you mean `tags`?");
    call("ship n=two").exits(2).says("n: `two` is no integer");
    call("ship --deny-tool 's*'").exits(2).says("forbids");
    assert_eq!(call(r#"ship zip=007 n=7 'tags=["a=b"]' --arguments '{"n":1,"x":null}'"#).exits(0).stdout, "done\n");
    let sent = Vec::from_iter(shop.calls().into_iter().map(|mut call| call["arguments"].take()));
    assert_eq!(sent, [json!({"zip": "007", "n": 7, "tags": ["a=b"], "x": null})]);
}

#[test]
fn call_shows_progress_bytes_and_errors_apart_from_the_answer() {
    for revision in ["2025-06-18", "2026-07-28"] {
        let ran =
            run(&format!("call export_orders label=a --revision {revision} {SERVER}")).exits(0).says("progress 4/4");
        assert_eq!(ran.stdout, "Exported as a\n");
    }
    let ran = run(&format!("call --json get_order id=ORD-00000001 -v {SERVER}")).exits(0).says("> {").says("< {");
    assert_eq!(ran.json()["structuredContent"]["item"], "kettle");
    run(&format!("call get_order id=ORD-00000009 {SERVER}")).exits(1).says("There is no order").says("isError");
    run(&format!("call --prompt status_update id=7 {SERVER}"))
        .exits(0)
        .says("user: Write to the customer about order 7.");
    run(&format!("call --resource orders://notic {SERVER}")).exits(1).says("did you mean `orders://notice`?");
}

#[test]
fn binary_content_is_saved_on_request_and_replaces_nothing() {
    let folder = Folder::new();
    folder.run(&format!("call --resource orders://logo {SERVER}")).exits(0).says("image/png, 68 bytes; --output");
    for name in ["logo-1.png", "logo-2.png"].map(|name| format!("out{MAIN_SEPARATOR}{name}")) {
        folder.run(&format!("call --resource orders://logo -o out {SERVER}")).exits(0).says(&name);
        assert!(std::fs::read(folder.path(&name)).unwrap().starts_with(b"\x89PNG"));
    }
}

#[test]
fn what_init_and_call_save_passes_until_it_is_wrong() {
    let folder = Folder::new();
    folder.run(&format!("test {SERVER}")).exits(3).says("found no scenario in mcpgrill");
    folder.run(&format!("init --revision 2025-11-25 {SERVER}")).exits(0).says("a first scenario");
    assert!(
        folder.read("mcpgrill/first.toml").contains(r#""$.item" = { exists"#)
            && !folder.read("mcpgrill/first.toml").contains("create_")
    );
    for call in ["create_order 'item={unique} {x}' quantity=3", "get_order id=ORD-00000009", "--resource orders://none"]
    {
        folder.run(&format!("call {call} --save mcpgrill/mine.toml")).says("added it to");
    }
    folder.run("test").exits(0).says("4 of 4 scenarios passed");
    folder.write("mcpgrill/mine.toml", folder.read("mcpgrill/mine.toml").replace("\" = 3", "\" = 4"));
    let expected = format!("$.quantity is 4 (create_order, mcpgrill{MAIN_SEPARATOR}mine.toml:");
    folder.run("test").exits(1).says(&expected).says("$.quantity is 3");
}
