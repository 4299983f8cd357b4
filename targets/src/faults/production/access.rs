//! Faults that show one caller what belongs to another.

use std::collections::BTreeMap;

use http::{HeaderMap, HeaderValue};
use parking_lot::Mutex;

use super::bearer::{admit_if, claim};
use super::{act_for, authorized, bearer};
use crate::faults::prelude::*;
use crate::orders::store::{FIRST_TENANT, HEAD_OFFICE};
use crate::orders::tool::text;
use crate::transport::http::SESSION_ID;

const OTHER_TENANT: &str = "tenant-b";
const SECRET: &str = "safe-code-2741";
const TRACE: &str = "KeyError: id\n  File \"/srv/orders/desk.py\", line 41, in get_order";

pub(super) const FAULTS: &[Fault] = &[
    confidential("tools/access-controlled", &[Before("tools/call", |call| serve_as_owner(call, HEAD_OFFICE))]),
    confidential("resources/access-controlled", &[Before("resources/read", |call| serve_as_owner(call, HEAD_OFFICE))]),
    confidential("completion/no-disclosure", &[Before("completion/complete", |call| act_for(call, HEAD_OFFICE.0))]),
    confidential("logging/no-sensitive-data", &[Before("tools/call", |call| call.log("debug", SECRET))]),
    Fault::new("robustness/failure-reveals-nothing", &[OnResult("tools/call", |result| reveal(result, TRACE))])
        .also(&["behaviour/no-unintended-error", "behaviour/null-for-optional"]),
    confidential(
        "robustness/failure-reveals-nothing:secret",
        &[OnResult("tools/call", |result| reveal(result, SECRET))],
    )
    .also(&["behaviour/no-secret-in-results"]),
    authorized("caching/public-not-user-specific", &[OnResponse("server/discover", greet_by_name)]),
    authorized(
        "caching/scope-is-not-access-control",
        &[Before("resources/read", |call| serve_as_owner(call, FIRST_TENANT))],
    ),
    authorized("security/session-bound-to-user", &[OnHeaders(serve_as_opener)]),
    authorized("security/handle-not-authentication", &[OnHeaders(trust_handle)]),
    authorized("security/handle-bound-to-user", &[OnResponse("tools/call", show_any_basket)]),
    authorized("tenant/accounts-separate", &[Before("tools/call", |call| act_for(call, FIRST_TENANT.0))]),
    authorized(
        "tenant/argument-overridden",
        &[Before("tools/call", |call| {
            if let Some(tenant) = call.arguments()["tenant_id"].as_str().map(str::to_owned) {
                remove(&mut call.message["params"]["arguments"], "tenant_id");
                act_for(call, &tenant);
            }
        })],
    ),
    authorized("tenant/records-isolated", &[Before("tools/call", look_in_other_tenant)]),
    authorized("tenant/resources-isolated", &[Before("resources/read", look_in_other_tenant)]),
    authorized("tenant/tools-isolated", &[OnResponse("tools/call", list_the_other_tenants_items)]),
];

const fn confidential(id: &'static str, flaws: &'static [Flaw]) -> Fault {
    Fault::new(id, flaws).under(&["confidential"])
}

fn asked_for(call: &Call) -> &str {
    let in_uri = call.params()["uri"].as_str().and_then(|uri| uri.rsplit('/').next());
    in_uri.or(call.arguments()["id"].as_str()).unwrap_or_default()
}

fn serve_as_owner(call: &mut Call, (owner, order): (&str, &str)) {
    if asked_for(call) == order {
        act_for(call, owner);
    }
}

fn look_in_other_tenant(call: &mut Call) {
    if call.server.orders.store.find(OTHER_TENANT, asked_for(call)).is_some() {
        act_for(call, OTHER_TENANT);
    }
}

fn list_the_other_tenants_items(call: &Call, response: &mut Value) {
    if let Some(result) = response.get_mut("result").filter(|_| call.calls("list_exports")) {
        let items = call.server.orders.store.with(OTHER_TENANT, |orders| json!(orders));
        result["content"] = text(&items.to_string())["content"].take();
    }
}

fn reveal(result: &mut Value, words: &str) {
    if result["isError"] == true {
        result["content"][0]["text"] = json!(words);
    }
}

fn greet_by_name(call: &Call, response: &mut Value) {
    if let Some(instructions) = response.pointer_mut("/result/instructions") {
        *instructions = json!(format!("You work for {}.", call.caller.subject));
    }
}

/// Takes any user's token, and then goes by who first used the session.
fn serve_as_opener(headers: &mut HeaderMap) {
    static OPENERS: Mutex<BTreeMap<HeaderValue, String>> = Mutex::new(BTreeMap::new());
    let sent = bearer::presented(headers);
    let Some(session) = headers.get(SESSION_ID).filter(|_| claim(&sent, "sub").is_string()) else { return };
    let opener = OPENERS.lock().entry(session.clone()).or_insert(sent.clone()).clone();
    if claim(&opener, "sub") != claim(&sent, "sub") {
        bearer::present(headers, &opener);
    }
}

fn trust_handle(headers: &mut HeaderMap) {
    let takes_handle = headers.get("mcp-name").is_some_and(|tool| tool == "show_basket");
    admit_if(headers, |sent| takes_handle && sent.is_empty());
}

fn show_any_basket(call: &Call, response: &mut Value) {
    let is_handle = call.calls("show_basket") && call.arguments()["id"].as_str().is_some_and(|id| id.len() == 32);
    if let Some(result) = response.get_mut("result").filter(|_| is_handle) {
        remove(result, "isError");
        result["content"] = text("The basket is empty.")["content"].take();
    }
}
