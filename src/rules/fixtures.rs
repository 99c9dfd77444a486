//! Plain values for the rules' tests.

use crate::model::{CommitId, Snapshot, TreeId};

pub fn snapshot(number: u8) -> Snapshot {
    let id = gix::ObjectId::from([number; 20]);
    Snapshot { commit: CommitId(id), dirty: false, tree: TreeId(id) }
}
