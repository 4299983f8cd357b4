//! The orders, kept apart by tenant.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use serde::Serialize;

/// Every tenant starts with this order.
pub const FIRST_ORDER: &str = "ORD-00000001";
/// Two tenants, and an order that each of them alone starts with.
pub const HEAD_OFFICE: (&str, &str) = ("head-office", "ORD-90000001");
pub const FIRST_TENANT: (&str, &str) = ("tenant-a", "ORD-80000001");

#[derive(Debug, Clone, Serialize)]
pub struct Order {
    pub id: String,
    pub item: String,
    pub quantity: u64,
    pub status: &'static str,
    #[serde(skip)]
    pub idempotency_key: Option<String>,
}

#[derive(Debug, Default)]
pub struct Store {
    by_tenant: Mutex<BTreeMap<String, Vec<Order>>>,
    created: AtomicU64,
}

impl Order {
    fn new(id: &str, item: &str, quantity: u64) -> Self {
        Self { id: id.to_owned(), item: item.to_owned(), quantity, status: "open", idempotency_key: None }
    }
}

impl Store {
    pub fn with<T>(&self, tenant: &str, visit: impl FnOnce(&mut Vec<Order>) -> T) -> T {
        let first = || {
            let own = [HEAD_OFFICE, FIRST_TENANT].into_iter().filter(|(owner, _)| *owner == tenant).map(|(_, id)| id);
            [FIRST_ORDER].into_iter().chain(own).map(|id| Order::new(id, "kettle", 1)).collect()
        };
        visit(self.by_tenant.lock().entry(tenant.to_owned()).or_insert_with(first))
    }

    pub fn find(&self, tenant: &str, id: &str) -> Option<Order> {
        self.with(tenant, |orders| orders.iter().find(|order| order.id == id).cloned())
    }

    /// A new order, or the one that `key` already made. One lock covers looking and adding.
    pub fn create(&self, tenant: &str, item: &str, quantity: u64, key: Option<&str>) -> Order {
        self.with(tenant, |orders| {
            let made = key.and_then(|key| orders.iter().find(|order| order.idempotency_key.as_deref() == Some(key)));
            made.cloned().unwrap_or_else(|| {
                let id = format!("ORD-{:08}", self.created.fetch_add(1, Ordering::Relaxed) + 2);
                let order = Order { idempotency_key: key.map(str::to_owned), ..Order::new(&id, item, quantity) };
                orders.push(order.clone());
                order
            })
        })
    }
}
