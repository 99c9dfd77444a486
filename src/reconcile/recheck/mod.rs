//! A second look. This file tells which threads are in doubt and puts the questions, `changes` finds
//! the edits that bear on a thread, and `answers` applies what the judge says.

mod answers;
mod changes;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use itertools::{Itertools, izip};
use rustc_hash::FxHashMap;

pub use answers::{Answered, settle};

use super::outline::numbered;
use super::source::{Document, lines_of};
use super::trace::{CodeChange, Trace};
use super::tracker::{CodeTracker, Memo};
use super::{Changed, Code, excerpt};
use crate::model::{
    BlobId, Evidence, Place, Question, QuestionedFinding, RepoPath, RunId, ShortHash, ShownCode,
    Source, Standing, Thread, ThreadId,
};
use crate::redact::Redactor;
use changes::Edit;

/// Of a longer function, this many lines are shown on each side of the finding.
const AROUND: usize = 40;
const BODY_BYTES: usize = 1_500;
const RELATED_BYTES: usize = 4_000;

/// What is known of a listed thread beyond its code.
#[derive(Clone, Copy, Debug)]
pub struct Listed {
    pub asking: Asking,
    pub is_active: bool,
    pub is_own: bool,
    pub is_reopened: bool,
    /// That of the judgment that started it, if the thread is one of a doubtful pair.
    pub depth: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Asking {
    Never,
    IfInDoubt,
    Always,
}

/// One reviewer's threads, and the code today.
pub struct SecondLook<'a> {
    tracker: CodeTracker<'a>,
    listed: &'a FxHashMap<ThreadId, Listed>,
    redactor: &'a Redactor,
    redacted: Memo<(RepoPath, BlobId), Option<Arc<Document>>>,
}

pub struct Doubt {
    pub question: Question,
    subject: Subject,
}

enum Subject {
    Thread(Box<Followed>),
    Pair { older: ThreadId, newer: ThreadId },
}

/// What became of one thread's code.
struct Followed {
    id: ThreadId,
    trace: Trace,
    bearing: Bearing,
    /// Where the defect is if it is present, and the trace does not tell.
    guess: Option<Place>,
}

/// The change that could have been the fix.
enum Bearing {
    Nothing,
    /// Its lines or its function.
    Own,
    Elsewhere(Evidence),
}

/// The same snapshot, with all that has changed since a thread was last reported.
struct Since<'a>(&'a dyn Code, Vec<Changed>);

impl Code for Since<'_> {
    fn blob_at(&self, path: &RepoPath) -> Option<BlobId> {
        self.0.blob_at(path)
    }

    fn text(&self, blob: BlobId) -> Option<Arc<str>> {
        self.0.text(blob)
    }

    fn changed(&self) -> &[Changed] {
        &self.1
    }
}

fn is_touched(trace: &Trace) -> bool {
    trace.surroundings_changed || trace.change > CodeChange::Intact
}

struct Traced<'t> {
    thread: &'t Thread,
    trace: Trace,
    listed: Listed,
}

impl Traced<'_> {
    fn is_in_doubt(&self) -> bool {
        match self.listed.asking {
            Asking::Never => false,
            Asking::IfInDoubt => {
                is_touched(&self.trace) || self.thread.standing == Standing::UNCERTAIN
            }
            Asking::Always => true,
        }
    }
}

/// The threads that may be one, each pair once and with the older first.
fn pairs<'t>(traced: &'t [Traced<'t>]) -> impl Iterator<Item = [&'t Traced<'t>; 2]> {
    let paired = || traced.iter().filter(|it| it.listed.depth.is_some());
    let by_id: FxHashMap<_, _> =
        paired().flat_map(|it| it.thread.ids().map(move |id| (id, it))).collect();
    let asked = paired().filter(|it| it.listed.asking != Asking::Never);
    let named = asked.flat_map(|one| one.thread.rivals().iter().map(move |id| (one, id)));
    named
        .filter_map(move |(one, id)| Some([one, *by_id.get(id)?]))
        .filter(|[a, b]| a.thread.first != b.thread.first)
        .update(|pair| pair.sort_by_key(|it| (it.listed.depth, it.thread.first)))
        .unique_by(|pair| pair.map(|it| it.thread.first))
}

impl<'a> SecondLook<'a> {
    pub fn new(
        code: &'a dyn Code,
        listed: &'a FxHashMap<ThreadId, Listed>,
        redactor: &'a Redactor,
    ) -> Self {
        Self { tracker: CodeTracker::new(code), listed, redactor, redacted: Memo::new() }
    }

    /// A thread is in doubt if it is uncertain, or if its function has changed since it was last
    /// confirmed. `is_given_up` says that the question with this key will get no better answer,
    /// which spares the search for lost code in other files.
    pub fn doubts(
        &self,
        threads: &[Thread],
        is_given_up: &dyn Fn(ShortHash) -> bool,
    ) -> Vec<Doubt> {
        let live = threads.iter().filter(|it| it.standing.is_active() && !it.text.is_unread());
        let listed = live.filter_map(|it| Some((it, *self.listed.get(&it.id())?)));
        let listed = listed.filter(|(_, it)| it.asking != Asking::Never || it.depth.is_some());
        let (live, listed): (Vec<_>, Vec<_>) =
            listed.sorted_by_key(|(it, _)| (Reverse(it.severity), it.first)).unzip();
        let traced = izip!(&live, self.tracker.trace_all(&live), listed);
        let traced =
            traced.map(|(thread, trace, listed)| Traced { thread, trace, listed }).collect_vec();

        let (mut doubts, mut far) = (Vec::new(), BTreeMap::<RunId, Vec<_>>::new());
        for Traced { thread, trace, .. } in traced.iter().filter(|it| it.is_in_doubt()) {
            let near = self.about(thread, trace.clone(), &[]);
            let is_lost = trace.place.is_none() && thread.line().is_some();
            if is_lost && !is_given_up(near.question.key) || !is_touched(trace) {
                let lost = is_lost.then_some(near.question.key);
                far.entry(thread.seen.run).or_default().push((*thread, trace, lost));
            } else {
                doubts.push(near);
            }
        }
        // The threads of one run share the look at other files.
        for (run, far) in far {
            let since = Since(self.tracker.code, self.tracker.code.changed_since(run));
            let (wide, edits) =
                (CodeTracker::new(&since), changes::in_files(self, since.changed()));
            for (thread, trace, lost) in far {
                let found = lost.map(|_| wide.trace(thread)).filter(|it| it.place.is_some());
                let found = found.map(|it| Trace { surroundings_changed: true, ..it });
                let mut doubt = self.about(thread, found.unwrap_or(trace.clone()), &edits);
                doubt.question.key = lost.unwrap_or(doubt.question.key);
                doubts.push(doubt);
            }
        }
        doubts.extend(pairs(&traced).map(|pair| self.about_pair(pair)));
        doubts
    }

    /// `far` are the edits in all files, if they matter to this thread.
    fn about(&self, thread: &Thread, trace: Trace, far: &[Edit]) -> Doubt {
        let (old, home) =
            (self.old_file(thread), thread.path().and_then(|it| self.tracker.home(it)));
        let now = trace
            .place
            .as_ref()
            .map_or_else(|| self.file(home?.0), |it| self.file(it.path.clone()));
        let own = old.clone().map(|old| changes::between(old, now.clone())).unwrap_or_default();
        let was = thread.place.as_ref().and_then(|place| place.span).map(lines_of);
        let is = trace.place.as_ref().and_then(|place| place.span).map(lines_of);
        let arrival = trace.place.is_none().then(|| changes::arrival(thread, far)).flatten();
        let related = match (&was, now.as_ref().zip(is)) {
            _ if !is_touched(&trace) => changes::bearing_on(thread, now.as_deref(), &trace, far),
            (_, Some((now, is))) => {
                let (function, shown) = (now.surroundings(is.clone()), window(now, is));
                own.iter().filter(|it| it.is_within(&function) && !it.is_within(&shown)).collect()
            }
            (Some(was), None) => {
                let function = old.map_or(was.clone(), |old| old.surroundings(was.clone()));
                let left = own.iter().filter(|edit| edit.replaces_any(&function));
                arrival.iter().map(|it| &it.0).chain(left).collect()
            }
            (None, None) => own.iter().collect_vec(),
        };
        let bearing = match related.first() {
            // For a finding about a whole file, any byte counts as a change.
            None if was.is_none() && trace.place.is_some() => Bearing::Nothing,
            _ if is_touched(&trace) => Bearing::Own,
            Some(edit) => Bearing::Elsewhere(edit.as_fix()),
            None => Bearing::Nothing,
        };
        let whole_file =
            now.map(|it| Place { path: it.path.clone(), source: Source::Missing, span: None });
        let guess = arrival.as_ref().map(|it| it.1.clone()).or(whole_file);
        let question = self.question(&[(thread, &trace)], &related);
        let followed = Followed { id: thread.id(), trace, bearing, guess };
        Doubt { question, subject: Subject::Thread(Box::new(followed)) }
    }

    fn about_pair(&self, pair: [&Traced; 2]) -> Doubt {
        let question = self.question(&pair.map(|it| (it.thread, &it.trace)), &[]);
        let [older, newer] = pair.map(|it| it.thread.id());
        Doubt { question, subject: Subject::Pair { older, newer } }
    }

    fn question(&self, threads: &[(&Thread, &Trace)], related: &[&Edit]) -> Question {
        let mut parts = Vec::new();
        let finding = |&(thread, trace): &(&Thread, &Trace)| {
            let claim = thread.text.claim();
            let now = trace.place.as_ref().and_then(|it| Some((self.file(it.path.clone())?, it)));
            let function = now.as_ref().map(|(document, place)| {
                let lines = place.span.map(|span| document.surroundings(lines_of(span)));
                lines.map_or(document.text(), |lines| document.lines(lines))
            });
            parts.push(ShortHash::of([
                thread.id().as_ref(),
                function.unwrap_or_default().as_bytes(),
            ]));
            QuestionedFinding {
                thread: thread.id(),
                title: claim.title.clone(),
                body: excerpt::clip(&claim.body, BODY_BYTES).into_owned(),
                then: self.then(thread),
                now: now.map(|(document, place)| shown(&document, place)),
            }
        };
        let findings = threads.iter().map(finding).collect_vec();
        let mut room = RELATED_BYTES;
        let related = related.iter().map(|edit| (edit.hash(), edit.shown())).take_while_inclusive(
            |(_, shown)| {
                room = room.saturating_sub(shown.code.len());
                room > 0
            },
        );
        let (hashes, related): (Vec<_>, _) = related.unzip();
        let id = findings.iter().map(|it| it.thread).join("+");
        Question { id, findings, related, key: ShortHash::of(parts.into_iter().chain(hashes)) }
    }

    /// Without the old version of its file, there is only the excerpt.
    fn then(&self, thread: &Thread) -> Option<ShownCode> {
        let place = thread.place.as_ref()?;
        self.old_file(thread).map(|old| shown(&old, place)).or_else(|| {
            let excerpt = thread.text.claim().excerpt.as_ref()?;
            let numbers = place.line()?.saturating_sub(excerpt.lead).max(1)..=u32::MAX;
            let lines = self.redactor.redact(&excerpt.lines);
            let code =
                numbers.zip(lines.lines()).map(|(at, line)| format!("{at}|{line}\n")).collect();
            Some(ShownCode { path: place.path.clone(), line: place.line(), code })
        })
    }

    /// A withheld version may hold a secret that nothing points at any more.
    fn old_file(&self, thread: &Thread) -> Option<Arc<Document>> {
        let Place { path, source: Source::Blob(blob), .. } = thread.place.as_ref()? else {
            return None;
        };
        self.version(path, *blob)
    }

    fn file(&self, path: RepoPath) -> Option<Arc<Document>> {
        self.version(&path, self.tracker.code.blob_at(&path)?)
    }

    fn version(&self, path: &RepoPath, blob: BlobId) -> Option<Arc<Document>> {
        self.redacted.get_or((path.clone(), blob), || {
            let text = self.tracker.code.text(blob)?;
            Some(Arc::new(Document::new(path, self.redactor.redact(&text).into())))
        })
    }
}

fn window(document: &Document, lines: Range<usize>) -> Range<usize> {
    let function = document.surroundings(lines.clone());
    function.start.max(lines.start.saturating_sub(AROUND))..function.end.min(lines.start + AROUND)
}

fn shown(document: &Document, place: &Place) -> ShownCode {
    let lines = place.span.map_or(0..AROUND, |span| window(document, lines_of(span)));
    ShownCode { path: place.path.clone(), line: place.line(), code: numbered(document, lines) }
}
