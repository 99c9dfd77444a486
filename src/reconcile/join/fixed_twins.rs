//! Resolves a thread that arrives after its twin was fixed, as when CI and a developer review one
//! commit apart. Their code has changed since, so they are compared in the code that it was seen in.

use std::sync::Arc;

use itertools::Itertools;

use super::{Chosen, twins};
use crate::model::{BlobId, Evidence, RepoPath, ReviewerKind, Standing, Thread};
use crate::reconcile::corrections::unite;
use crate::reconcile::tracker::CodeTracker;
use crate::reconcile::{Changed, Code, resolution};

/// A snapshot that holds one old version of one file.
struct OldFile<'a> {
    path: &'a RepoPath,
    blob: BlobId,
    texts: &'a dyn Code,
}

impl Code for OldFile<'_> {
    fn blob_at(&self, path: &RepoPath) -> Option<BlobId> {
        (path == self.path).then_some(self.blob)
    }

    fn text(&self, blob: BlobId) -> Option<Arc<str>> {
        self.texts.text(blob)
    }

    fn changed(&self) -> &[Changed] {
        &[]
    }
}

pub(super) fn resolve(tracker: &CodeTracker, chosen: &mut Vec<Chosen>, kind: ReviewerKind) {
    let pairs = find(tracker, chosen, kind);
    for &(late, fixed) in &pairs {
        let (other, holders) = (chosen[fixed].thread.clone(), chosen[fixed].holders.clone());
        let (late, trace) = (&mut chosen[late], tracker.trace(&other));
        let Standing::Resolved(how) = &other.standing else { continue };
        let first = if holders < late.holders { other.first } else { late.thread.first };
        let same = Evidence::SameDefect { thread: other.id() };
        unite(&mut late.thread, &other, first);
        let mut entry =
            resolution::resolve(tracker, &mut late.thread, &trace, how.evidence.clone());
        entry.evidence.push(same);
        let aliases = std::mem::take(&mut late.thread.aliases);
        late.thread = Thread { first, aliases, ..other };
        late.holders = late.holders.iter().copied().merge(holders).collect();
        late.entry = Some(entry);
    }
    for fixed in pairs.into_iter().map(|it| it.1).sorted().rev() {
        chosen.remove(fixed);
    }
}

/// The positions of each such thread and of its twin, whose fix has to be in the joined code.
fn find(tracker: &CodeTracker, chosen: &[Chosen], kind: ReviewerKind) -> Vec<(usize, usize)> {
    let resolved = chosen.iter().positions(|it| it.thread.is_resolved());
    let resolved = resolved.into_group_map_by(|&at| chosen[at].thread.path());
    let strangers = |late: &Chosen| {
        let near = resolved.get(&late.thread.path()).into_iter().flatten().copied();
        near.filter(|&at| chosen[at].holders.iter().all(|it| !late.holders.contains(it)))
            .collect_vec()
    };
    let mut pairs: Vec<(usize, usize)> = Vec::new();
    for (at, late) in chosen.iter().enumerate().filter(|it| it.1.thread.standing.is_active()) {
        let (mut others, thread) = (strangers(late), &late.thread);
        let Some(place) = thread.place.as_ref().filter(|_| !others.is_empty()) else { continue };
        let has_changed = !tracker.trace(thread).change.is_same_code();
        let Some(blob) = tracker.blob_of(place).filter(|_| has_changed) else { continue };
        others.retain(|other| pairs.iter().all(|it| it.1 != *other));
        let then = OldFile { path: &place.path, blob, texts: tracker.code };
        let candidates = others.iter().map(|&it| &chosen[it].thread).collect_vec();
        let found = twins(&CodeTracker::new(&then), &candidates, &[thread], kind);
        let is_fixed = |twin: &usize| {
            let twin = candidates[*twin];
            resolution::was_fixed_in_place(tracker, twin)
                && resolution::is_fix_here(tracker, twin, &tracker.trace(twin))
        };
        pairs.extend(found.into_iter().map(|it| it.0).find(is_fixed).map(|it| (at, others[it])));
    }
    pairs
}
