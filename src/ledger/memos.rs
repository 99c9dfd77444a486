//! Memos of what the ledger says. They end when the index is built again, as after a purge.

use super::Ledger;
use crate::repo::Memo;

impl Ledger {
    pub fn memo(&self, key: &str) -> Memo<'_> {
        self.repo.memo("ledger", format!("{:?} {key}", self.state().generation))
    }

    /// It is found only while `state` stays the same.
    pub fn named_memo(&self, name: &str, state: &str) -> Memo<'_> {
        self.repo.named_memo(name, format!("{:?} {name} {state}", self.state().generation))
    }
}
