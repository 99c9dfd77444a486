//! Looking at other processes.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};
use sysinfo::{
    Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind,
};

use super::system::{can_be_parent, is_in_group};

const POLL: Duration = Duration::from_millis(50);

/// When the machine last started, in seconds.
pub fn boot_time() -> Result<u64> {
    Ok(System::boot_time()?)
}

/// The nearest of our ancestors that runs this program.
pub fn nearest_ancestor(program: &str) -> Result<Option<u32>> {
    let name = format!("{program}{}", std::env::consts::EXE_SUFFIX);
    let mut system = System::new()?;
    let mut line = vec![Pid::from_u32(std::process::id())];
    let mut next = look_up(&mut system, line[0]).and_then(Process::parent);
    while let Some(pid) = next.filter(|pid| !line.contains(pid)) {
        look_up(&mut system, pid);
        let child = line.last().and_then(|child| system.process(*child));
        let Some(parent) = child.and_then(|child| parent_of(&system, child)) else { break };
        if parent.name() == name.as_str() {
            return Ok(Some(pid.as_u32()));
        }
        line.push(pid);
        next = parent.parent();
    }
    Ok(None)
}

/// Waits for a process that is not our child.
pub fn wait_for_exit(pid: u32) -> Result<()> {
    let mut system = System::new()?;
    while look_up(&mut system, Pid::from_u32(pid)).is_some_and(is_running) {
        std::thread::sleep(POLL);
    }
    Ok(())
}

/// The machine's processes. It is empty where they cannot be listed.
pub struct ProcessTable(Option<System>);

impl ProcessTable {
    pub fn open() -> Self {
        Self(System::new().ok())
    }

    /// The running processes that are in the group of `leader`, have `mark` in their environment,
    /// or are our own children and work in `folder`, with all of their descendants.
    pub fn members(
        &mut self,
        leader: Option<u32>,
        mark: &OsString,
        folder: Option<&Path>,
    ) -> Vec<&Process> {
        let Some(system) = &mut self.0 else { return Vec::new() };
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_cpu();
        let wanted =
            wanted.with_environ(UpdateKind::OnlyIfNotSet).with_cwd(UpdateKind::OnlyIfNotSet);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
        let ours = Pid::from_u32(std::process::id());
        let others = system.processes().values().filter(|it| it.pid() != ours && is_running(it));
        let (mut found, mut children) = (Vec::new(), FxHashMap::<_, Vec<_>>::default());
        for process in others {
            let parent = parent_of(system, process).map(Process::pid);
            let in_group = leader.is_some_and(|it| is_in_group(process, Pid::from_u32(it)));
            let in_folder = process.cwd().zip(folder).is_some_and(|(at, it)| at.starts_with(it));
            if in_group || parent == Some(ours) && in_folder || process.environ().contains(mark) {
                found.push(process);
            }
            children.entry(parent).or_default().push(process);
        }
        let (mut members, mut seen) = (Vec::new(), FxHashSet::default());
        while let Some(process) = found.pop() {
            if seen.insert(process.pid()) {
                found.extend(children.remove(&Some(process.pid())).unwrap_or_default());
                members.push(process);
            }
        }
        members
    }
}

fn parent_of<'a>(system: &'a System, child: &Process) -> Option<&'a Process> {
    system.process(child.parent()?).filter(|parent| can_be_parent(parent, child))
}

fn is_running(process: &Process) -> bool {
    process.status() != ProcessStatus::Zombie
}

fn look_up(system: &mut System, pid: Pid) -> Option<&Process> {
    let only = ProcessesToUpdate::Some(&[pid]);
    system.refresh_processes_specifics(only, true, ProcessRefreshKind::nothing());
    system.process(pid)
}
