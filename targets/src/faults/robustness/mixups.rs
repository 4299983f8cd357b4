//! Ways to give one caller what is meant for another.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::faults::prelude::*;
use crate::peer::Peer;

/// Keeps the results of exports by id alone, whichever client asked.
pub(super) fn answer_from_table_of_ids(call: &Call, response: &mut Value) {
    static RESPONSES: Mutex<BTreeMap<String, Value>> = Mutex::new(BTreeMap::new());
    if call.calls("export_orders") {
        *response = RESPONSES.lock().entry(call.id().to_string()).or_insert(response.take()).clone();
    }
}

/// Holds one connection at a time, so that a new client ends the stream of the last.
pub(super) fn serve_only_the_newest_client(call: &mut Call) {
    static NEWEST: Mutex<Weak<Peer>> = Mutex::new(Weak::new());
    let last = std::mem::replace(&mut *NEWEST.lock(), Arc::downgrade(&call.peer)).upgrade();
    if let Some(displaced) = last.filter(|last| !Arc::ptr_eq(last, &call.peer)) {
        displaced.gone.cancel();
    }
}

/// Gives an export the label of the one that came just before it.
pub(super) fn reuse_the_last_label(call: &mut Call) {
    static LAST_LABEL: Mutex<Value> = Mutex::new(Value::Null);
    let label = if call.calls("export_orders") { call.arguments()["label"].clone() } else { Value::Null };
    let last = std::mem::replace(&mut *LAST_LABEL.lock(), label.clone());
    if label.is_string() && last.is_string() {
        call.message["params"]["arguments"]["label"] = last;
    }
}
