//! What processes use, and what the system lets this one use.

use std::path::Path;

use mcpgrill_core::CannotTest;
use mcpgrill_core::process::tree;
use mcpgrill_core::report::load::Usage;
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

const LAZY_RUNTIMES: &[&str] = &["beam", "bun", "deno", "dotnet", "java", "node", "pypy", "ruby"];
/// Such a runtime, built into a program of another name, shows in the address space that it reserves.
const RESERVED_HEAP: u64 = 4 << 30;

/// A process and its descendants.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Tree {
    pub usage: Usage,
    pub cpu_seconds: f64,
    /// Its runtime lets garbage pile up for a long while before collecting it.
    pub collects_lazily: bool,
    /// How many of this machine's cores nothing used, since the reading before.
    pub idle_cores: f64,
}

/// Empty on a system whose processes cannot be read.
pub(crate) struct UsageReader(Option<System>);

impl UsageReader {
    pub fn new() -> Self {
        Self(System::new().ok())
    }

    /// The CPU time of mcpgrill itself so far.
    pub fn own_cpu_seconds(&mut self) -> Option<f64> {
        let (system, own) = (self.0.as_mut()?, Pid::from_u32(std::process::id()));
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, nothing().with_cpu());
        system.process(own).map(|process| process.accumulated_cpu_time() as f64 / 1000.0)
    }

    /// Reads `root` and its descendants. `None` if it is not running.
    pub fn read_tree(&mut self, root: u32) -> Option<Tree> {
        let system = self.0.as_mut()?;
        let mapped_anyway = if cfg!(target_os = "macos") { own_address_space(system) } else { 0 };
        let members = tree::members(system, root);
        let wanted = nothing().with_cpu().with_memory().with_exe(UpdateKind::OnlyIfNotSet);
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&members), false, wanted);
        system.process(members[0]).filter(|root| root.status() != ProcessStatus::Zombie)?;
        system.refresh_cpu_usage();
        let idle_cores = system.cpus().len() as f64 * f64::from(1.0 - system.global_cpu_usage() / 100.0);
        let mut tree = Tree { idle_cores, ..Tree::default() };
        for process in members.iter().filter_map(|pid| system.process(*pid)) {
            // Where there is no /proc, threads go uncounted.
            tree.usage.threads +=
                std::fs::read_dir(format!("/proc/{}/task", process.pid())).map_or(0, Iterator::count) as u64;
            tree.usage.processes += 1;
            tree.usage.memory_bytes += process.memory();
            tree.usage.open_files += process.open_files().unwrap_or(0) as u64;
            tree.cpu_seconds += process.accumulated_cpu_time() as f64 / 1000.0;
            tree.collects_lazily |= collects_lazily(process.exe(), process.virtual_memory(), mapped_anyway);
        }
        Some(tree)
    }
}

/// macOS maps more than [`RESERVED_HEAP`] into every process. mcpgrill reserves no heap, so its own size shows how much.
fn own_address_space(system: &mut System) -> u64 {
    let own = Pid::from_u32(std::process::id());
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, nothing().with_memory());
    system.process(own).map_or(0, Process::virtual_memory)
}

fn collects_lazily(program: Option<&Path>, address_space: u64, mapped_anyway: u64) -> bool {
    let program = program.and_then(|path| path.file_stem()?.to_str()).unwrap_or_default();
    LAZY_RUNTIMES.iter().any(|runtime| program.starts_with(runtime)) || address_space > mapped_anyway + RESERVED_HEAP
}

fn nothing() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing().without_tasks()
}

/// Raises the limit on open files as far as it goes, which a launched server then inherits.
#[cfg(unix)]
pub(crate) fn allow_connections(connections: usize) -> Result<(), CannotTest> {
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
pub(crate) fn allow_connections(_: usize) -> Result<(), CannotTest> {
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_every_process_maps_is_not_taken_for_a_reserved_heap() {
        let is_lazy =
            |program, gib: u64, anyway: u64| collects_lazily(Some(Path::new(program)), gib << 30, anyway << 30);
        assert!(!is_lazy("/bin/python3", 1, 0) && is_lazy("/bin/packed", 11, 0));
        assert!(!is_lazy("/bin/python3", 392, 391) && is_lazy("/bin/packed", 402, 391));
        assert!(is_lazy("/bin/node.exe", 1, 391));
        assert!(own_address_space(&mut System::new().unwrap()) > 0);
    }
}
