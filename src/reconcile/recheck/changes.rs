//! The edits that may have fixed a finding from a distance, or that its code may have moved into.

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::SecondLook;
use crate::model::{Evidence, Place, ShortHash, ShownCode, Source, Span, Thread};
use crate::reconcile::line_diff::hunks;
use crate::reconcile::outline::numbered;
use crate::reconcile::source::{Document, lines_of};
use crate::reconcile::trace::Trace;
use crate::reconcile::{Changed, excerpt};

const MOST_FILES: usize = 500;
const SHOWN_LINES: usize = 30;
const CONTEXT_LINES: usize = 3;
const SHORTEST_NAME: usize = 3;

/// Some lines that took the place of others, with more than layout and comments changed.
pub struct Edit {
    old: Arc<Document>,
    new: Arc<Document>,
    before: Range<usize>,
    after: Range<usize>,
}

pub fn in_files(look: &SecondLook, files: &[Changed]) -> Vec<Edit> {
    let edits = |file: &Changed| {
        let version = |blob: Option<_>| look.version(&file.path, blob?);
        let old =
            version(file.before).or_else(|| file.before.is_none().then(|| empty(&file.path)))?;
        Some(between(old, version(file.after)))
    };
    files.iter().take(MOST_FILES).filter_map(edits).flatten().collect()
}

fn empty(path: &crate::model::RepoPath) -> Arc<Document> {
    Arc::new(Document::new(path, "".into()))
}

/// Without a new version, the file was deleted.
pub fn between(old: Arc<Document>, new: Option<Arc<Document>>) -> Vec<Edit> {
    let new = new.unwrap_or_else(|| empty(&old.path));
    let lines = |range: Range<u32>| range.start as usize..range.end as usize;
    let edit = |hunk: gix::diff::blob::Hunk| Edit {
        old: old.clone(),
        new: new.clone(),
        before: lines(hunk.before),
        after: lines(hunk.after),
    };
    let is_real = |it: &Edit| !code(&it.old, &it.before).eq(code(&it.new, &it.after));
    hunks(old.text(), new.text()).into_iter().map(edit).filter(is_real).collect()
}

fn code<'a>(
    document: &'a Document,
    lines: &Range<usize>,
) -> impl Iterator<Item = &'a str> + use<'a> {
    let tokens = &document.tokens()[document.tokens().on_lines(lines.clone())];
    tokens.iter().filter(|token| token.is_solid()).map(|&token| document.spelling(token))
}

fn names(text: &str) -> FxHashSet<&str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| word.len() >= SHORTEST_NAME).collect()
}

/// The edits to a definition that a thread's lines use or that its finding names, and to the calls
/// of its function. An edit at the top level counts if it has a name that is in both the finding and its lines.
pub fn bearing_on<'e>(
    thread: &Thread,
    now: Option<&Document>,
    trace: &Trace,
    edits: &'e [Edit],
) -> Vec<&'e Edit> {
    let claim = thread.text.claim();
    let text = format!("{} {}", claim.title, claim.body);
    let lines = now.zip(trace.place.as_ref().and_then(|place| place.span));
    let used = names(lines.map_or("", |(now, span)| now.lines(lines_of(span))));
    let (said, function) =
        (names(&text), claim.scope.as_deref().and_then(|it| it.rsplit('.').next()));
    // In prose, `charge` may be a mere word, and `charge_card`, `charge()` or "`charge`" is not.
    let is_named = |name: &str| {
        let is_marked = [format!("`{name}"), format!("{name}(")].iter().any(|it| text.contains(it));
        said.contains(name)
            && (is_marked || name.chars().skip(1).any(|c| c == '_' || c.is_uppercase()))
    };
    let bears = |edit: &&Edit| {
        let sides = [(&edit.old, &edit.before), (&edit.new, &edit.after)];
        sides.into_iter().filter(|(_, lines)| !lines.is_empty()).any(|(document, lines)| {
            let mut scopes =
                lines.clone().map(|line| document.scopes().at(line).own_name()).dedup();
            let words = code(document, lines).collect_vec();
            let is_about = |word: &&str| used.contains(word) && is_named(word);
            let is_changed_use = |scope: &str| match scope {
                "" => {
                    words.iter().any(is_about)
                        || words
                            .first()
                            .is_some_and(|it| used.contains(it) && words.get(1) == Some(&"="))
                }
                name => Some(name) != function && (used.contains(name) || is_named(name)),
            };
            let calls = |(name, next): (&&str, &&str)| Some(*name) == function && *next == "(";
            let defines_it =
                lines.clone().any(|line| Some(document.scopes().at(line).own_name()) == function);
            scopes.any(is_changed_use) || !defines_it && words.iter().tuple_windows().any(calls)
        })
    };
    edits.iter().filter(bears).collect()
}

/// The new line that shares most of its names with a thread's lost one, if that is at least half.
pub fn arrival(thread: &Thread, edits: &[Edit]) -> Option<(Edit, Place)> {
    let lost = names(excerpt::flagged_at(&thread.text, &thread.place).lines().next()?);
    let lines = edits.iter().flat_map(|edit| edit.after.clone().map(move |line| (edit, line)));
    let scored = lines.filter_map(|(edit, line)| {
        let found = names(edit.new.line(line));
        let percent =
            (100 * found.intersection(&lost).count()).checked_div(found.union(&lost).count())?;
        (percent >= 50).then_some((
            (percent, thread.path() == Some(&edit.new.path)),
            edit,
            line as u32 + 1,
        ))
    });
    let (_, edit, line) = scored.max_by_key(|it| it.0)?;
    Some((
        edit.around(line),
        Place {
            path: edit.new.path.clone(),
            source: Source::Missing,
            span: Some(Span::lines(line, line)),
        },
    ))
}

impl Edit {
    pub fn is_within(&self, new_lines: &Range<usize>) -> bool {
        new_lines.start <= self.after.start && self.after.start <= new_lines.end
    }

    pub fn replaces_any(&self, old_lines: &Range<usize>) -> bool {
        old_lines.start <= self.before.end && self.before.start <= old_lines.end
    }

    /// The few lines around a place in it, as the edit of only those.
    fn around(&self, line: u32) -> Self {
        let start = (line as usize).saturating_sub(SHOWN_LINES / 2).max(self.after.start);
        Self {
            old: self.old.clone(),
            new: self.new.clone(),
            before: 0..0,
            after: start..self.after.end,
        }
    }

    pub fn hash(&self) -> ShortHash {
        ShortHash::of([self.old.lines(self.before.clone()), self.new.lines(self.after.clone())])
    }

    pub fn shown(&self) -> ShownCode {
        let Self { old, new, before, after } = self;
        let signed = |sign: &str, document, lines: &Range<usize>| -> String {
            let text = numbered(document, lines.start..lines.end.min(lines.start + SHOWN_LINES));
            text.lines().map(|line| format!("{sign}{line}\n")).collect()
        };
        let code = [
            signed(" ", new, &(after.start.saturating_sub(CONTEXT_LINES)..after.start)),
            signed("-", old, before),
            signed("+", new, after),
            signed(" ", new, &(after.end..after.end + CONTEXT_LINES)),
        ];
        ShownCode {
            path: new.path.clone(),
            line: Some(after.start as u32 + 1),
            code: code.concat(),
        }
    }

    /// Names a line of it, so that the thread comes back if that line goes.
    pub fn as_fix(&self) -> Evidence {
        let line =
            self.after.clone().find(|&line| code(&self.new, &(line..line + 1)).next().is_some());
        Evidence::VerdictFixed {
            code: line.map(|line| excerpt::mark(self.new.line(line))),
            line: line.unwrap_or(self.after.start) as u32 + 1,
            path: self.new.path.clone(),
        }
    }
}
