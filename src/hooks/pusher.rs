//! The `git push` that started a hook. Pre-push runs before the remote has the commits.

use std::time::Duration;

use anyhow::Result;
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

const POLL: Duration = Duration::from_millis(50);

/// The nearest `git` among our ancestors: a hook manager may stand between it and us.
pub fn find() -> Result<Option<u32>> {
    let mut system = System::new()?;
    let mut next = Some(Pid::from_u32(std::process::id()));
    while let Some(process) = next.and_then(|pid| look_up(&mut system, pid)) {
        if ["git", "git.exe"].iter().any(|name| process.name() == *name) {
            return Ok(Some(process.pid().as_u32()));
        }
        next = process.parent();
    }
    Ok(None)
}

pub fn wait_for(pid: u32) -> Result<()> {
    let mut system = System::new()?;
    let is_running = |process: &Process| process.status() != ProcessStatus::Zombie;
    while look_up(&mut system, Pid::from_u32(pid)).is_some_and(is_running) {
        std::thread::sleep(POLL);
    }
    Ok(())
}

fn look_up(system: &mut System, pid: Pid) -> Option<&Process> {
    let only = ProcessesToUpdate::Some(&[pid]);
    system.refresh_processes_specifics(only, true, ProcessRefreshKind::nothing());
    system.process(pid)
}
