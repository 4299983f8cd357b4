//! The orders, kept apart by tenant.

use std::collections::BTreeMap;
use std::sync::Mutex;

use serde::Serialize;

use crate::server::lock;

/// Every tenant starts with this order.
pub const FIRST_ORDER: &str = "ORD-00000001";

#[derive(Debug, Clone, Serialize)]
pub struct Order {
    pub id: String,
    pub item: String,
    pub quantity: u64,
    pub status: &'static str,
}

#[derive(Debug, Default)]
pub struct Store(Mutex<BTreeMap<String, Vec<Order>>>);

impl Store {
    pub fn with<T>(&self, tenant: &str, visit: impl FnOnce(&mut Vec<Order>) -> T) -> T {
        let first =
            || vec![Order { id: FIRST_ORDER.to_owned(), item: "kettle".to_owned(), quantity: 1, status: "open" }];
        visit(lock(&self.0).entry(tenant.to_owned()).or_insert_with(first))
    }

    pub fn find(&self, tenant: &str, id: &str) -> Option<Order> {
        self.with(tenant, |orders| orders.iter().find(|order| order.id == id).cloned())
    }

    pub fn create(&self, tenant: &str, item: &str, quantity: u64) -> Order {
        self.with(tenant, |orders| {
            let id = format!("ORD-{:08}", orders.len() + 1);
            let order = Order { id, item: item.to_owned(), quantity, status: "open" };
            orders.push(order.clone());
            order
        })
    }
}
