//! What a Locust master and its workers say to each other: msgpack triples of a type, its data and the worker's id.

use std::collections::BTreeMap;

use rmp_serde::decode::Error;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

/// In place of a version, it keeps the master from warning that the worker's differs.
pub(super) const ANY_VERSION: i8 = -1;

/// How many users of each class. Each user is one session, whatever its class.
pub(super) type Users = BTreeMap<String, usize>;

#[derive(Debug, PartialEq)]
pub(super) enum Order {
    Spawn(Spawn),
    Stop,
    Quit,
    /// The master could not read something, and wants a new connection.
    Reconnect,
    /// From our locustfile: end the test, while the master still listens.
    Finish,
    /// From our locustfile: join these reports, which are JSON texts by worker.
    Merge(BTreeMap<String, String>),
}

#[derive(Debug, PartialEq, Deserialize)]
pub(super) struct Spawn {
    pub timestamp: f64,
    pub user_classes_count: Users,
    #[serde(default)]
    pub parsed_options: MasterOptions,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(super) struct MasterOptions {
    pub num_users: Option<usize>,
    /// Our locustfile's count of the sessions of all workers. Only that file takes reports.
    pub mcpgrill_sessions: Option<usize>,
    pub mcpgrill_rate: Option<f64>,
}

#[derive(Debug, Clone, Copy, Serialize)]
pub(super) struct Heartbeat {
    pub state: &'static str,
    pub current_cpu_usage: f64,
}

#[derive(Debug, Serialize)]
pub(super) struct Spawned<'a> {
    pub user_classes_count: &'a Users,
    pub user_count: usize,
}

/// A worker's report as JSON. Until it is final, its series holds only the newest second.
#[derive(Debug, Serialize)]
pub(super) struct Part {
    pub json: String,
    pub is_final: bool,
}

/// The report of all workers, ready for the master to write and print.
#[derive(Debug, Serialize)]
pub struct Merged {
    /// Empty if the parts could not be joined.
    pub json: String,
    pub text: String,
    pub exit: u8,
}

impl Heartbeat {
    pub const READY: Self = Self { state: "ready", current_cpu_usage: 0.0 };
}

pub(super) fn encode(kind: &str, data: impl Serialize, worker: &str) -> Vec<u8> {
    // Writing plain data to memory cannot fail.
    rmp_serde::to_vec_named(&(kind, data, worker)).unwrap_or_default()
}

/// `None` for a message that asks for nothing, such as a heartbeat.
pub(super) fn decode(bytes: &[u8]) -> Result<Option<Order>, Error> {
    let (kind, IgnoredAny) = parts(bytes)?;
    Ok(Some(match kind.as_str() {
        "spawn" => Order::Spawn(parts(bytes)?.1),
        "stop" => Order::Stop,
        "quit" => Order::Quit,
        "reconnect" => Order::Reconnect,
        "mcpgrill_finish" => Order::Finish,
        "mcpgrill_merge" => Order::Merge(parts(bytes)?.1),
        _ => return Ok(None),
    }))
}

fn parts<T: DeserializeOwned>(bytes: &[u8]) -> Result<(String, T), Error> {
    rmp_serde::from_slice(bytes).map(|(kind, data, IgnoredAny)| (kind, data))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_spawn_is_read_among_options_that_mean_nothing_here() {
        let options = json!({"num_users": null, "mcpgrill_sessions": 5, "mcpgrill_rate": 30, "tags": [{"a": 1.5}]});
        let data = json!({"timestamp": 1.5, "user_classes_count": {"A": 2}, "host": null, "parsed_options": options});
        let bytes = encode("spawn", data, "w");
        let parsed_options = MasterOptions { num_users: None, mcpgrill_sessions: Some(5), mcpgrill_rate: Some(30.0) };
        let spawn = Spawn { timestamp: 1.5, user_classes_count: [("A".to_owned(), 2)].into(), parsed_options };
        assert_eq!(decode(&bytes).unwrap(), Some(Order::Spawn(spawn)));
        assert_eq!(decode(&encode("heartbeat", (), "w")).unwrap(), None);
        assert!((0..bytes.len()).all(|length| decode(&bytes[..length]).is_err()));
    }
}
