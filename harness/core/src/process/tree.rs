//! A process with its descendants, since a launcher such as `npx` only waits for the server.

use std::time::Duration;

use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System};

/// `root` comes first.
pub fn members(system: &mut System, root: u32) -> Vec<Pid> {
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, ProcessRefreshKind::nothing().without_tasks());
    let (mut found, mut searched) = (vec![Pid::from_u32(root)], 0);
    while let Some(&parent) = found.get(searched) {
        let children = system.processes().values().filter(|process| process.parent() == Some(parent));
        let children: Vec<_> = children.map(Process::pid).filter(|child| !found.contains(child)).collect();
        found.extend(children);
        searched += 1;
    }
    found
}

/// Zero where the system does not tell.
pub fn cpu_time(root: u32) -> Duration {
    let Ok(mut system) = System::new() else { return Duration::ZERO };
    let members = members(&mut system, root);
    let wanted = ProcessRefreshKind::nothing().without_tasks().with_cpu();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&members), false, wanted);
    Duration::from_millis(
        members.iter().filter_map(|pid| system.process(*pid)).map(Process::accumulated_cpu_time).sum(),
    )
}
