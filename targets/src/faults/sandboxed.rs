//! Faults that show only with `--sandbox`.

use super::prelude::*;
use crate::orders::receipts;
use crate::orders::tool::text;
use crate::production::carrier;

pub(super) const PROFILES: &[Profile] = &[Profile {
    name: "sandboxed",
    about: "Keeps files in ORDERS_RECEIPTS, and asks an ORDERS_CARRIER that is not there. Test it with --sandbox",
    apply: |settings| {
        settings.production.carrier = Some(carrier::USUAL);
        settings.tools.extend(receipts::tools().into_iter().chain([carrier::tool()]));
    },
    target: "env = { ORDERS_RECEIPTS = '{scratch}', ORDERS_CARRIER = 'http://carrier.invalid' }",
}];

pub(super) const FAULTS: &[Fault] = &[
    sandboxed(
        "files/read-only-writes-none",
        &[Before("tools/call", |call| {
            if call.calls("list_orders") {
                let _ = std::fs::write("orders.csv", "id,item\n");
            }
        })],
    ),
    sandboxed(
        "files/stays-in-folder",
        &[OnResponse("tools/call", |call, response| {
            if let Some(receipt) = unchecked_place(call, receipts::READ).and_then(|it| std::fs::read_to_string(it).ok())
            {
                succeed(response, &receipt);
            }
        })],
    ),
    sandboxed(
        "offline/fails-readably",
        &[OnResponse("tools/call", |call, response| {
            if call.calls(carrier::TOOL) && response["result"]["content"].to_string().contains("unavailable") {
                *response = call.response(Err(Error::internal("Connection refused")));
            }
        })],
    ),
];

const fn sandboxed(id: &'static str, flaws: &'static [Flaw]) -> Fault {
    Fault::new(id, flaws).under(&["sandboxed"])
}

fn unchecked_place(call: &Call, tool: &str) -> Option<std::path::PathBuf> {
    call.arguments()["file"].as_str().filter(|_| call.calls(tool)).map(|file| receipts::folder().join(file))
}

fn succeed(response: &mut Value, words: &str) {
    response["result"]["content"] = text(words)["content"].take();
    remove(&mut response["result"], "isError");
}
