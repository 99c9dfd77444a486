//! Mending the damage that `verify` finds, without dropping a record.

use anyhow::Result;

use super::rewrite::{Replacements, Unreadable};
use super::{Damage, Harm, Ledger, format};
use crate::repo::storage::Batch;

impl Ledger {
    /// Mends what needs no remote. Damaged objects are set aside, so that a fetch can replace them.
    pub fn repair(&self, damage: &[Damage]) -> Result<()> {
        for damage in damage {
            if let Harm::History(object) | Harm::Object(object) = damage.harm {
                self.repo.set_aside(object)?;
            }
        }
        self.found_damaged.lock().clear();
        self.rebuild()?;
        if !damage.iter().any(|it| matches!(it.harm, Harm::History(_))) {
            self.drop_purged()?;
        }
        Ok(())
    }

    /// Rewrites the history around lost commits and trees, and lists the records behind them anew.
    pub fn salvage(&self) -> Result<()> {
        let mut writer = self.lock()?;
        let blobs = self.repo.unreachable_blobs()?;
        let records = self
            .read_each(&blobs, |objects, &blob| format::recognise(objects.blob(blob).ok()?, blob));
        self.rewrite(&writer.lock, &Replacements::default(), Unreadable::LeaveOut)?;
        writer.only_joins = false;
        writer.stage(records.into_iter().flatten().collect())?;
        writer.flush("Recover review records")?;
        self.transact(&writer.lock, &mut Batch::new(self.hash()), |batch, tips| {
            self.merge(batch, tips, self.state().frontier())
        })?;
        drop(writer);
        self.drop_purged().map(drop)
    }
}
