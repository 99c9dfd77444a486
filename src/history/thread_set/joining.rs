//! Loads the threads of each predecessor, and has the matcher unite them.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::sources::{needed, sole_source};
use super::{Access, Closed, Ranked, SnapshotCode, ThreadSet};
use crate::history::search::{Earlier, commit_patch};
use crate::ledger::Section;
use crate::model::{
    Ancestry, Change, CommitId, FindingRef, Relation, RepoPath, ReviewerKind, Ruling, Run,
    Standing, Thread, Trigger,
};
use crate::reconcile::{self, Changed, Code, Extent, Joined, Predecessor, Review};

impl<'a> ThreadSet<'a> {
    /// `unread` are sections of a sole source.
    pub(super) fn load_threads(
        &mut self,
        closed: Closed,
        access: Access,
        unread: &[Section],
    ) -> Result<()> {
        let (ws, ledger) = (self.ws, self.ws.ledger()?);
        if self.sources.is_empty() {
            return Ok(());
        }
        let kind = self.kind();
        let sources = needed(&self.sources);
        let mut threads: Vec<_> = sources
            .iter()
            .map(|it| ledger.live_except(it.earlier.judgment.id, unread))
            .try_collect()?;
        let changed =
            sources.iter().zip(&threads).map(|(it, threads)| it.changed(ws, threads, &self.change));
        let changed: Vec<_> = changed.try_collect()?;
        // What the first predecessor has already seen change is not new, as a place to have moved to.
        let unseen = sources.iter().zip(&changed).filter(|(source, _)| source.is_news);
        let code = SnapshotCode::of(ws, &self.change, unseen.flat_map(|(_, it)| it).cloned());
        if threads.iter().any(|it| !it.is_empty()) {
            code.fetch_changed()?;
        }
        let unloaded =
            self.load_closed(&sources, (&mut threads, &changed), &code, closed, access)?;
        if let Some(only) = sole_source(&self.sources, access) {
            let code = code.since(only.run.as_ref().map(|run| run.scope.head), self.change.head);
            (self.threads, self.code, self.unloaded) = (threads.remove(0), code, unloaded);
            return Ok(());
        }

        let before = threads.iter().map(|threads| outline(threads)).collect_vec();
        let known = threads[0].iter().map(|thread| thread.first).collect();
        let codes =
            changed.into_iter().map(|it| SnapshotCode::of(ws, &self.change, it)).collect_vec();
        let entered: Vec<_> = sources.iter().map(|it| self.code_on_entering(it)).try_collect()?;
        let bases: Vec<_> = sources
            .iter()
            .map(|it| self.code_at(it.earlier.judgment.lineage.base))
            .try_collect()?;
        let vouchers: Vec<_> = sources.iter().map(|it| self.voucher(it)).try_collect()?;
        let repeated: Vec<_> = sources.iter().map(|it| self.is_repeated(it)).try_collect()?;
        let facts = itertools::izip!(&sources, &codes, &entered, &bases, &vouchers, repeated);
        let predecessors = facts.map(|(source, code, entered, base, voucher, is_repeated)| {
            let Ranked { earlier, is_news, is_outdated, .. } = source;
            Predecessor {
                ancestry: match (earlier.ancestry, access) {
                    (Ancestry::Rewritten, Access::Read) => Ancestry::Copied,
                    (ancestry, _) => ancestry,
                },
                depth: earlier.judgment.depth,
                is_same_tree: earlier.judgment.snapshot.tree == self.change.head.tree,
                is_repeated,
                is_news: *is_news,
                is_outdated: *is_outdated,
                lines: &earlier.judgment.lineage.lines,
                vouches_for: voucher,
                code,
                entered: entered.as_ref().map(|it| it as &dyn Code),
                base: base.as_ref().map(|it| it as &dyn Code),
            }
        });
        let Joined { mut ruling, returned, borrowed, outdated, used } =
            reconcile::join(&predecessors.collect_vec(), threads, kind, &code);
        codes
            .iter()
            .chain(entered.iter().chain(&bases).flatten())
            .try_for_each(SnapshotCode::was_readable)?;
        if let Some(run) = self.review_of_head()? {
            judge_latecomers(&mut ruling, &run, &known, &code);
        }
        let is_unused = |(at, it): &(usize, &&Ranked)| {
            it.earlier.ancestry == Ancestry::SharesLine && !used.contains(at)
        };
        let passed_over = sources
            .iter()
            .enumerate()
            .filter(is_unused)
            .map(|(_, it)| it.earlier.judgment.id)
            .collect();
        drop(vouchers);
        self.outdated = outdated;
        self.join = (!before.contains(&outline(&ruling.threads))).then_some(ruling.entries);
        (self.threads, self.returned, self.borrowed) = (ruling.threads, returned, borrowed);
        (self.code, self.unloaded, self.passed_over) = (code, unloaded, passed_over);
        Ok(())
    }

    /// The complete run that the nearest judgment rests on, if it examined this very code.
    fn review_of_head(&self) -> Result<Option<Run>> {
        let head = self.change.head;
        let Some(run) = self.run().filter(|it| it.scope.head == head) else { return Ok(None) };
        let original = match (run.reviewer_kind, run.ending.originals()) {
            (ReviewerKind::Exhaustive, &[original]) => self.ws.ledger()?.run(original)?,
            _ => Some(run.clone()),
        };
        Ok(original.filter(|it| it.scope.head.tree == head.tree && it.ending.is_complete()))
    }

    /// Adds resolved threads: the first predecessor's on the paths that matter, and those of the
    /// others that it may lack. Returns where the rest are.
    fn load_closed(
        &self,
        sources: &[&Ranked],
        (threads, changed): (&mut [Vec<Thread>], &[Vec<Changed>]),
        code: &SnapshotCode,
        closed: Closed,
        access: Access,
    ) -> Result<Option<(crate::model::RecordId, BTreeSet<RepoPath>)>> {
        let ledger = self.ws.ledger()?;
        let holder = sources.first().filter(|it| it.earlier.ancestry <= Ancestry::Rewritten);
        let holder = holder.map(|it| it.earlier.judgment.id);
        for (source, threads) in sources.iter().zip(&mut *threads).skip(holder.iter().len()) {
            if !source.is_outdated {
                threads.extend(ledger.closed_apart(source.earlier.judgment.id, holder)?);
            }
        }
        let Some((holder, (own, others))) = holder.zip(threads.split_first_mut()) else {
            return Ok(None);
        };
        let mut paths = match closed {
            Closed::All => {
                return ledger.closed(holder, None).map(|all| own.extend(all)).map(|()| None);
            }
            Closed::None
                if access == Access::Read && others.is_empty() && code.changed().is_empty() =>
            {
                return Ok(None);
            }
            Closed::None => BTreeSet::new(),
            Closed::Near(paths) => paths,
        };
        // The code of a resolved thread may be back, and another predecessor may have it still open.
        paths.extend(code.changed().iter().map(|change| change.path.clone()));
        let live: FxHashSet<_> =
            own.iter().filter(|_| !others.is_empty()).map(|it| it.first).collect();
        for (threads, changed) in others.iter().zip(changed.iter().skip(1)) {
            let foreign = threads.iter().filter(|it| !live.contains(&it.first));
            let theirs: BTreeSet<_> = foreign.filter_map(Thread::path).dedup().collect();
            // Ours may have moved on, to any file that has changed since.
            let changed = changed.iter().map(|it| &it.path);
            let may_have_moved = changed.clone().any(|it| theirs.contains(it));
            paths.extend(changed.filter(|_| may_have_moved).chain(theirs).cloned());
        }
        own.extend(ledger.closed(holder, Some(&paths))?);
        Ok(Some((holder, paths)))
    }

    fn code_on_entering(&self, source: &Ranked) -> Result<Option<SnapshotCode<'a>>> {
        self.code_at(source.earlier.entered.filter(|&it| {
            source.earlier.ancestry >= Ancestry::Copied && it != self.change.head.commit
        }))
    }

    /// Whether the commit that brought a copy here makes the very edits of the copy's own commit.
    fn is_repeated(&self, source: &Ranked) -> Result<bool> {
        let Earlier { judgment, ancestry, entered } = &source.earlier;
        let (Ancestry::Copied, Some(ours), Some(theirs)) =
            (ancestry, entered, judgment.lineage.commit_patch)
        else {
            return Ok(false);
        };
        let ours = self.ws.repo.commit(*ours)?.map(|it| commit_patch(self.ws, &it)).transpose()?;
        Ok(ours.flatten() == Some(theirs))
    }

    /// `None` if this clone lacks the commit.
    fn code_at(&self, commit: Option<CommitId>) -> Result<Option<SnapshotCode<'a>>> {
        let commit = commit.map(|it| self.ws.repo.commit(it)).transpose()?.flatten();
        Ok(commit.map(|it| SnapshotCode::of(self.ws, &Change::nameless(it.snapshot()), [])))
    }

    /// Tells which of a predecessor's threads are about a change that we have, where that change
    /// cannot be read: all if we have its base, and else those of its own branch.
    fn voucher<'s>(&'s self, source: &'s Ranked) -> Result<impl Fn(&Thread) -> bool + 's> {
        let (lineage, head) = (&source.earlier.judgment.lineage, self.change.head.commit);
        let has_base = source.earlier.ancestry <= Ancestry::Rewritten
            || lineage.base.map_or(Ok(false), |base| self.ws.repo.is_ancestor(base, head))?;
        Ok(move |thread: &Thread| {
            let is_of_branch =
                |run: Run| run.scope.change.is_some() && run.scope.change == lineage.change;
            has_base
                || source.run.as_ref().is_some_and(|run| run.id == thread.first.run)
                || self.code.run(thread.first.run).is_some_and(is_of_branch)
        })
    }
}

/// As much of some threads as tells whether a join has changed anything.
fn outline(threads: &[Thread]) -> BTreeSet<(FindingRef, usize, bool, bool)> {
    let one = |it: &Thread| {
        (it.first, it.aliases.len(), it.standing == Standing::Open, it.standing.is_active())
    };
    threads.iter().map(one).collect()
}

/// Threads may reach a snapshot after its own `run` was judged. Judges them as that run would have,
/// had they come first: it did not report them. `known` are those in its own judgment.
fn judge_latecomers(
    ruling: &mut Ruling,
    run: &Run,
    known: &FxHashSet<FindingRef>,
    code: &dyn Code,
) {
    let kind_of = |thread: &Thread| (thread.path().cloned(), thread.text.claim().rule.clone());
    // Where a linter found something of the same kind, it may have found this under another id.
    let found_anew =
        ruling.threads.iter().filter(|it| it.first.run == run.id && it.aliases.is_empty());
    let found_anew: BTreeSet<_> =
        found_anew.filter(|_| run.reviewer_kind == ReviewerKind::Exhaustive).map(kind_of).collect();
    let is_late = |it: &mut Thread| {
        it.standing.is_active() && !known.contains(&it.first) && !found_anew.contains(&kind_of(it))
    };
    let late = ruling.threads.extract_if(.., is_late).collect_vec();
    let review = Review {
        kind: run.reviewer_kind,
        tool: &run.tools(),
        setup: run.setup_hash(),
        is_ours: run.trigger != Trigger::Import,
        findings: Vec::new(),
        verdicts: &[],
        extent: if run.coverage.declared {
            Extent::Declared(&run.scope.paths)
        } else {
            Extent::implied_by(run)
        },
        gaps: &run.coverage.gaps,
        decisions: &[],
        reviewed_lines: &[],
        fires_elsewhere: &|_| false,
        limits: &Default::default(),
    };
    let Ruling { mut entries, threads } = reconcile::judge(late, review, code);
    entries.retain(|it| !matches!(it.relation, Relation::Carried { .. }));
    let judged: BTreeSet<_> = entries.iter().map(|entry| entry.thread).collect();
    ruling.entries.retain(|entry| !judged.contains(&entry.thread));
    ruling.entries.extend(entries);
    ruling.threads.extend(threads);
}
