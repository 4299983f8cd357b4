//! What all clients of one server share.

use std::sync::Arc;

use serde_json::Value;
use tokio::sync::broadcast;

use crate::faults;
use crate::faults::Layer;
use crate::orders::Orders;
use crate::production::Production;
use crate::protocol::tasks::Tasks;
use crate::settings::Settings;

const UNDELIVERED_CHANGES: usize = 64;

#[derive(Debug)]
pub struct Server {
    pub(crate) settings: Settings,
    pub(crate) layer: Layer,
    pub(crate) orders: Orders,
    pub(crate) tasks: Tasks,
    pub(crate) extension_tasks: crate::protocol::task_extension::Tasks,
    pub(crate) production: Production,
    /// Notifications of changes, for every client that asked for them.
    pub(crate) changes: broadcast::Sender<Value>,
}

impl Server {
    /// A server with these profiles, and with `fault` and its profiles if one is named.
    pub fn new(profiles: &[String], fault: Option<&str>) -> Result<Arc<Self>, String> {
        let fault = fault.map(faults::fault).transpose()?;
        let mut settings = Settings::default();
        for profile in faults::chosen(profiles.iter().map(String::as_str), fault)? {
            (profile.apply)(&mut settings);
        }
        let layer = Layer::new(fault, &mut settings);
        let (production, changes) = (Production::new(&settings)?, broadcast::Sender::new(UNDELIVERED_CHANGES));
        Ok(Arc::new(Self {
            settings,
            layer,
            orders: Orders::default(),
            tasks: Tasks::default(),
            extension_tasks: Default::default(),
            production,
            changes,
        }))
    }

    pub(crate) fn announce(&self, method: &str, params: Value) {
        // It fails only when nobody listens.
        let _ = self.changes.send(crate::rpc::notification(method, params));
    }
}
