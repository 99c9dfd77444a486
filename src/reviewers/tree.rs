//! The processes that belong to a run: their CPU time, and ending them all.

use std::ffi::OsString;
use std::path::PathBuf;

use super::environment::RUN_VARIABLE;
use crate::model::RunId;
use crate::platform::ProcessTable;

/// A process may start another between being listed and being killed.
const SWEEPS: usize = 20;

pub(super) struct ProcessTree {
    table: ProcessTable,
    /// The process that we started, which leads a session.
    leader: Option<u32>,
    /// Finds those that have left both the session and their parent.
    mark: OsString,
    /// Where it was started. Finds those that we have adopted, if they have dropped the mark too.
    folder: Option<PathBuf>,
}

/// Ends whatever a run's reviewer left running after its worker was lost.
pub fn end_processes(run: RunId) {
    ProcessTree::new(run, None, None).end();
}

impl ProcessTree {
    pub(super) fn new(run: RunId, leader: Option<u32>, folder: Option<PathBuf>) -> Self {
        let mark = format!("{RUN_VARIABLE}={run}").into();
        Self { table: ProcessTable::open(), leader, mark, folder }
    }

    /// Changes whenever one of them computes, starts or ends.
    pub(super) fn activity(&mut self) -> u64 {
        let members = self.table.members(self.leader, &self.mark, self.folder.as_deref());
        members.iter().map(|it| it.accumulated_cpu_time() + u64::from(it.pid().as_u32())).sum()
    }

    pub(super) fn end(&mut self) {
        for _ in 0..SWEEPS {
            let members = self.table.members(self.leader, &self.mark, self.folder.as_deref());
            if members.iter().filter(|process| process.kill()).count() == 0 {
                break;
            }
        }
    }
}
