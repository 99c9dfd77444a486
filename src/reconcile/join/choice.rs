//! Picks, among the versions of one thread, the one that fits the joined code.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{Chosen, Join, Predecessor, Version};
use crate::model::{Ancestry, Entry, Evidence, Place, ReviewerKind, Source, Standing, Thread};
use crate::reconcile::corrections::unite;
use crate::reconcile::source::lines_of;
use crate::reconcile::trace::{CodeChange, Trace};
use crate::reconcile::tracker::CodeTracker;
use crate::reconcile::undoing::{FirstEdit, first_edit, has_line, is_back_to};
use crate::reconcile::{excerpt, resolution};
use crate::rules::lineage::{Arrival, ArrivalFacts, CodeState, EditState, arrival, comes_along};

/// A version, with what became of its code.
#[derive(Clone, Copy)]
struct Traced<'a> {
    position: usize,
    thread: &'a Thread,
    trace: &'a Trace,
    from: &'a Predecessor<'a>,
    tracker: &'a CodeTracker<'a>,
}

/// What our own history has seen of a thread's code.
struct Past {
    /// Whether an ancestor has the thread, or had its line.
    is_known: bool,
    /// Whether it comes from other commits alone, and the edit that wrote its line is undone here.
    is_taken_back: bool,
}

impl Join<'_> {
    /// `None` if the thread does not come along. There are traces only if it is in question.
    pub(super) fn choose(&self, mut versions: Vec<Version>, traces: &[Trace]) -> Option<Chosen> {
        let holders = versions.iter().map(|it| it.from).dedup().collect_vec();
        let traced =
            versions.iter().zip(traces).enumerate().map(|(position, (version, trace))| Traced {
                position,
                thread: &version.thread,
                trace,
                from: &self.predecessors[version.from],
                tracker: &self.trackers[version.from],
            });
        let mut traced = traced.collect_vec();
        if traced.iter().any(|it| !it.from.outdates(it.thread)) {
            traced.retain(|it| !it.from.outdates(it.thread));
        }
        let Some(best) = best_of(&traced, self.kind) else {
            let Version { mut thread, from } = versions.remove(0);
            let first = thread.first;
            self.merge(&mut thread, &versions, first);
            return Some(Chosen { thread, holders, from, entry: None, has_returned: false });
        };
        let is_an_ancestors = traced.iter().any(|it| it.from.ancestry == Ancestry::Ancestor);
        let arrivals = traced.iter().filter(|_| !is_an_ancestors).map(|it| self.arrival(it));
        let arrivals = arrivals.collect_vec();
        let is_known = is_an_ancestors || arrivals.contains(&Arrival::WasHere);
        let is_taken_back = !is_an_ancestors
            && self.first_edit(&best) == Some(FirstEdit::OfItsLine(EditState::Undone));
        if !is_known
            && !best.from.outdates(best.thread)
            && !traced.iter().zip(arrivals).any(|(it, arrival)| self.comes_along(it, arrival))
        {
            return None;
        }
        let (mut thread, from) = (best.thread.clone(), versions[best.position].from);
        let has_returned =
            versions[0].from == 0 && versions[0].thread.is_resolved() && !thread.is_resolved();
        if has_returned {
            thread.returns = thread.returns.max(versions[0].thread.returns.saturating_add(1));
        }
        let entry = self.bring_up_to_date(&mut thread, &best, Past { is_known, is_taken_back })?;
        if from != 0 {
            follow_to_new_file(&mut thread, &best);
        }
        // Of two that have been linked, the one that the other lists as an alias gave up its id.
        let is_alias = |it: &Version| {
            versions.iter().any(|other| other.thread.aliases.contains(&it.thread.id()))
        };
        let first = versions
            .iter()
            .filter(|it| it.from == holders[0])
            .min_by_key(|it| is_alias(it))?
            .thread
            .first;
        self.merge(&mut thread, &versions, first);
        Some(Chosen { thread, holders, from, entry, has_returned })
    }

    /// Gives a thread all ids of its versions.
    fn merge(&self, thread: &mut Thread, versions: &[Version], first: crate::model::FindingRef) {
        for Version { thread: other, from } in versions {
            let from = &self.predecessors[*from];
            // Clones that judged the same code apart may have rated it differently.
            let is_alike = other.standing.is_active()
                && (other.code_hash, other.setup) == (thread.code_hash, thread.setup);
            if is_alike && from.is_news && !from.is_outdated {
                thread.severity = thread.severity.max(other.severity);
            }
            if (other.first, &other.aliases) != (thread.first, &thread.aliases)
                || first != thread.first
            {
                unite(thread, other, first);
            }
        }
    }

    fn arrival(&self, version: &Traced) -> Arrival {
        let Traced { thread, from, .. } = *version;
        let (edit, is_sampled) = (self.first_edit(version), self.kind == ReviewerKind::Sampled);
        let line = (!version.is_intact()).then(|| excerpt::first_line_hash(thread)).flatten();
        let had_line = line.and_then(|line| {
            let (code, path) = (from.entered.unwrap_or(from.code), thread.path()?);
            let earlier = [from.entered.and_then(|it| it.blob_at(path)), from.code.base_blob(path)];
            // A linter's next report tells what became of a line that was here.
            if is_sampled && earlier.into_iter().any(|blob| has_line(code, blob, line)) {
                return Some(true);
            }
            (!has_line(code, Some(code.blob_at(path)?), line)).then_some(false)
        });
        arrival(ArrivalFacts {
            edit: edit.map(|(FirstEdit::OfItsLine(state) | FirstEdit::Elsewhere(state))| state),
            is_vouched_for: !is_sampled || thread.inherited || (from.vouches_for)(thread),
            is_copied: from.ancestry == Ancestry::Copied,
            is_repeated: from.is_repeated,
            is_line_written: line.is_some_and(|it| from.lines.contains(&it))
                || matches!(edit, Some(FirstEdit::OfItsLine(_))),
            had_line,
        })
    }

    fn comes_along(&self, version: &Traced, arrival: Arrival) -> bool {
        let Traced { thread, from, .. } = *version;
        match arrival {
            Arrival::WasHere => true,
            _ if thread.is_resolved() && !version.is_undone() => {
                from.ancestry < Ancestry::SharesLine
            }
            Arrival::Edit(edit) => comes_along(from.ancestry, version.code_state(self.kind), edit),
        }
    }

    /// A linter's thread, and one on old code, do not depend on the change they were reported in.
    fn first_edit(
        &self,
        Traced { thread, trace, tracker, from, .. }: &Traced,
    ) -> Option<FirstEdit> {
        // Without the change itself, its judgment still tells which lines it wrote, and on what.
        let by_lines = || {
            let is_undone = from.lines.contains(&excerpt::first_line_hash(thread)?)
                && is_back_to(from.base?, tracker, thread, trace);
            is_undone.then_some(FirstEdit::OfItsLine(EditState::Undone))
        };
        (self.kind == ReviewerKind::Sampled && !thread.inherited)
            .then(|| first_edit(tracker, thread, trace).or_else(by_lines))?
    }

    /// Reopens a thread whose fix is not here, and resolves one whose code is not. Gives the entry
    /// for that, or `None` if the thread does not come along after all.
    fn bring_up_to_date(
        &self,
        thread: &mut Thread,
        best: &Traced,
        Past { is_known, is_taken_back }: Past,
    ) -> Option<Option<Entry>> {
        let Traced { trace, tracker, from, .. } = *best;
        if thread.is_resolved() {
            return match self.kind {
                _ if from.is_same_tree || !best.is_undone() => Some(None),
                // Its next report says what a linter finds in copied code.
                ReviewerKind::Exhaustive
                    if from.is_outdated || from.ancestry >= Ancestry::Copied =>
                {
                    None
                }
                _ => Some(Some(resolution::revive(tracker, thread, trace))),
            };
        }
        let is_gone = match from.outdates(thread) {
            true => trace.change == CodeChange::Deleted,
            false => {
                is_taken_back
                    || !is_known && self.kind == ReviewerKind::Sampled && best.is_deleted()
            }
        };
        // Its code changed on the way here. If it stayed open, sync would publish the old code.
        if !is_known
            && !best.is_intact()
            && thread.line().is_some()
            && thread.standing == Standing::Open
        {
            thread.standing = Standing::UNCERTAIN;
        }
        Some(is_gone.then(|| resolution::resolve(tracker, thread, trace, Evidence::CodeDeleted)))
    }
}

/// A resolution wins while it holds. Among the others, that which fits the code and knows most.
fn best_of<'a>(versions: &[Traced<'a>], kind: ReviewerKind) -> Option<Traced<'a>> {
    let (resolved, live): (Vec<Traced>, Vec<Traced>) =
        versions.iter().partition(|it| it.thread.is_resolved());
    let rank = |it: &&Traced| {
        let fit = (it.is_intact(), it.thread.returns, it.from.is_same_tree, !it.has_stale_doubt());
        let is_sure = it.from.ancestry < Ancestry::SharesLine;
        // A copy of the same tree may have been linted under older settings.
        let is_own_report = kind == ReviewerKind::Exhaustive
            && it.from.is_same_tree
            && it.from.ancestry == Ancestry::Ancestor;
        (
            fit,
            is_own_report,
            is_sure,
            it.from.is_news,
            it.thread.standing == Standing::Open,
            it.from.depth,
            Reverse(it.position),
        )
    };
    let holding = resolved.iter().find(|it| it.holds_against(&live));
    holding.or_else(|| live.iter().max_by_key(rank)).or(resolved.first()).copied()
}

impl Traced<'_> {
    fn is_intact(&self) -> bool {
        self.trace.change.is_same_code()
    }

    /// Only its own judgment's code can show this: the others may never have had its lines.
    fn is_deleted(&self) -> bool {
        let Self { thread, trace, tracker, .. } = *self;
        let has_moved = |place: &Place| {
            tracker.gained_elsewhere(place, excerpt::flagged(thread.text.claim(), place.span))
        };
        trace.change == CodeChange::Deleted
            && thread.standing == Standing::Open
            && thread.place.as_ref().is_some_and(|it| !has_moved(it))
    }

    fn is_undone(&self) -> bool {
        resolution::is_undone(self.tracker, self.thread, self.trace)
    }

    /// Whether it is uncertain because of an edit that is not here.
    fn has_stale_doubt(&self) -> bool {
        self.thread.standing == Standing::UNCERTAIN
            && self.is_intact()
            && !self.trace.surroundings_changed
    }

    /// Whether this resolution outweighs the `live` versions of its thread.
    fn holds_against(&self, live: &[Traced]) -> bool {
        let resolved = self.thread;
        let is_seen_again = |other: &Traced| {
            let Thread { seen, returns, code_hash, .. } = *other.thread;
            let is_new_report =
                seen != resolved.seen && self.from.code.originals(seen.run).is_empty();
            let is_later = returns > resolved.returns
                || is_new_report && (other.from.is_same_tree || code_hash != resolved.code_hash);
            other.from.is_news && other.is_intact() && other.thread.standing.is_active() && is_later
        };
        if live.iter().any(is_seen_again) {
            return false;
        }
        let is_back = |other: &Traced| {
            other.from.is_same_tree && !other.from.is_news
                || other.is_intact() && resolution::was_fixed_in_place(self.tracker, resolved)
        };
        // One shared line does not show that what somebody called a fix came along.
        let can_tell =
            self.from.ancestry < Ancestry::SharesLine || resolved.closing_decision().is_none();
        // A copy may hold only some of the commits that its judgment was about.
        let is_unproven = || {
            self.from.ancestry >= Ancestry::Copied
                && live.iter().any(|it| it.trace.change.is_followed())
                && !(resolution::is_fix_here(self.tracker, resolved, self.trace) && can_tell)
        };
        self.from.is_same_tree || !(live.iter().any(is_back) || self.is_undone() || is_unproven())
    }

    fn code_state(&self, kind: ReviewerKind) -> CodeState {
        let Self { thread, trace, tracker, from, .. } = *self;
        let has_code = thread.place.as_ref().is_some_and(|it| it.source != Source::Missing);
        let is_own_line = || {
            let place = trace.place.as_ref()?;
            let document = tracker.current(&place.path)?;
            let scope = &document.scopes().at(lines_of(place.span?).start).name;
            let is_listed = kind == ReviewerKind::Exhaustive
                || from.lines.contains(&excerpt::first_line_hash(thread)?);
            Some(is_listed && scope == thread.text.claim().scope.as_deref().unwrap_or_default())
        };
        // Its code had gone by the time of that judgment, so its absence says nothing new.
        let was_gone = || {
            let place = thread.place.as_ref();
            matches!(thread.standing, Standing::Uncertain { .. })
                && (from.is_same_tree || place.is_some_and(|it| tracker.is_behind(it)))
        };
        match trace.change {
            _ if !has_code => CodeState::Unplaced,
            change if change.is_same_code() => {
                // Only these need to know, and telling takes a look at the file.
                let matters =
                    kind == ReviewerKind::Sampled || from.ancestry == Ancestry::SharesLine;
                if matters && is_own_line() == Some(true) {
                    CodeState::OwnLines
                } else {
                    CodeState::Same
                }
            }
            CodeChange::Lost if was_gone() => CodeState::Unplaced,
            CodeChange::Lost => CodeState::Lost,
            CodeChange::Deleted => CodeState::Deleted,
            _ => CodeState::Changed,
        }
    }
}

/// The next judgment knows what changed since the first predecessor only, and could not follow this.
fn follow_to_new_file(thread: &mut Thread, Traced { trace, tracker, .. }: &Traced) {
    if let Some((was, now)) = thread.place.as_ref().zip(trace.place.as_ref())
        && (was.path != now.path || was.source == Source::Withheld)
        && !thread.is_resolved()
        && trace.change.is_same_code()
    {
        thread.place = Some(tracker.storable(now.clone()));
    }
}
