//! What a finding does to its thread: starts it, continues it, or brings it back.

use super::source::{lines_of, squeezed};
use super::trace::{CodeChange, Trace};
use super::tracker::CodeTracker;
use super::{entry, excerpt, per_mille};
use crate::model::{
    Detail, Entry, Evidence, Finding, Place, Relation, ReviewerKind, ShortHash, Standing, Thread,
};
use crate::redact::MASK;

/// Starts the thread of a finding that was added by hand. No run's silence resolves it.
pub fn start_thread(finding: Finding) -> Thread {
    start(finding, None)
}

pub fn start(finding: Finding, setup: Option<ShortHash>) -> Thread {
    let claim = finding.text.claim();
    let code = excerpt::flagged_at(&finding.text, &finding.place);
    Thread {
        first: finding.address,
        aliases: Vec::new(),
        seen: finding.address,
        // Of the first line only, so that clones agree even if their reviewers' ranges do not.
        code_hash: excerpt::mark(code.lines().next().unwrap_or_default()),
        standing: if claim.suppressed.is_some() { Standing::Suppressed } else { Standing::Open },
        text: finding.text,
        severity: finding.severity,
        place: finding.place,
        inherited: false,
        setup,
        returns: 0,
        event: None,
    }
}

/// A thread and the finding that continues it.
pub struct Sighting<'a> {
    pub tracker: &'a CodeTracker<'a>,
    pub kind: ReviewerKind,
    pub setup: ShortHash,
    pub trace: &'a Trace,
    pub signal: Option<Evidence>,
}

impl Sighting<'_> {
    pub fn apply(self, thread: &mut Thread, finding: Finding) -> Entry {
        let (was, now) = (thread.text.claim(), finding.text.claim());
        let is_reworded = (&was.title, &was.body) != (&now.title, &now.body);
        let is_same_claim = was == now;
        let (current, prior) = (finding.address, thread.seen);
        let (relation, standing) = match (&thread.standing, now.suppressed.is_some()) {
            (_, true) => (Relation::Filtered { current, prior: Some(prior) }, Standing::Suppressed),
            (Standing::Resolved(_) | Standing::Suppressed, false) => {
                (Relation::Recurred { current, prior }, Standing::Open)
            }
            (Standing::Uncertain { rivals, .. }, false) if !rivals.is_empty() => {
                (Relation::Continuing { current, prior }, Standing::may_be(rivals.clone()))
            }
            (_, false) => (Relation::Continuing { current, prior }, Standing::Open),
        };
        let mut evidence = self.reasons(thread, &finding);
        let is_changed = self.is_code_changed(thread, &finding);
        evidence.extend(self.grounds(thread, &finding, is_changed));
        // A model that rates the same code lower the next time must not unblock it.
        let keeps_severity =
            self.kind == ReviewerKind::Sampled && !is_changed && finding.severity < thread.severity;
        evidence.extend(
            keeps_severity.then_some(Evidence::SeverityKept { reported: finding.severity }),
        );
        evidence.extend((standing == Standing::Suppressed).then_some(Evidence::Filtered));

        let is_plain =
            !is_reworded && standing == thread.standing && evidence.iter().all(is_routine);
        let entry = if is_plain {
            entry::routine(thread, relation, evidence)
        } else {
            let after = entry::view(
                finding.place.as_ref(),
                if is_same_claim { &thread.text } else { &finding.text },
            );
            entry::notable(thread, relation, evidence, Detail { after, ..entry::about(thread) })
        };
        if thread.is_resolved() || matches!(relation, Relation::Recurred { .. }) {
            thread.returns = thread.returns.saturating_add(1);
        }
        if !is_same_claim {
            thread.text = finding.text;
        }
        if !keeps_severity {
            thread.severity = finding.severity;
        }
        (thread.seen, thread.place) = (current, finding.place);
        (thread.standing, thread.setup) = (standing, Some(self.setup));
        entry
    }

    /// Why the two are one thread.
    fn reasons(&self, thread: &Thread, finding: &Finding) -> Vec<Evidence> {
        let trace = self.trace;
        let has_code = thread.line().is_some();
        let by_code = match trace.change {
            change if change.is_same_code() && has_code => Some(Evidence::SameCode),
            CodeChange::Edited | CodeChange::Replaced => {
                Some(Evidence::SimilarCode { score: per_mille(trace.likeness) })
            }
            _ => self.signal.is_none().then_some(Evidence::SameClaim),
        };
        let is_named = || {
            let name = finding.same_as.as_deref().filter(|name| !name.is_empty());
            name.is_some_and(|name| thread.ids().any(|id| id.to_string().starts_with(name)))
        };
        let moved = trace.moved || thread.path() != finding.place.as_ref().map(|place| &place.path);
        let reasons = [
            self.signal.clone(),
            by_code,
            moved.then_some(Evidence::Moved),
            trace.by_excerpt.then_some(Evidence::FoundByExcerpt),
            is_named().then_some(Evidence::NamedByReviewer),
        ];
        reasons.into_iter().flatten().collect()
    }

    fn is_code_changed(&self, thread: &Thread, finding: &Finding) -> bool {
        match self.trace.change {
            change if change.is_same_code() => false,
            CodeChange::Edited => true,
            _ => {
                let was = excerpt::flagged_at(&thread.text, &thread.place);
                let now = excerpt::flagged_at(&finding.text, &finding.place);
                was.contains(MASK) || excerpt::mark(was) != excerpt::mark(now)
            }
        }
    }

    /// What would contest a dismissal. It changes the thread's code hash.
    fn grounds(&self, thread: &mut Thread, finding: &Finding, is_changed: bool) -> Vec<Evidence> {
        let mut grounds = Vec::new();
        if is_changed {
            let place = self.trace.place.as_ref().or(finding.place.as_ref());
            grounds.extend(note_changed_code(self.tracker, thread, place));
        }
        if let Some(quote) = self.new_quotation(thread, finding) {
            grounds.extend(note_new_evidence(thread, excerpt::mark(quote)));
        }
        if finding.severity > thread.severity {
            grounds.push(Evidence::SeverityRose { from: thread.severity, to: finding.severity });
        }
        grounds
    }

    /// Code that a sampled reviewer now quotes, which is real and which it had not pointed at.
    fn new_quotation<'f>(&self, thread: &Thread, finding: &'f Finding) -> Option<&'f str> {
        let quote =
            finding.text.claim().quote.as_deref().filter(|_| self.kind == ReviewerKind::Sampled)?;
        let (was, here, there) =
            (thread.text.claim(), self.trace.place.as_ref()?, finding.place.as_ref()?);
        let bare = |text: &str| squeezed(text).map(|(_, byte)| byte).collect::<Vec<u8>>();
        let known = was.excerpt.iter().map(|excerpt| &excerpt.lines).chain(&was.quote);
        if known.map(|text| bare(text)).any(|it| memchr::memmem::find(&it, &bare(quote)).is_some())
        {
            return None;
        }
        let (document, old) = (self.tracker.current(&there.path)?, lines_of(here.span?));
        let lines =
            document.lines_holding(document.find_quotation(quote, lines_of(there.span?).start)?);
        // Another line of the same function is only another way to point at the same thing,
        // unless the function changed, or the reviewer knowingly sets it against the old quotation.
        let is_pointed =
            self.trace.surroundings_changed || was.quote.is_some() && finding.same_as.is_some();
        let known = if is_pointed { old } else { document.surroundings(old) };
        let is_known =
            here.path == there.path && lines.start < known.end && known.start < lines.end;
        (!is_known).then_some(quote)
    }
}

/// Whether an entry with only such evidence is too ordinary for its thread's history.
fn is_routine(evidence: &Evidence) -> bool {
    use Evidence::{Filtered, FoundByExcerpt, NamedByReviewer, SameClaim, SameCode};
    matches!(evidence, SameCode | SameClaim | FoundByExcerpt | NamedByReviewer | Filtered)
}

/// Gives a thread the hash of the code that is now at its place, unless it has it already.
pub fn note_changed_code(
    tracker: &CodeTracker,
    thread: &mut Thread,
    place: Option<&Place>,
) -> Option<Evidence> {
    let is_redacted = excerpt::flagged_at(&thread.text, &thread.place).contains(MASK);
    let code = place.filter(|_| !is_redacted).and_then(|place| tracker.mark(place, false));
    // A secret may not be hashed, so such a thread's hash just moves on.
    let code_hash = match code {
        Some(code) => hash_of_edited(code),
        None => ShortHash::of([thread.code_hash]),
    };
    let ground = if is_redacted { Evidence::RedactedLineChanged } else { Evidence::CodeChanged };
    (std::mem::replace(&mut thread.code_hash, code_hash) != code_hash).then_some(ground)
}

fn hash_of_edited(code: ShortHash) -> ShortHash {
    ShortHash::of([b"edited", code.as_ref()])
}

/// Whether a thread's code hash stands for the line with this mark.
pub fn is_hash_of(code_hash: ShortHash, line: ShortHash) -> bool {
    code_hash == line || code_hash == hash_of_edited(line)
}

/// Gives a thread the hash of newly quoted code, unless it has it already.
pub fn note_new_evidence(thread: &mut Thread, quoted: ShortHash) -> Option<Evidence> {
    let code_hash = ShortHash::of([b"quoted", quoted.as_ref()]);
    (std::mem::replace(&mut thread.code_hash, code_hash) != code_hash)
        .then_some(Evidence::NewEvidence)
}
