//! One reviewer's threads for a read, at the head's lines.
//!
//! Following code through a large pull, or looking for much that is lost, reads many files.
//! The places are therefore remembered until the reviewer has run again.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Access, Closed, Ranked, ThreadSet, sole_source};
use crate::ledger::Section;
use crate::model::{Change, FindingRef, Place, ReviewerName, ShortHash, Thread};
use crate::reconcile::{self, Code};
use crate::workspace::Workspace;

/// Fewer files than this are followed about as quickly as a memo is written.
const WORTH_A_MEMO: usize = 20;
/// This bounds the size of a memo.
const MOST_PLACES: usize = 5_000;

/// Leaves out the threads of the `unread` sections of a sole source.
pub fn projected(
    ws: &Workspace,
    change: &Change,
    reviewer: &ReviewerName,
    sources: Vec<Ranked>,
    closed: &Closed,
    unread: &[Section],
) -> Result<Vec<Thread>> {
    let (ledger, tree) = (ws.ledger()?, change.head.tree);
    let sole = sole_source(&sources, Access::Read).map(|it| it.earlier.judgment.id);
    let left_out = ShortHash::of(unread.iter().flat_map(Section::chunks));
    let memo = sole.map(|judgment| ledger.memo(&format!("places {judgment} {tree} {left_out}")));
    let known = memo.as_ref().and_then(|memo| memo.get::<Vec<(FindingRef, Place)>>());
    if let Some((judgment, places)) = sole.zip(known) {
        let mut places: FxHashMap<_, _> = places.into_iter().collect();
        let mut threads = ledger.live_except(judgment, unread)?;
        for thread in &mut threads {
            thread.place = places.remove(&thread.first).or(thread.place.take());
        }
        threads.extend(match closed {
            Closed::None => Vec::new(),
            Closed::Near(paths) => ledger.closed(judgment, Some(paths))?,
            Closed::All => ledger.closed(judgment, None)?,
        });
        return Ok(threads);
    }

    let mut set = ThreadSet::unloaded(ws, change, reviewer.clone(), sources);
    set.load_threads(closed.clone(), Access::Read, unread)?;
    let before = memo.iter().flat_map(|_| &set.threads);
    let before = before.map(|it| (it.is_resolved(), it.place.clone())).collect_vec();
    set.project()?;
    let memo = memo.filter(|_| set.code.changed().len().max(set.code.files_read()) >= WORTH_A_MEMO);
    let threads = set.threads;
    let pairs = || before.iter().zip(&threads);
    let has_revived = pairs().any(|(before, now)| before.0 != now.is_resolved());
    let moved = pairs().filter(|(before, now)| before.1 != now.place);
    let moved = moved.filter_map(|(_, it)| Some((it.first, it.place.as_ref()?))).collect_vec();
    if let Some(memo) = memo.filter(|_| !has_revived && moved.len() <= MOST_PLACES) {
        memo.set(&moved);
    }
    Ok(threads)
}

impl ThreadSet<'_> {
    /// Maps the threads' places to the head's lines.
    fn project(&mut self) -> Result<()> {
        let here =
            self.run().filter(|run| run.scope.head.tree == self.change.head.tree).map(|run| run.id);
        reconcile::project(
            self.threads.iter_mut().filter(|it| Some(it.seen.run) != here),
            &self.code,
        );
        self.code.was_readable()
    }
}
