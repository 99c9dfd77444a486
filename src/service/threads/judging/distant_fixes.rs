//! The files of threads that a change to another file resolved. Any later change may undo that, so
//! a sampled reviewer's judgments always load these files' resolved threads.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::ledger::Ledger;
use crate::model::{Evidence, RecordId, RepoPath, Standing, Thread};
use crate::service::threads::predecessors::Predecessors;

pub struct DistantFixes(pub BTreeSet<RepoPath>);

impl DistantFixes {
    /// Reads every resolved thread, unless the last judgment was made in this clone.
    pub fn before(ledger: &Ledger, from: &Predecessors) -> Result<Self> {
        let mut fixes = Self(BTreeSet::new());
        for (judgment, _) in &from.lines {
            match ledger.memo::<Vec<RepoPath>>(&memo_key(judgment.id)) {
                Some(paths) => fixes.0.extend(paths),
                None => fixes.add(&ledger.closed(judgment.id, None)?),
            }
        }
        Ok(fixes)
    }

    pub fn add(&mut self, threads: &[Thread]) {
        for thread in threads {
            if let Standing::Resolved(resolution) = &thread.standing
                && let Evidence::VerdictFixed { path: fixed, .. } = &resolution.evidence
            {
                self.0.extend(thread.path().filter(|&own| own != fixed).cloned());
            }
        }
    }

    pub fn remember(&self, ledger: &Ledger, judgment: RecordId) {
        ledger.set_memo(&memo_key(judgment), &self.0);
    }
}

fn memo_key(judgment: RecordId) -> String {
    format!("distant fixes {judgment}")
}
