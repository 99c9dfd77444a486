//! What a judge's answers do to the threads.

use super::{Bearing, Doubt, Followed, SecondLook, Subject};
use crate::model::{
    Claim, Detail, Entry, Evidence, JudgeAnswer, JudgeVerdict, Place, RecheckEffect, Relation,
    ReviewerName, Role, Severity, Source, Span, Standing, Text, Thread, ThreadId, VerdictFlaw,
};
use crate::reconcile::source::lines_of;
use crate::reconcile::{corrections, entry, excerpt, resolution, sighting};
use crate::rules::authority::may_waive;

const REASON_BYTES: usize = 2_000;

pub struct Answered<'a> {
    pub doubt: &'a Doubt,
    pub verdict: JudgeVerdict,
    /// `None` if only the verdict was kept from an earlier call.
    pub words: Option<&'a JudgeAnswer>,
}

struct Settling<'a> {
    look: &'a SecondLook<'a>,
    judge: &'a ReviewerName,
    threshold: Severity,
    threads: &'a mut Vec<Thread>,
    entries: Vec<Entry>,
}

/// Applies the answers in order. Gives the entries, and each answer's effect and redacted reason.
pub fn settle<'a>(
    look: &'a SecondLook<'a>,
    threads: &'a mut Vec<Thread>,
    answers: &[Answered],
    judge: &'a ReviewerName,
    threshold: Severity,
) -> (Vec<Entry>, Vec<(RecheckEffect, String)>) {
    let mut settling = Settling { look, judge, threshold, threads, entries: Vec::new() };
    let effects = answers.iter().map(|answer| settling.apply(answer)).collect();
    (settling.entries, effects)
}

impl Settling<'_> {
    fn apply(&mut self, answer: &Answered) -> (RecheckEffect, String) {
        let reason = self.reason(answer);
        let said = Evidence::Judged { judge: self.judge.clone(), verdict: answer.verdict };
        let outcome = match &answer.doubt.subject {
            Subject::Thread(followed) => self.on_thread(followed, answer, said),
            Subject::Pair { older, newer } => self.on_pair([*older, *newer], answer.verdict, said),
        };
        let Some((effect, mut entry)) = outcome else { return (RecheckEffect::None, reason) };
        use RecheckEffect::{Confirmed, Linked, Resolved, Separated};
        let remark =
            (!reason.is_empty()).then(|| Claim { title: reason.clone(), ..Claim::default() });
        entry.detail.get_or_insert_default().remark = remark.map(Text::from);
        // An old answer that changes nothing is in the history already.
        if answer.words.is_some() || matches!(effect, Resolved | Confirmed | Linked | Separated) {
            self.entries.push(entry);
        }
        (effect, reason)
    }

    /// The reason on a secret may quote it.
    fn reason(&self, answer: &Answered) -> String {
        let findings = answer.doubt.question.findings.iter();
        let mut threads = findings.filter_map(|it| Some(&self.threads[self.position(it.thread)?]));
        let is_secret =
            threads.any(|it| it.text.claim().excerpt.as_ref().is_some_and(|it| it.redacted));
        let reason = answer.words.filter(|_| !is_secret).map_or("", |it| &it.reason);
        excerpt::clip(&self.look.redactor.redact(reason), REASON_BYTES).into_owned()
    }

    fn position(&self, id: ThreadId) -> Option<usize> {
        self.threads.iter().position(|it| it.standing.is_active() && it.ids().any(|own| own == id))
    }

    fn on_thread(
        &mut self,
        followed: &Followed,
        answer: &Answered,
        said: Evidence,
    ) -> Option<(RecheckEffect, Entry)> {
        let (look, at, trace) = (self.look, self.position(followed.id)?, &followed.trace);
        let thread = &mut self.threads[at];
        let is_overruled = answer.words.is_none() && look.listed.get(&followed.id)?.is_reopened;
        let ground = match (answer.verdict, &followed.bearing) {
            (JudgeVerdict::Fixed, _) if is_overruled => {
                return Some((RecheckEffect::NeedsPerson, as_it_stands(thread, vec![said])));
            }
            (JudgeVerdict::Fixed, Bearing::Nothing) => {
                let flaw = Evidence::VerdictRejected { flaw: VerdictFlaw::Unchanged };
                return Some((
                    RecheckEffect::NothingChanged,
                    as_it_stands(thread, vec![said, flaw]),
                ));
            }
            (JudgeVerdict::Fixed, Bearing::Own) => said.clone(),
            (JudgeVerdict::Fixed, Bearing::Elsewhere(fix)) => fix.clone(),
            (JudgeVerdict::Present, _) => {
                return Some(confirm(look, thread, followed, answer.words, said));
            }
            _ => return Some((RecheckEffect::None, as_it_stands(thread, vec![said]))),
        };
        let mut entry = resolution::resolve(&look.tracker, thread, trace, ground);
        if !entry.evidence.contains(&said) {
            entry.evidence.insert(0, said);
        }
        let ids: Vec<_> = thread.ids().collect();
        (0..self.threads.len()).for_each(|other| self.forget_rivals(other, &ids));
        Some((RecheckEffect::Resolved, entry))
    }

    fn on_pair(
        &mut self,
        pair: [ThreadId; 2],
        verdict: JudgeVerdict,
        said: Evidence,
    ) -> Option<(RecheckEffect, Entry)> {
        let (older, newer) = (self.position(pair[0])?, self.position(pair[1])?);
        let [old, new] = [older, newer].map(|at| self.threads[at].clone());
        let [was, is] = [self.look.listed.get(&pair[0])?, self.look.listed.get(&pair[1])?];
        let severity = old.severity.max(new.severity);
        // A judge is an agent. A link must not hand a blocker a dismissal, or a place in the backlog.
        let may_link = may_waive(Role::Agent, severity, self.threshold)
            || was.is_active && is.is_active && was.is_own == is.is_own;
        let effect = match verdict {
            JudgeVerdict::Different => {
                self.forget_rivals(older, &new.ids().collect::<Vec<_>>());
                self.forget_rivals(newer, &old.ids().collect::<Vec<_>>());
                self.entries.push(as_it_stands(&self.threads[older], vec![said.clone()]));
                RecheckEffect::Separated
            }
            JudgeVerdict::Same if may_link => {
                let evidence = vec![said.clone(), Evidence::SameDefect { thread: new.id() }];
                let Ok(mut linked) = corrections::link(old.clone(), new) else {
                    return Some((
                        RecheckEffect::None,
                        as_it_stands(&self.threads[newer], vec![said]),
                    ));
                };
                self.threads[older] = Thread { severity, ..linked.threads.pop()? };
                self.threads.remove(newer);
                return Some((RecheckEffect::Linked, Entry { evidence, ..linked.entries.pop()? }));
            }
            JudgeVerdict::Same => RecheckEffect::NeedsPerson,
            _ => RecheckEffect::None,
        };
        let mut entry = as_it_stands(&self.threads[newer], vec![said]);
        if effect != RecheckEffect::Separated {
            entry.detail.get_or_insert_default().candidates.push(entry::candidate(old.seen, 0.5));
        }
        Some((effect, entry))
    }

    /// A thread that has no rival left is open, unless its own code is in doubt.
    fn forget_rivals(&mut self, at: usize, gone: &[ThreadId]) {
        let thread = &mut self.threads[at];
        if thread.rivals().iter().any(|rival| gone.contains(rival)) {
            let rivals: Vec<_> =
                thread.rivals().iter().copied().filter(|it| !gone.contains(it)).collect();
            let is_open =
                rivals.is_empty() && self.look.tracker.trace(thread).change.is_same_code();
            thread.standing = if is_open { Standing::Open } else { Standing::may_be(rivals) };
        }
    }
}

/// Moves a thread to today's code, so that only a further change puts it in doubt again.
fn confirm(
    look: &SecondLook,
    thread: &mut Thread,
    Followed { trace, guess, .. }: &Followed,
    words: Option<&JudgeAnswer>,
    said: Evidence,
) -> (RecheckEffect, Entry) {
    let is_same_code = trace.change.is_same_code();
    let quoted = words
        .filter(|_| !is_same_code)
        .and_then(|it| quoted_place(look, it, trace.place.as_ref().or(guess.as_ref())));
    let before = thread.clone();
    match quoted.or(trace.place.clone()).or(guess.clone()) {
        _ if before.names_missing_file() => {}
        Some(place) => move_to(look, thread, place, is_same_code),
        // Its file is gone, and no other shows it.
        None if thread.place.is_some() => {
            return (RecheckEffect::None, as_it_stands(thread, vec![said]));
        }
        None => {}
    }
    if thread.standing == Standing::UNCERTAIN {
        thread.standing = Standing::Open;
    }
    let mut entry = as_it_stands(thread, vec![said]);
    // The old code may never have been pushed, and an open thread's entries are published.
    entry.detail = Some(Box::new(Detail { after: entry::view_of(thread), ..Detail::default() }));
    (
        if *thread == before && words.is_none() {
            RecheckEffect::None
        } else {
            RecheckEffect::Confirmed
        },
        entry,
    )
}

fn quoted_place(look: &SecondLook, words: &JudgeAnswer, near: Option<&Place>) -> Option<Place> {
    let document = look.file(words.path.clone().or(near.map(|it| it.path.clone()))?)?;
    let line = near.and_then(|it| it.span).map_or(0, |span| lines_of(span).start);
    let lines = document.lines_holding(document.find_quotation(words.quote.as_deref()?, line)?);
    let span = Span::lines(lines.start as u32 + 1, lines.end as u32);
    Some(Place { path: document.path.clone(), source: Source::Missing, span: Some(span) })
}

fn move_to(look: &SecondLook, thread: &mut Thread, mut place: Place, is_same_code: bool) {
    let Some(blob) = look.tracker.code.blob_at(&place.path) else { return };
    let (plain, redacted) =
        (look.tracker.document(&place.path, blob), look.version(&place.path, blob));
    let has_secret = plain.as_ref().map(|it| it.text()) != redacted.as_ref().map(|it| it.text());
    place.source = if has_secret { Source::Withheld } else { Source::Blob(blob) };
    let shown = redacted.zip(place.span);
    let excerpt = shown.as_ref().and_then(|(document, span)| excerpt::cut(document, *span));
    let claim = thread.text.claim();
    let now = Claim { excerpt, ..claim.clone() };
    if excerpt::flagged(&now, place.span) != excerpt::flagged_at(&thread.text, &thread.place) {
        let scope = shown.map(|(it, span)| it.scopes().at(lines_of(span).start).name.clone());
        let scope = scope.filter(|name| !name.is_empty());
        thread.text = Claim { edits: Vec::new(), quote: None, scope, ..now }.into();
    }
    if !is_same_code {
        sighting::note_changed_code(&look.tracker, thread, Some(&place));
    }
    thread.place = Some(place);
}

fn as_it_stands(thread: &Thread, evidence: Vec<Evidence>) -> Entry {
    let relation = match thread.standing {
        Standing::Uncertain { .. } => Relation::UncertainPrior { prior: thread.seen },
        _ => Relation::Carried { prior: thread.seen },
    };
    entry::notable(thread, relation, evidence, entry::about(thread))
}
