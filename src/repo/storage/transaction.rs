//! Changing refs, always through `git`: gix's deletions can rewrite a stale `packed-refs`.

use std::fs::File;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Result, ensure};
use gix::ObjectId;

use crate::platform;
use crate::repo::Repo;

/// After this long, a `gc.pid` is taken to be left from a `git gc` that was killed.
const LONGEST_GC: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum RefChange {
    /// Fails unless the ref is at `from`, or is absent if that is `None`.
    Move {
        name: String,
        from: Option<ObjectId>,
        to: ObjectId,
    },
    Set {
        name: String,
        to: ObjectId,
    },
    Delete {
        name: String,
    },
}

impl RefChange {
    pub fn is_deletion(&self) -> bool {
        matches!(self, Self::Delete { .. })
    }

    fn command(&self) -> String {
        match self {
            Self::Move { name, from: Some(from), to } => format!("update {name} {to} {from}\n"),
            Self::Move { name, from: None, to } => format!("create {name} {to}\n"),
            Self::Set { name, to } => format!("update {name} {to}\n"),
            Self::Delete { name } => format!("delete {name}\n"),
        }
    }
}

impl Repo {
    /// Makes all of the changes or none. On Unix git inherits the locked `lock`, so the lock lasts
    /// until git has finished, even if we are killed first.
    pub fn change_refs(&self, changes: &[RefChange], mut lock: &File) -> Result<()> {
        let commands: String = changes.iter().map(RefChange::command).collect();
        lock.rewind()?;
        let mut git = self.git();
        git.args(["-c", "core.fsync=reference", "-c", "core.hooksPath=/dev/null"]);
        git.args(["-c", "core.logAllRefUpdates=false", "-c", "core.filesRefLockTimeout=1000"]);
        git.args(["-c", "reftable.lockTimeout=1000", "update-ref", "--no-deref", "--stdin"]);
        // A signal to our process group must not stop git while it holds `packed-refs.lock`.
        platform::shield_from_interrupts(&mut git);
        git.stdin(Stdio::piped()).stdout(platform::output_holding(lock)?).stderr(Stdio::piped());
        let mut child = git.spawn()?;
        // Without the last line git abandons the transaction, so half of it is never applied.
        let script = format!("start\n{commands}commit\n");
        let written = child.stdin.take().map(|mut stdin| stdin.write_all(script.as_bytes()));
        let done = child.wait_with_output()?;
        let complaint = String::from_utf8_lossy(&done.stderr);
        ensure!(done.status.success(), "git update-ref failed: {}", complaint.trim());
        Ok(written.transpose().map(drop)?)
    }

    pub fn is_collecting_garbage(&self) -> bool {
        age(&self.common_dir().join("gc.pid")).is_some_and(|age| age < LONGEST_GC)
    }

    /// Removes the locks that a killed git left on refs under `prefix`, which must be our own.
    pub fn clear_ref_locks(&self, prefix: &str, older_than: Duration) {
        clear_locks(&self.common_dir().join(prefix), older_than);
    }
}

fn clear_locks(folder: &Path, older_than: Duration) {
    for path in folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
        if path.is_dir() {
            clear_locks(&path, older_than);
        } else if path.extension() == Some("lock".as_ref()) && age(&path) >= Some(older_than) {
            // If it stays, the next transaction names it.
            let _ = std::fs::remove_file(&path);
        }
    }
}

fn age(path: &Path) -> Option<Duration> {
    path.metadata().ok()?.modified().ok()?.elapsed().ok()
}
