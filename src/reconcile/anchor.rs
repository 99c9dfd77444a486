//! Ties reported findings to code, and takes the secrets out of all that will be stored.

use std::borrow::Cow;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::source::{Document, lines_of};
use super::{Code, excerpt, map_files, suggestion};
use crate::model::{
    BlobId, Claim, Finding, FindingId, FindingRef, Place, RepoPath, Reported, RunId, Source, Span,
    SuggestedEdit,
};
use crate::redact::{MASK, Redactor};

const TITLE_BYTES: usize = 400;
const BODY_BYTES: usize = 16_000;
const QUOTE_BYTES: usize = 2000;
/// A quotation shorter than this occurs by chance, and moves no finding that has a line.
const TELLING_QUOTE: usize = 6;

/// A file that findings name. It is read when first needed.
struct File<'a> {
    path: &'a RepoPath,
    code: &'a dyn Code,
    contents: OnceLock<(Option<BlobId>, Option<Document>)>,
}

impl File<'_> {
    fn contents(&self) -> &(Option<BlobId>, Option<Document>) {
        self.contents.get_or_init(|| {
            let blob = self.code.blob_at(self.path);
            let text = blob.and_then(|blob| self.code.text(blob));
            (blob, text.map(|text| Document::new(self.path, text)))
        })
    }
}

/// Makes findings `F1` to `Fn` of a report. None is dropped, whether or not its code is there.
pub fn anchor(run: RunId, reported: Vec<Reported>, code: &dyn Code) -> Vec<Finding> {
    let mut by_path = FxHashMap::<Option<RepoPath>, Vec<usize>>::default();
    for (index, finding) in reported.iter().enumerate() {
        by_path.entry(finding.path.clone()).or_default().push(index);
    }
    let file = |path| (path, File { path, code, contents: OnceLock::new() });
    let mut files: FxHashMap<&RepoPath, File> = by_path.keys().flatten().map(file).collect();
    let redactor = Redactor::for_report(&reported, |path, line| {
        let document = files.get(path)?.contents().1.as_ref()?;
        Some(document.line(line.checked_sub(1)? as usize).to_owned())
    });

    let mut reported: Vec<Option<Reported>> = reported.into_iter().map(Some).collect();
    let mut work = Vec::new();
    for (path, indices) in &by_path {
        let claims = indices.iter().filter_map(|&index| Some((index, reported[index].take()?)));
        work.push((path.as_ref().and_then(|path| files.remove(path)), claims.collect::<Vec<_>>()));
    }
    let mut findings: Vec<Option<Finding>> = vec![None; reported.len()];
    drop(reported);
    let anchored = map_files(work, |(file, claims)| {
        let site = Site::new(file.as_ref(), &redactor);
        let address =
            |index: usize| FindingRef { run, finding: FindingId::Reported(index as u32 + 1) };
        let finding = |(index, claim)| (index, site.finding(address(index), claim));
        claims.into_iter().map(finding).collect::<Vec<_>>()
    });
    for (index, finding) in anchored.into_iter().flatten() {
        findings[index] = Some(finding);
    }
    findings.into_iter().flatten().collect()
}

/// What the findings of one file share.
struct Site<'a> {
    redactor: &'a Redactor,
    source: Source,
    document: Option<&'a Document>,
    /// The file without its secrets, if it has any.
    redacted: Option<Document>,
}

impl<'a> Site<'a> {
    fn new(file: Option<&'a File>, redactor: &'a Redactor) -> Self {
        let (blob, document) = file.map_or((None, None), |file| {
            let (blob, document) = file.contents();
            (*blob, document.as_ref())
        });
        let redacted = document.and_then(|document| match redactor.redact(document.text()) {
            Cow::Owned(text) => Some(Document::new(&document.path, text.into())),
            Cow::Borrowed(_) => None,
        });
        let source = match blob {
            Some(_) if redacted.is_some() => Source::Withheld,
            Some(blob) => Source::Blob(blob),
            None => Source::Missing,
        };
        Self { redactor, source, document, redacted }
    }

    fn finding(&self, address: FindingRef, reported: Reported) -> Finding {
        let span = self.quoted_span(&reported).or(reported.span);
        let shown = self.redacted.as_ref().or(self.document).zip(span);
        let scope = shown.map(|(document, span)| &document.scopes().at(lines_of(span).start).name);
        let excerpt = shown.and_then(|(document, span)| excerpt::cut(document, span));
        // A tool's fingerprint is often a hash of the very line that holds the secret.
        let is_redacted = excerpt.as_ref().is_some_and(|excerpt| excerpt.redacted);
        // A linter may point just past the last line; any further, and there is no such code.
        let is_past_the_end =
            shown.is_some_and(|(document, span)| span.line as usize > document.line_count() + 1);
        let source = if is_past_the_end { Source::Missing } else { self.source };
        let claim = Claim {
            edits: span.and_then(|span| self.edits(&reported, span)).unwrap_or_default(),
            title: self.stored(reported.title, TITLE_BYTES),
            body: self.stored(reported.body, BODY_BYTES),
            rule: reported.rule.map(|rule| self.stored(rule, TITLE_BYTES)),
            quote: reported.quote.map(|quote| self.stored(quote, QUOTE_BYTES)),
            suppressed: reported.suppressed.map(|why| self.stored(why, TITLE_BYTES)),
            comment: reported.comment,
            fingerprint: reported.fingerprint.filter(|_| !is_redacted),
            excerpt,
            scope: scope.filter(|name| !name.is_empty()).cloned(),
        };
        Finding {
            address,
            text: claim.into(),
            severity: reported.severity,
            place: reported.path.map(|path| Place { path, source, span }),
            same_as: reported.same_as,
        }
    }

    /// An edit with a secret in its lines is not kept: with the mask in its place, it would do harm.
    fn edits(&self, reported: &Reported, span: Span) -> Option<Vec<SuggestedEdit>> {
        let document = self.document.filter(|_| !reported.edits.is_empty())?;
        let edits = suggestion::whole_lines(document, span.line, &reported.edits)?;
        let is_safe = |SuggestedEdit { new, offset, old }: &SuggestedEdit| {
            let first = span.line.saturating_add_signed(*offset).saturating_sub(1) as usize;
            let lines = first..first + old.lines().count();
            self.redacted.as_ref().is_none_or(|it| it.lines(lines.clone()) == document.lines(lines))
                && new.matches(MASK).count() <= old.matches(MASK).count()
                && self.redactor.redact(new) == **new
        };
        edits.iter().all(is_safe).then_some(edits)
    }

    /// Where the quotation is, if that is not where the finding says.
    fn quoted_span(&self, reported: &Reported) -> Option<Span> {
        let (document, quote) = (self.document?, reported.quote.as_deref()?);
        let claimed = reported.span.map(lines_of);
        if claimed.is_some() && quote.trim().len() < TELLING_QUOTE {
            return None;
        }
        let near = claimed.as_ref().map_or(0, |lines| lines.start);
        // A tool's snippet usually is the line itself, which spares the search.
        let opening = quote.trim_start().lines().next()?.trim_end();
        let line = document.line(near);
        if claimed.is_some() && (line.len() > QUOTE_BYTES || line.contains(opening)) {
            return None;
        }
        let found = document.lines_holding(document.find_quotation(quote, near)?);
        let agrees = claimed.is_some_and(|it| it.start < found.end && found.start < it.end);
        (!agrees).then(|| Span::lines(found.start as u32 + 1, found.end as u32))
    }

    /// Redacts before it cuts, since half a secret is no longer recognised.
    fn stored(&self, text: String, bytes: usize) -> String {
        match self.redactor.redact(&text) {
            Cow::Borrowed(_) if text.len() <= bytes => text,
            safe => excerpt::clip(&safe, bytes).into_owned(),
        }
    }
}
