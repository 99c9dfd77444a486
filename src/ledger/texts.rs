//! Giving each stored text the means to read itself.

use std::sync::{Arc, Weak};

use anyhow::Result;
use itertools::Itertools;

use super::format::Texts;
use super::{Ledger, Problem};
use crate::model::{RecordId, StoredClaims, Text, TextRecord};

impl Ledger {
    /// Reads these texts on all cores, which is quicker than letting each read itself.
    pub fn read_texts<'a>(&self, texts: impl IntoIterator<Item = &'a mut Text>) -> Result<()> {
        let records = texts.into_iter().filter_map(|text| match &*text {
            Text::Stored(record, _) if !record.is_loaded() => Some(record),
            _ => None,
        });
        let records = records.dedup().unique_by(|record| Arc::as_ptr(record)).collect_vec();
        let claims = self.claims_in(&records.iter().map(|record| record.id).collect_vec())?;
        records.into_iter().zip(claims).for_each(|(record, claims)| record.preload(claims));
        Ok(())
    }

    /// The same value for all who ask while it is in use, so that the record is read once.
    pub(super) fn text_record(&self, id: RecordId) -> Arc<TextRecord> {
        let mut in_use = self.texts.lock();
        in_use.get(&id).and_then(Weak::upgrade).unwrap_or_else(|| {
            let ledger = self.clone();
            let record = TextRecord::new(id, move || match ledger.claims_in(&[id]) {
                Ok(claims) => claims.concat(),
                // The index has failed, so the text may well be here. No gate may pass on that.
                Err(error) => {
                    ledger.note(Problem::new(id, error));
                    Vec::new()
                }
            });
            in_use.insert(id, Arc::downgrade(&record));
            record
        })
    }

    /// A damaged record has no claims, and is among the `problems` from then on.
    fn claims_in(&self, ids: &[RecordId]) -> Result<Vec<StoredClaims>> {
        let read = self.try_versions(ids, |_, copies: Vec<Texts>| {
            Ok(copies.into_iter().reduce(Texts::union).map_or(Vec::new(), |texts| texts.claims))
        })?;
        let damaged = |problem| {
            self.note(Problem { blocks: false, ..problem });
            Vec::new()
        };
        Ok(read.into_iter().map(|claims| claims.unwrap_or_else(damaged)).collect())
    }
}
