//! A disposable SQLite index of the records. It holds ids and numbers, and no text of theirs.
//!
//! It uses a rollback journal, since with a write-ahead log every reader would create files.

mod catch_up;
pub mod keys;
mod tables;
mod unsent;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use gix::ObjectId;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode};
use serde::{Deserialize, Serialize};

pub use tables::{Row, Tables};
pub use unsent::{RemoteCode, RemoteSurvey, Unsent, Waits};

use super::Problem;
use super::format::Purge;
use super::tips::Tips;
use crate::model::{BlobId, CommitId, ReviewerName, ShortHash};
use crate::repo::Repo;
use crate::repo::storage::Objects;

/// Named by its layout, so that two versions of the program do not undo each other's work.
const FILE: &str = "index-3.sqlite";
/// How long to wait for another process that is catching up.
const PATIENCE: Duration = Duration::from_secs(60);

/// What every command wants to know, in one row.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct IndexState {
    /// Random, and new whenever the index is built again, which changes the arrival numbers.
    pub generation: Option<u64>,
    /// The fingerprint of the refs that were indexed.
    tips: Option<ShortHash>,
    /// The indexed commits that have no indexed child.
    frontier: Vec<CommitId>,
    /// Objects of any kind that could not be read, and that a fetch may yet bring.
    pub wanted: Vec<BlobId>,
    /// The arrival number of the latest record.
    pub records: i64,
    /// That of the latest judgment.
    pub latest_judgment: i64,
    /// That of the latest decision.
    pub latest_decision: i64,
    /// How many runs and decisions there are.
    pub runs_and_decisions: u64,
    pub has_renames: bool,
    pub reviewers: BTreeSet<ReviewerName>,
    pub problems: Vec<Problem>,
    /// All purges together.
    pub purged: Purge,
}

impl IndexState {
    pub fn frontier(&self) -> Vec<ObjectId> {
        self.frontier.iter().map(|commit| commit.0).collect()
    }

    fn is_current(&self, tips: &Tips, objects: &mut Objects) -> bool {
        self.tips == Some(tips.fingerprint()) && !self.has_healed(objects)
    }

    fn has_healed(&self, objects: &mut Objects) -> bool {
        self.wanted.iter().any(|wanted| objects.is_readable(wanted.0))
    }
}

#[derive(Default)]
pub struct Index {
    /// `None` while there is no ledger.
    db: Option<Connection>,
    pub state: Arc<IndexState>,
    /// The refs, as far as the index has caught up with them.
    pub tips: Tips,
}

impl Index {
    /// Opens the index and catches it up. One that is ruined is replaced, and where nothing can be
    /// written one is built in memory.
    pub fn open(repo: &Repo, objects: &mut Objects) -> Result<Self> {
        let tips = Tips::list(repo)?;
        if tips == Tips::default() {
            return Ok(Self::default());
        }
        let mut on_disk = || Self::current(connect(repo)?, repo, objects, tips.clone());
        let opened = on_disk().or_else(|error| {
            if is_held_by_another(repo) {
                return Err(error);
            }
            Self::discard(repo);
            on_disk()
        });
        opened.or_else(|_| Self::in_memory(repo, objects))
    }

    /// Builds an index from the records alone, and leaves the one on the disk as it is.
    pub fn in_memory(repo: &Repo, objects: &mut Objects) -> Result<Self> {
        Self::current(Connection::open_in_memory()?, repo, objects, Tips::default())
    }

    /// The same in a file that SQLite deletes when it has done, which spares memory.
    pub fn temporary(repo: &Repo, objects: &mut Objects) -> Result<Self> {
        Self::current(Connection::open("")?, repo, objects, Tips::default())
    }

    pub fn discard(repo: &Repo) {
        for suffix in ["-journal", ""] {
            // Whatever cannot be removed is not used either.
            let _ = std::fs::remove_file(repo.state_dir().join(format!("{FILE}{suffix}")));
        }
    }

    fn current(db: Connection, repo: &Repo, objects: &mut Objects, tips: Tips) -> Result<Self> {
        // Else SQLite plans each statement again for every new value that is bound to it.
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        let stored = Tables(&db).state().ok();
        if let Some(state) = stored.as_ref().filter(|state| !state.wanted.is_empty()) {
            // A partial clone's remote may be within reach again. If not, the problems stay.
            let _ = repo.fetch_missing(&state.wanted);
        }
        let stored = stored.filter(|state| state.is_current(&tips, objects));
        let (state, tips) = match stored {
            Some(state) => (state, tips),
            None => Tables(&db).write(|tables| catch_up::run(tables, repo, objects))?,
        };
        Ok(Self { db: Some(db), state: Arc::new(state), tips })
    }

    pub fn tables(&self) -> Option<Tables<'_>> {
        self.db.as_ref().map(Tables)
    }
}

fn connect(repo: &Repo) -> Result<Connection> {
    let path = repo.state_dir().join(FILE);
    // Closing a file that SQLite has open in this process would give up its locks.
    if !path.exists() {
        repo.state_file(FILE)?;
    }
    let db = Connection::open(path)?;
    db.busy_timeout(PATIENCE)?;
    Ok(db)
}

/// Then it is not ruined: another process is only taking long to catch it up.
fn is_held_by_another(repo: &Repo) -> bool {
    let Ok(db) = connect(repo) else { return false };
    let probe = db.busy_timeout(Duration::ZERO).and_then(|()| db.execute_batch("BEGIN EXCLUSIVE"));
    probe.is_err_and(|error| error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy))
}
