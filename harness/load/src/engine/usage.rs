//! What processes use, and what the system lets this one use.

use mcpgrill_core::CannotTest;
use mcpgrill_core::report::load::Usage;
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

/// Empty on a system whose processes cannot be read.
pub(super) struct Gauge(Option<System>);

impl Gauge {
    pub fn new() -> Self {
        Self(System::new().ok())
    }

    /// The CPU time of mcpgrill itself so far.
    pub fn own_cpu_seconds(&mut self) -> Option<f64> {
        let (system, own) = (self.0.as_mut()?, Pid::from_u32(std::process::id()));
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, nothing().with_cpu());
        system.process(own).map(|process| process.accumulated_cpu_time() as f64 / 1000.0)
    }

    /// The usage of `root` and its descendants, without `cpu_percent`, and their CPU seconds so far.
    pub fn read_tree(&mut self, root: u32) -> Option<(Usage, f64)> {
        let system = self.0.as_mut()?;
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, nothing());
        let (mut tree, mut searched) = (vec![Pid::from_u32(root)], 0);
        while let Some(&parent) = tree.get(searched) {
            let children = system.processes().values().filter(|process| process.parent() == Some(parent));
            let children: Vec<_> = children.map(|child| child.pid()).filter(|child| !tree.contains(child)).collect();
            tree.extend(children);
            searched += 1;
        }
        let wanted = nothing().with_cpu().with_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&tree), false, wanted);
        let (mut usage, mut cpu_seconds) = (Usage::default(), 0.0);
        for process in tree.iter().filter_map(|pid| system.process(*pid)) {
            usage.memory_bytes += process.memory();
            usage.open_files += process.open_files().unwrap_or(0) as u64;
            cpu_seconds += process.accumulated_cpu_time() as f64 / 1000.0;
        }
        Some((usage, cpu_seconds))
    }
}

fn nothing() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing().without_tasks()
}

/// Raises the limit on open files as far as it goes, which a launched server then inherits.
#[cfg(unix)]
pub(super) fn allow_connections(connections: usize) -> Result<(), CannotTest> {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    const OWN_FILES: u64 = 64;

    let (needed, limit) = (connections as u64 + OWN_FILES, getrlimit(Resource::Nofile));
    let raise_to = |files| setrlimit(Resource::Nofile, Rlimit { current: Some(files), ..limit }).is_ok();
    let is_enough = limit.maximum.is_some_and(|most| most >= needed && raise_to(most))
        || limit.current.is_none_or(|current| current >= needed || raise_to(needed));
    if is_enough {
        return Ok(());
    }
    let most = limit.maximum.or(limit.current).unwrap_or_default();
    Err(CannotTest(format!(
        "these sessions need {needed} open files, and the limit is {most}; raise it (ulimit -n {needed}, \
         or --ulimit nofile={needed} for Docker), or ask for fewer"
    )))
}

#[cfg(not(unix))]
pub(super) fn allow_connections(_: usize) -> Result<(), CannotTest> {
    Ok(())
}
