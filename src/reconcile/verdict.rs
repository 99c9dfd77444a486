//! Checks a reviewer's verdict against the code: it counts only if it quotes a change that matters.

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::align::Alignment;
use super::excerpt;
use super::pairing::Vocabulary;
use super::sighting::is_hash_of;
use super::source::{Document, lines_of};
use super::trace::{CodeChange, Trace, follow};
use super::tracker::CodeTracker;
use super::undoing::has_line;
use crate::model::{
    Claim, Evidence, Excerpt, RepoPath, Source, Span, Text, Thread, Verdict, VerdictFlaw,
};
use crate::redact::redact;

const REMARK_BYTES: usize = 2000;
/// A quotation without a path is looked for in this many changed files.
const MOST_FILES: usize = 200;

/// A quotation, found in the new snapshot.
struct Passage {
    document: Arc<Document>,
    tokens: Range<usize>,
    lines: Range<usize>,
}

/// The verdict as it is stored.
pub fn remark(verdict: &Verdict, thread: &Thread) -> Text {
    let stored = |text: &str| excerpt::clip(&redact(text), REMARK_BYTES).into_owned();
    // The verdict on a secret may quote it, and only the run that found it knew it for one.
    let is_redacted = thread.text.claim().excerpt.as_ref().is_some_and(|it| it.redacted);
    let title = if is_redacted { verdict.verdict.to_string() } else { stored(&verdict.reason) };
    let quote = verdict.quote.as_deref().filter(|_| !is_redacted).map(stored);
    Claim { title, quote, ..Claim::default() }.into()
}

/// The evidence that a verdict's quotation gives, or its flaw.
pub fn check(
    tracker: &CodeTracker,
    verdict: &Verdict,
    thread: &Thread,
    trace: &Trace,
) -> Result<Evidence, VerdictFlaw> {
    let quote =
        verdict.quote.as_deref().filter(|it| !it.trim().is_empty()).ok_or(VerdictFlaw::NoQuote)?;
    let own = trace.place.as_ref().or(thread.place.as_ref());
    let near = own.and_then(|place| place.span).map_or(0, |span| lines_of(span).start);
    let changed = tracker.code.changed().iter().map(|change| &change.path).take(MOST_FILES);
    let paths = verdict.path.iter().chain(own.map(|place| &place.path));
    let paths = paths.chain(changed.filter(|_| verdict.path.is_none())).unique();
    let mut flaw = VerdictFlaw::NotInCode;
    for passage in paths.filter_map(|path| find(tracker, path, quote, near)) {
        match weigh(tracker, &passage, thread, trace) {
            Ok(evidence) => return Ok(evidence),
            Err(found) => flaw = flaw.max(found),
        }
    }
    match flaw {
        VerdictFlaw::NotInCode | VerdictFlaw::Unchanged => {
            by_deletion(tracker, quote, thread, trace).ok_or(flaw)
        }
        _ => Err(flaw),
    }
}

/// A fix that only takes a line out of the thread's function leaves no changed code to quote. The
/// quotation is then the old code, and the finding or its lines must speak of what was taken out.
fn by_deletion(
    tracker: &CodeTracker,
    quote: &str,
    thread: &Thread,
    trace: &Trace,
) -> Option<Evidence> {
    let (was, now, claim) = (thread.place.as_ref()?, trace.place.as_ref()?, thread.text.claim());
    let alignment = tracker.alignment(&was.path, tracker.blob_of(was)?)?;
    let (old, own) = (&alignment.old, lines_of(was.span?));
    let around = old.surroundings(own.clone());
    let around = around.start..around.end.min(old.line_count());
    let quoted = old.lines_holding(old.find_quotation(quote, own.start)?);
    let mut vocabulary = Vocabulary::default();
    let subject = vocabulary.topics(&format!("{} {} {}", claim.title, claim.body, old.lines(own)));
    let is_taken_out = |line: usize| {
        let mut code =
            old.tokens().on_line(line).filter(|&at| old.tokens()[at].is_solid()).peekable();
        let span = Span::lines(line as u32 + 1, line as u32 + 1);
        code.peek().is_some()
            && code.all(|at| alignment.spot(at).is_none())
            && follow(&alignment, span).place.is_none()
    };
    let is_fix = |line: usize| {
        is_taken_out(line) && !vocabulary.topics(old.line(line)).is_disjoint(&subject)
    };
    (now.path == was.path && around.contains(&quoted.start) && around.clone().any(is_fix)).then(
        || Some(Evidence::VerdictFixed { path: now.path.clone(), line: now.line()?, code: None }),
    )?
}

fn find(tracker: &CodeTracker, path: &RepoPath, quote: &str, near: usize) -> Option<Passage> {
    let document = tracker.current(path)?;
    let bytes = document.find_quotation(quote, near)?;
    let all = document.tokens();
    let tokens = all.partition_point(|it| it.bytes().end <= bytes.start)
        ..all.partition_point(|it| it.bytes().start < bytes.end);
    Some(Passage { tokens, lines: document.lines_holding(bytes), document })
}

fn weigh(
    tracker: &CodeTracker,
    passage: &Passage,
    thread: &Thread,
    trace: &Trace,
) -> Result<Evidence, VerdictFlaw> {
    let (document, tokens) = (&passage.document, passage.document.tokens());
    let code: Vec<usize> = passage.tokens.clone().filter(|&at| !tokens[at].is_comment()).collect();
    let first = *code.first().ok_or(VerdictFlaw::OnlyComment)?;
    let own = trace.place.as_ref().filter(|place| place.path == document.path);
    let is_own_file = own.is_some() || thread.path() == Some(&document.path);
    let changed = match baseline(tracker, thread, &document.path, is_own_file) {
        Baseline::Aligned(alignment) => alignment.first_change(&code),
        Baseline::Absent => Some(first),
        Baseline::Same => None,
        Baseline::Gone if !is_own_file => None,
        Baseline::Gone => match &thread.text.claim().excerpt {
            Some(excerpt) => differs_from_excerpt(passage, thread, trace, excerpt).then_some(first),
            None => replaces_its_line(tracker, passage, thread).then_some(first),
        },
    };
    let line = tokens.line_of(changed.ok_or(VerdictFlaw::Unchanged)?);
    let around = own.and_then(|place| place.span).map(|span| document.surroundings(lines_of(span)));
    let is_near = around.map_or(is_own_file, |lines| lines.contains(&line));
    if !is_near && !is_related(tracker, passage, thread, trace) {
        return Err(VerdictFlaw::Unrelated);
    }
    let blob = tracker.code.blob_at(&document.path);
    let is_withheld = thread.place.as_ref().is_some_and(|place| place.source == Source::Withheld);
    let redacted =
        blob.filter(|_| !is_withheld).and_then(|blob| tracker.redacted(&document.path, blob));
    Ok(Evidence::VerdictFixed {
        path: document.path.clone(),
        line: line as u32 + 1,
        code: redacted.map(|it| excerpt::mark(it.line(line))),
    })
}

/// What a quoted file is compared with, to tell whether the quoted code changed.
enum Baseline {
    Aligned(Arc<Alignment>),
    Same,
    /// The file is new.
    Absent,
    Gone,
}

fn baseline(
    tracker: &CodeTracker,
    thread: &Thread,
    path: &RepoPath,
    is_own_file: bool,
) -> Baseline {
    let now = tracker.code.blob_at(path);
    let own = thread.place.as_ref().filter(|it| is_own_file && it.source != Source::Missing);
    let at_home = own.filter(|place| tracker.home(&place.path).is_some_and(|home| home.0 == *path));
    let (old_path, before) = match (at_home, tracker.change(path)) {
        (Some(place), _) => (&place.path, tracker.blob_of(place)),
        (None, None) => return Baseline::Same,
        (None, Some(change)) => match change.before {
            Some(before) => (path, Some(before)),
            None => match tracker.origin(path) {
                Some(origin) => (origin, tracker.change(origin).and_then(|change| change.before)),
                None => return Baseline::Absent,
            },
        },
    };
    match before {
        Some(_) if before == now => Baseline::Same,
        _ => before
            .and_then(|it| tracker.alignment(old_path, it))
            .map_or(Baseline::Gone, Baseline::Aligned),
    }
}

/// Without the old file, a change shows only on the few lines that the excerpt remembers.
fn differs_from_excerpt(
    passage: &Passage,
    thread: &Thread,
    trace: &Trace,
    excerpt: &Excerpt,
) -> bool {
    let (claim, document) = (thread.text.claim(), &passage.document);
    let known: FxHashSet<_> = excerpt.lines.lines().map(excerpt::mark).collect();
    let is_remembered = |line: usize| match trace.place.as_ref().and_then(|place| place.span) {
        Some(span) => {
            let first = lines_of(span).start.saturating_sub(excerpt.lead as usize);
            (first..first + excerpt.lines.lines().count()).contains(&line)
        }
        None => document.scopes().at(line).name == claim.scope.as_deref().unwrap_or_default(),
    };
    let is_new = |line| is_remembered(line) && !known.contains(&excerpt::mark(document.line(line)));
    (trace.surroundings_changed || trace.change > CodeChange::Renamed)
        && passage.lines.clone().any(is_new)
}

/// Sync leaves out the excerpt of code that was amended away. The thread's code hash still tells that
/// its line is gone, and the base that the quoted code is new.
fn replaces_its_line(tracker: &CodeTracker, passage: &Passage, thread: &Thread) -> bool {
    let document = &passage.document;
    let mark = |line| excerpt::mark(document.line(line));
    let base = tracker.code.base_blob(&document.path);
    thread
        .place
        .as_ref()
        .is_some_and(|it| it.span.is_some() && matches!(it.source, Source::Blob(_)))
        && !(0..document.line_count()).any(|line| is_hash_of(thread.code_hash, mark(line)))
        && tracker.code.has_base()
        && passage.lines.clone().any(|line| !has_line(tracker.code, base, mark(line)))
}

/// Whether a change outside a thread's function has to do with it: the finding speaks of the
/// quoted code, or one of the two pieces of code uses the other.
fn is_related(tracker: &CodeTracker, passage: &Passage, thread: &Thread, trace: &Trace) -> bool {
    let (claim, document) = (thread.text.claim(), &passage.document);
    let around = trace.place.as_ref().and_then(|place| {
        let own = tracker.current(&place.path)?;
        Some(own.lines(own.surroundings(lines_of(place.span?))).to_owned())
    });
    let code = around.as_deref().or(claim.excerpt.as_ref().map(|it| it.lines.as_str()));
    let (said, code) = (format!("{} {}", claim.title, claim.body), code.unwrap_or_default());
    let quoted = document.lines(passage.lines.clone());
    let caller = document.lines(document.surroundings(passage.lines.clone()));
    let in_own_file = thread.path() == Some(&document.path);
    let module = document.path.file_name().split('.').next().filter(|_| !in_own_file);
    // Outside any function, the quoted lines themselves say what they define.
    let scope = &document.scopes().at(passage.lines.start).name;
    let names =
        format!("{} {}", module.unwrap_or_default(), if scope.is_empty() { quoted } else { scope });

    let mut vocabulary = Vocabulary::default();
    let mut share_a_term =
        |a: &str, b: &str| !vocabulary.topics(a).is_disjoint(&vocabulary.topics(b));
    share_a_term(&said, quoted)
        || share_a_term(&said, &names)
        || share_a_term(code, &names)
        || share_a_term(claim.scope.as_deref().unwrap_or_default(), caller)
}
