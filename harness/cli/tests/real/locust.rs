//! Two workers under a real Locust master, against the reference server, whose audit log is its own count.

use std::net::TcpListener;
use std::process::Command;

use libtest_mimic::Trial;
use serde_json::Value;

use crate::background::{Background, wait_until};
use crate::support::{Folder, Running, statuses};
use crate::{real, trial};

const UP_AND_DOWN: &str = "
from locust import LoadTestShape
class UpAndDown(LoadTestShape):
    def tick(self):
        return (8, 4) if self.get_run_time() < 3 else (1, 7) if self.get_run_time() < 7 else None
";

pub fn trials() -> Vec<Trial> {
    vec![
        trial("locust totals agree through ramps".into(), totals_agree),
        trial("locust shares a rate".into(), rate_is_shared),
        trial("locust runs scenarios".into(), scenarios_run),
        trial("locust loses a worker".into(), lost_worker_shows),
        trial("locust loses the master".into(), load_stops_without_master),
    ]
}

fn totals_agree() {
    let mut fleet = Fleet::start(",shape.py", "", "--think 10ms --threshold 'errors<1%'");
    let report = fleet.finish(0);
    let (load, served) = (&report["load"], fleet.served());
    assert_eq!((&load["calls"], fleet.locust_total()), (&served.into(), served));
    assert_eq!(lost(&report), [false, false]);
    let sessions: Vec<_> = load["series"].as_array().unwrap().iter().map(|s| s["sessions"].as_u64().unwrap()).collect();
    assert!(sessions.contains(&8) && sessions.last() <= Some(&1), "{sessions:?}");
    assert_eq!(statuses(&report, "load/threshold"), ["pass"]);
    assert_eq!(fleet.workers.each_mut().map(Background::exit), [0, 0]);
}

fn rate_is_shared() {
    let mut fleet = Fleet::start("", "--users 3 --spawn-rate 10 --run-time 3", "--rate 90 --threshold 'rate>150'");
    let report = fleet.finish(1);
    let load = &report["load"];
    assert!((60.0..=91.0).contains(&load["pacing"]["rate"].as_f64().unwrap()), "{load}");
    assert!((60.0..=95.0).contains(&load["rate"].as_f64().unwrap()), "{load}");
    assert_eq!(statuses(&report, "load/threshold"), ["fail"]);
}

fn scenarios_run() {
    let steps =
        "[{ tool = 'create_order', arguments = { item = '{unique}', quantity = 2 }, capture = { id = '$.id' } },
        { tool = 'get_order', arguments = { id = '{id}' }, expect = { '$.quantity' = 2 } }]";
    let folder = Folder::new();
    folder.write("s.toml", format!("[[scenario]]\nname = 'Read back'\nstep = {steps}"));
    let flags = format!("--scenario {} --rate 20", folder.path("s.toml").display());
    let mut fleet = Fleet::start("", "--users 2 --spawn-rate 10 --run-time 3", &flags);
    let load = &fleet.finish(0)["load"];
    assert!(load["failed"] == 0 && load["scenarios"][0]["runs"].as_u64().unwrap() > 10, "{load}");
    assert_eq!(load["calls"], fleet.locust_total());
}

fn lost_worker_shows() {
    let mut fleet = Fleet::start("", "--users 2 --spawn-rate 10 --run-time 6", "--rate 40");
    wait_until("both have reported", || fleet.served() > 100);
    fleet.workers[0].0.kill().unwrap();
    let report = fleet.finish(3);
    assert_eq!(lost(&report), [false, true]);
    assert!(report["obstacles"][0].as_str().unwrap().contains("was lost"));
    assert_eq!(report["load"]["calls"], fleet.locust_total());
}

fn load_stops_without_master() {
    let mut fleet = Fleet::start("", "--users 2 --spawn-rate 10 --run-time 120", "--rate 40");
    wait_until("there is load", || fleet.served() > 30);
    fleet.master.0.kill().unwrap();
    assert_eq!(fleet.workers.each_mut().map(Background::exit), [3, 3]);
    assert!(fleet.folder.read("a.out").contains("its master was lost"));
}

fn lost(report: &Value) -> Vec<bool> {
    let mut lost: Vec<_> = report["load"]["workers"].as_array().unwrap().iter().map(|w| w["lost"] == true).collect();
    lost.sort();
    lost
}

struct Fleet {
    master: Background,
    workers: [Background; 2],
    _server: Running,
    folder: Folder,
}

impl Fleet {
    fn start(more_files: &str, master_flags: &str, worker_flags: &str) -> Self {
        let folder = Folder::new();
        folder.write("shape.py", UP_AND_DOWN).write("audit.log", "");
        let audit = folder.path("audit.log");
        let env = [("ORDERS_AUDIT", audit.to_str().unwrap()), ("ORDERS_CARRIER", "http://carrier.invalid")];
        let server = Running::start_with(&["--profile", "dependable"], &env);
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let flags = format!(
            "--master --master-bind-host 127.0.0.1 --master-bind-port {port} --headless --expect-workers 2 \
             --only-summary --json-file locust {master_flags}"
        );
        let mut locust = Command::new(real(".envs/locust/bin/python"));
        let files = format!("{}{more_files}", real("../../harness/load/locustfile.py").display());
        locust.args(["-m", "locust", "-f", &files]).args(flags.split_whitespace());
        let master = Background::start(&mut locust, &folder, "master");
        let calls = if worker_flags.contains("--scenario") { "" } else { "--tool list_orders" };
        let worker = format!("worker --master 127.0.0.1:{port} --url {} {calls} {worker_flags}", server.url);
        let workers = ["a", "b"].map(|name| Background::start(&mut folder.command(&worker), &folder, name));
        Self { master, workers, _server: server, folder }
    }

    /// The report of all workers, once the master has ended with `exit`.
    fn finish(&mut self, exit: i32) -> Value {
        let said = |folder: &Folder| ["master.out", "master.err", "a.err", "b.err"].map(|name| folder.read(name));
        assert_eq!(self.master.exit(), exit, "{}", said(&self.folder).concat());
        serde_json::from_str(&self.folder.read("mcpgrill-report.json")).unwrap()
    }

    fn served(&self) -> u64 {
        self.folder.read("audit.log").lines().count() as u64
    }

    fn locust_total(&self) -> u64 {
        let entries: Vec<Value> = serde_json::from_str(&self.folder.read("locust.json")).unwrap();
        entries.iter().map(|entry| entry["num_requests"].as_u64().unwrap()).sum()
    }
}
