//! The processes that belong to a run: their CPU time, and ending them all.

use std::ffi::OsString;
use std::path::PathBuf;

use rustc_hash::{FxHashMap, FxHashSet};
use sysinfo::{
    Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind,
};

use super::environment::RUN_VARIABLE;
use crate::model::RunId;

/// A process may start another between being listed and being killed.
const SWEEPS: usize = 20;

pub(super) struct ProcessTree {
    system: Option<System>,
    /// The process that we started, which leads a session.
    leader: Option<Pid>,
    /// Finds those that have left both the session and their parent.
    mark: OsString,
    /// Where it was started. Finds those that we have adopted, if they have dropped the mark too.
    folder: Option<PathBuf>,
}

/// Makes this process the parent of any descendant whose own parent ends. Only Linux offers that.
pub fn adopt_orphans() -> anyhow::Result<()> {
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_child_subreaper(true)?;
    Ok(())
}

/// Ends whatever a run's reviewer left running after its worker was lost.
pub fn end_processes(run: RunId) {
    ProcessTree::new(run, None, None).end();
}

impl ProcessTree {
    pub(super) fn new(run: RunId, leader: Option<u32>, folder: Option<PathBuf>) -> Self {
        let mark = format!("{RUN_VARIABLE}={run}").into();
        Self { system: System::new().ok(), leader: leader.map(Pid::from_u32), mark, folder }
    }

    /// Changes whenever one of them computes, starts or ends.
    pub(super) fn activity(&mut self) -> u64 {
        let each = self
            .members()
            .into_iter()
            .map(|it| it.accumulated_cpu_time() + u64::from(it.pid().as_u32()));
        each.sum()
    }

    pub(super) fn end(&mut self) {
        for _ in 0..SWEEPS {
            if self.members().into_iter().filter(|process| process.kill()).count() == 0 {
                break;
            }
        }
    }

    fn members(&mut self) -> Vec<&Process> {
        let Some(system) = &mut self.system else { return Vec::new() };
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_cpu();
        let wanted =
            wanted.with_environ(UpdateKind::OnlyIfNotSet).with_cwd(UpdateKind::OnlyIfNotSet);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
        let others =
            system.processes().values().filter(|it| it.pid().as_u32() != std::process::id());
        let (mut found, mut children) = (Vec::new(), FxHashMap::<_, Vec<_>>::default());
        for process in others.filter(|it| it.status() != ProcessStatus::Zombie) {
            let in_session = self.leader.is_some() && process.session_id() == self.leader;
            let is_adopted = process.parent() == Some(Pid::from_u32(std::process::id()))
                && process
                    .cwd()
                    .zip(self.folder.as_ref())
                    .is_some_and(|(at, it)| at.starts_with(it));
            if in_session || is_adopted || process.environ().contains(&self.mark) {
                found.push(process);
            }
            children.entry(process.parent()).or_default().push(process);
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
