//! Processes that run beside a test, and are gone when it ends.

use std::fs::File;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use crate::support::Folder;

const TIMEOUT: Duration = Duration::from_secs(120);

pub struct Background(pub Child);

impl Background {
    /// Its stdout and stderr go to `NAME.out` and `NAME.err` in `folder`.
    pub fn start(command: &mut Command, folder: &Folder, name: &str) -> Self {
        let file = |ending| File::create(folder.path(&format!("{name}.{ending}"))).unwrap();
        Self(command.current_dir(folder.path("")).stdout(file("out")).stderr(file("err")).spawn().unwrap())
    }

    /// An nginx that keeps to `folder`, with these directives in its `http` block.
    pub fn nginx(folder: &Folder, http: &str) -> Self {
        let temporary =
            ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|it| format!("{it}_temp_path {it};")).concat();
        // Started by root, it looks up a default group that some systems lack. Other users' nginx ignores `user`.
        let main = "daemon off; master_process off; user root; pid nginx.pid; events {}";
        folder.write("nginx.conf", format!("{main} http {{ access_log off; {temporary} {http} }}"));
        let mut nginx = Command::new("nginx");
        Self::start(nginx.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(folder.path("")), folder, "nginx")
    }

    pub fn exit(&mut self) -> i32 {
        wait_until("a process ends", || self.0.try_wait().unwrap().is_some());
        self.0.wait().unwrap().code().unwrap()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started_at = Instant::now();
    while !holds() {
        assert!(started_at.elapsed() < TIMEOUT, "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
