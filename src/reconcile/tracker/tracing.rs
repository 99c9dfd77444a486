//! Follows the code of many threads at once, a file at a time.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{CodeTracker, Version};
use crate::model::{BlobId, Place, RepoPath, Source, Span, Thread};
use crate::reconcile::align::{Alignment, Arrivals};
use crate::reconcile::source::{Language, lines_of};
use crate::reconcile::trace::{
    CodeChange, Finder, Trace, beside, flagged_tokens, follow, pieces, renames_subject,
};
use crate::reconcile::{excerpt, map_files};
use crate::redact::MASK;

/// Code that is less alike than this at home is also looked for in other files.
const CONVINCING: f32 = 0.6;

/// The threads whose places count in one version of one file.
struct Group<'a> {
    path: &'a RepoPath,
    /// `None` if it is not known which version that was.
    blob: Option<BlobId>,
    home: Option<Version>,
    members: Vec<(usize, &'a Thread, &'a Place)>,
    traces: Vec<Trace>,
}

impl CodeTracker<'_> {
    pub fn trace(&self, thread: &Thread) -> Trace {
        self.trace_all(&[thread]).remove(0)
    }

    /// One trace for each thread, in order.
    pub fn trace_all(&self, threads: &[&Thread]) -> Vec<Trace> {
        let mut traces = self.trace_directly(threads);
        // A look-alike that is newer than a thread's place could pass for an edit of its line.
        let edited = traces.iter().positions(|it| it.change == CodeChange::Edited);
        let (edited, recent): (Vec<_>, Vec<_>) =
            edited.filter_map(|at| Some((at, self.just_before(threads[at])?))).unzip();
        for (at, trace) in edited.into_iter().zip(self.trace_directly(&recent.iter().collect_vec()))
        {
            if trace.place != traces[at].place && !trace.change.is_same_code() {
                traces[at] = Trace { surroundings_changed: true, ..trace };
            }
        }
        traces
    }

    /// A live thread whose place is behind, in the version before this change, if its code was there.
    fn just_before(&self, thread: &Thread) -> Option<Thread> {
        let place = thread.place.as_ref().filter(|_| !thread.is_resolved())?;
        let trace = self.trace_until_this_change(place).filter(|it| it.change.is_same_code())?;
        let source = Source::Blob(self.change(&place.path)?.before?);
        Some(Thread { place: Some(Place { source, ..trace.place? }), ..thread.clone() })
    }

    /// `None` unless the place counts in a version older than the one that this change alters.
    fn trace_until_this_change(&self, place: &Place) -> Option<Trace> {
        let (old, before) = (self.blob_of(place)?, self.change(&place.path)?.before?);
        let span = place.span.filter(|_| old != before)?;
        let alignment = self.earlier.get_or((place.path.clone(), old), || {
            let (old, before) =
                (self.document(&place.path, old)?, self.document(&place.path, before)?);
            Some(Arc::new(Alignment::new(old, Some(before))))
        });
        Some(follow(&*alignment?, span))
    }

    fn trace_directly(&self, threads: &[&Thread]) -> Vec<Trace> {
        let stay = |thread: &&Thread| Trace::new(CodeChange::Untouched, thread.place.clone());
        let mut traces: Vec<Trace> = threads.iter().map(stay).collect();
        let groups = map_files(self.disturbed(threads), |mut group| {
            group.traces = self.trace_at_home(&group);
            group
        });
        // What is shared between files is built here, so that no worker waits on another.
        let (mut finders, mut work) = (FxHashMap::default(), Vec::new());
        for group in groups {
            let is_unconvincing = |trace: &Trace| trace.likeness < CONVINCING;
            let search =
                group.traces.iter().any(is_unconvincing).then(|| match self.aligned(&group) {
                    Some(alignment) => {
                        Search::Aligned(self.arrivals(alignment.old.language), alignment)
                    }
                    None => {
                        let language = Language::of(group.path, "");
                        let finder = || Arc::new(Finder::new(self.destinations(language)));
                        Search::Remembered(
                            finders.entry(language.name()).or_insert_with(finder).clone(),
                        )
                    }
                });
            work.push((group, search));
        }
        let groups = map_files(work, |(mut group, search)| {
            match search {
                Some(Search::Aligned(arrivals, at_home)) => {
                    self.search(&mut group, &at_home, &arrivals)
                }
                Some(Search::Remembered(finder)) => self.recall(&mut group, &finder),
                None => {}
            }
            group
        });
        for mut group in groups {
            for (at, trace) in std::mem::take(&mut group.traces).into_iter().enumerate() {
                let (index, thread, place) = group.members[at];
                traces[index] = self.finish(&group, thread, place, trace);
            }
        }
        traces
    }

    /// Groups the threads whose files are no longer as they were.
    fn disturbed<'t>(&self, threads: &[&'t Thread]) -> Vec<Group<'t>> {
        let mut files = FxHashMap::<(&RepoPath, Option<BlobId>), Vec<_>>::default();
        for (index, &thread) in threads.iter().enumerate() {
            if let Some(place) = thread.place.as_ref().filter(|it| it.source != Source::Missing) {
                let blob =
                    self.blob_of(place).filter(|&blob| self.is_version_of(thread, place, blob));
                files.entry((&place.path, blob)).or_default().push((index, thread, place));
            }
        }
        let groups = files.into_iter().filter_map(|((path, blob), members)| {
            let home = self.home(path);
            let is_untouched = home.as_ref().is_some_and(|it| (&it.0, Some(it.1)) == (path, blob));
            (!is_untouched).then(|| Group { path, blob, home, members, traces: Vec::new() })
        });
        groups.collect()
    }

    /// Checks the guess at a withheld blob against the excerpt.
    fn is_version_of(&self, thread: &Thread, place: &Place, blob: BlobId) -> bool {
        let is_checkable = place.source == Source::Withheld && !thread.text.is_unread();
        place.span.filter(|_| is_checkable).is_none_or(|span| {
            let shown = excerpt::flagged(thread.text.claim(), place.span);
            let document = self.document(&place.path, blob);
            document.is_some_and(|it| excerpt::shows(shown, it.line(lines_of(span).start)))
        })
    }

    fn aligned(&self, group: &Group) -> Option<Arc<Alignment>> {
        self.alignment(group.path, group.blob?)
    }

    fn trace_at_home(&self, group: &Group) -> Vec<Trace> {
        let is_same_blob = group.home.as_ref().is_some_and(|home| Some(home.1) == group.blob);
        let has_lines = !is_same_blob && group.members.iter().any(|it| it.2.span.is_some());
        let alignment = has_lines.then(|| self.aligned(group)).flatten();
        let home = group.home.as_ref().filter(|_| has_lines && alignment.is_none());
        let finder = home.and_then(|(path, blob)| self.redacted(path, *blob));
        let finder = finder.map(|document| Finder::new(vec![document]));
        let trace = |&(_, thread, place): &(usize, &Thread, &Place)| {
            let claim = thread.text.claim();
            let by_lines = place.span.filter(|_| !is_same_blob).map(|span| match &alignment {
                Some(alignment) => Some(follow_thread(alignment, thread, span)),
                None => finder
                    .as_ref()
                    .and_then(|it| it.find(claim, span).or_else(|| it.guess(claim, span))),
            });
            match (by_lines, &group.home) {
                (Some(trace), _) => trace.unwrap_or(Trace::new(CodeChange::Lost, None)),
                (None, Some((path, _))) => Trace {
                    surroundings_changed: !is_same_blob,
                    ..Trace::new(
                        CodeChange::Intact,
                        Some(Place { path: path.clone(), ..place.clone() }),
                    )
                },
                (None, None) => Trace::new(CodeChange::Lost, None),
            }
        };
        group.members.iter().map(trace).collect()
    }

    fn search(&self, group: &mut Group, at_home: &Alignment, arrivals: &Arrivals) {
        let mut alignment = at_home.clone();
        alignment.follow_into(arrivals);
        if let Some(copies) = self.renamed_copies(&alignment.old) {
            alignment.follow_into(&copies);
        }
        for ((_, thread, place), trace) in group.members.iter().zip(&mut group.traces) {
            let Some(span) = place.span.filter(|_| trace.likeness < CONVINCING) else { continue };
            *trace = follow_thread(&alignment, thread, span);
            let old = &alignment.old;
            if trace.change == CodeChange::Deleted
                && arrivals.echoes(old, flagged_tokens(old, span))
            {
                trace.change = CodeChange::MaybeMoved;
            }
        }
    }

    fn recall(&self, group: &mut Group, finder: &Finder) {
        for ((_, thread, place), trace) in group.members.iter().zip(&mut group.traces) {
            let span = place.span.filter(|_| !trace.change.is_followed());
            let found = span.and_then(|span| finder.find(thread.text.claim(), span));
            if let Some(found) = found {
                *trace = found;
            }
        }
    }

    /// Gives the place its source, and claims no more than is known of a file that is gone.
    fn finish(&self, group: &Group, thread: &Thread, was: &Place, mut trace: Trace) -> Trace {
        if let Some(place) = &mut trace.place {
            let blob = match &group.home {
                Some((path, blob)) if *path == place.path => Some(*blob),
                _ => self.code.blob_at(&place.path),
            };
            trace.moved |= place.path != was.path;
            place.source = match was.source {
                Source::Withheld => Source::Withheld,
                _ => blob.map_or(Source::Missing, Source::Blob),
            };
        }
        if group.home.is_none() && matches!(trace.change, CodeChange::Deleted | CodeChange::Lost) {
            let is_traceable = was.span.is_some() && self.aligned(group).is_some();
            trace.change = match self.change(group.path) {
                None => CodeChange::Lost,
                Some(_) if is_traceable || !self.adds_file_like(group.path) => CodeChange::Deleted,
                Some(_) => CodeChange::MaybeMoved,
            };
        }
        // A fix is undone where it was made. The same line in another function is a new case.
        if thread.is_resolved() && trace.moved && self.has_left_its_function(thread, &trace) {
            return Trace::new(CodeChange::Deleted, None);
        }
        let holds_secret = excerpt::flagged(thread.text.claim(), was.span).contains(MASK);
        if holds_secret && trace.change.is_same_code() && !self.reads_the_same(group, was, &trace) {
            trace.change = CodeChange::Edited;
        }
        trace
    }

    fn has_left_its_function(&self, thread: &Thread, trace: &Trace) -> bool {
        let compare = || {
            let (path, blob) = self.home(thread.path()?)?;
            let (was, now) = (thread.text.claim().scope.as_ref()?, trace.place.as_ref()?);
            let home = self.document(&path, blob)?;
            let is_there =
                now.path == path && home.scopes().at(lines_of(now.span?).start).name == *was;
            Some(!is_there && home.scopes().has(was))
        };
        compare().unwrap_or(false)
    }

    /// Whether a thread's lines are the same to the letter, secrets and comments included.
    fn reads_the_same(&self, group: &Group, was: &Place, trace: &Trace) -> bool {
        let old = group.blob.and_then(|blob| self.document(group.path, blob));
        let new =
            trace.place.as_ref().and_then(|place| Some((self.current(&place.path)?, place.span?)));
        old.zip(was.span).zip(new).is_some_and(|((old, from), (new, to))| {
            let (from, to) = (old.lines(lines_of(from)), new.lines(lines_of(to)));
            from.lines().map(str::trim).eq(to.lines().map(str::trim))
        })
    }

    /// Whether a thread in doubt lost its code in an earlier change, and has not been seen since.
    pub fn is_left_behind(&self, thread: &Thread, trace: &Trace) -> bool {
        let is_outdated = |place: &Place| match place.source {
            // Such a place has moved on with its file, and no longer fits the excerpt.
            Source::Withheld => trace.change == CodeChange::Lost,
            _ => self.is_behind(place),
        };
        !thread.rivals().is_empty()
            && !trace.change.is_same_code()
            && thread.place.as_ref().is_some_and(is_outdated)
    }

    /// Whether a thread's code had left its function before this change. It was not called deleted
    /// then, so something like it had arrived elsewhere.
    pub fn was_already_gone(&self, place: &Place) -> bool {
        self.change(&place.path).is_none()
            || self
                .trace_until_this_change(place)
                .is_some_and(|it| it.change >= CodeChange::Deleted)
    }
}

/// Follows a thread's lines, with what its words say of them.
fn follow_thread(alignment: &Alignment, thread: &Thread, span: Span) -> Trace {
    let mut trace = follow(alignment, span);
    if trace.change.is_followed() {
        pieces::narrow(alignment, &thread.text, span, &mut trace);
    }
    match trace.change {
        CodeChange::Renamed if renames_subject(alignment, &thread.text.claim().title, span) => {
            (trace.change, trace.surroundings_changed) = (CodeChange::Edited, true);
            trace
        }
        CodeChange::MaybeMoved | CodeChange::Deleted => {
            beside::trace(alignment, thread.text.claim(), span).unwrap_or(trace)
        }
        _ => trace,
    }
}

/// Where to look for code that is not at home.
enum Search {
    Aligned(Arc<Arrivals>, Arc<Alignment>),
    Remembered(Arc<Finder>),
}
