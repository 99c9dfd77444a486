//! The passes that need no scores: a thread and a finding that agree on a key are partners.

use std::cmp::Reverse;
use std::hash::Hash;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Pair, Pairing, Prior};
use crate::model::{Claim, Evidence, Finding, Linter, Place, RepoPath, Severity, Span};
use crate::reconcile::excerpt;
use crate::reconcile::source::quick_hash;
use crate::reconcile::trace::CodeChange;

/// Edited code that is less alike than this does not vouch for a place by itself.
const TRUSTED: f32 = 0.5;

/// What a key is made of, for a thread or a finding alike.
#[derive(Clone, Copy)]
pub struct Face<'a> {
    pub claim: &'a Claim,
    pub severity: Severity,
    pub path: Option<&'a RepoPath>,
    /// In the new snapshot, as far as it could be followed.
    pub span: Option<Span>,
    /// The span that the claim's excerpt was cut for.
    pub reported: Option<Span>,
}

impl<'a> Face<'a> {
    pub fn of_prior(prior: &'a Prior) -> Self {
        let reported = prior.old_span();
        Self { reported, ..Self::new(prior.claim(), prior.thread.severity, prior.place()) }
    }

    pub fn of_finding(finding: &'a Finding) -> Self {
        Self::new(finding.text.claim(), finding.severity, finding.place.as_ref())
    }

    fn new(claim: &'a Claim, severity: Severity, place: Option<&'a Place>) -> Self {
        let span = place.and_then(|place| place.span);
        Self { claim, severity, path: place.map(|place| &place.path), span, reported: span }
    }

    pub fn words(self) -> (Option<&'a str>, &'a str, &'a str) {
        (self.claim.rule.as_deref(), &self.claim.title, &self.claim.body)
    }

    /// Whether the two are one advisory about two packages.
    pub fn names_another_package(self, other: Self) -> bool {
        self.claim.title != other.claim.title
            && self.claim.rule.as_deref().is_some_and(Linter::is_advisory)
            && !self.names().eq(other.names())
    }

    /// The words of its title, less versions and the name of what was scanned.
    fn names(self) -> impl Iterator<Item = &'a str> {
        let words = self.claim.title.split_whitespace();
        let words =
            words.filter(move |word| self.path.is_none_or(|it| !word.contains(it.as_str())));
        let parts = words.flat_map(|word| word.split(['@', '=', '\'', '"', '`', '(', ')', ',']));
        parts.filter(|part| !part.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit()))
    }

    /// 0 if it has none.
    pub fn line(self) -> u32 {
        self.span.map_or(0, |span| span.line)
    }

    pub fn overlaps(self, other: Self) -> bool {
        let meet = |(a, b): (Span, Span)| a.line <= b.end_line && b.line <= a.end_line;
        self.path == other.path && self.span.zip(other.span).is_some_and(meet)
    }

    pub fn code(self) -> &'a str {
        excerpt::flagged(self.claim, self.reported)
    }

    /// Puts findings in an order that does not depend on the report's.
    pub fn rank(self) -> impl Ord + use<'a> {
        (self.path, self.span, quick_hash(self.claim), self.severity)
    }
}

/// What to do when several threads or findings have one key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Several {
    /// They cannot be told apart, so any pairing is right.
    Interchangeable,
    /// They are paired from the top down, if there are as many of each or each side has one span.
    InOrder,
    LeaveAll,
}

impl Prior<'_> {
    /// Whether its code was followed surely enough for a finding there to be its partner.
    pub(super) fn is_placed(&self) -> bool {
        let least = if self.is_closed() { CodeChange::Renamed } else { CodeChange::Edited };
        self.trace.change <= least && self.trace.likeness >= TRUSTED && !self.trace.is_ambiguous
    }
}

impl Pairing<'_> {
    /// Links findings that stand where a thread's code is now, from the fullest agreement down.
    pub(super) fn link_repeats(&mut self) {
        use Several::{InOrder, Interchangeable, LeaveAll};
        self.link_named_repeats();
        let placed = |prior: &Prior| prior.is_placed();
        self.link_by(placed, Interchangeable, None, |it| {
            let details = (it.severity, &it.claim.suppressed, it.claim.fingerprint);
            Some(key((it.path, it.span, it.words(), details)))
        });
        self.link_by(placed, Interchangeable, None, |it| {
            Some(key((it.path, it.span, it.words(), it.claim.suppressed.is_some())))
        });
        self.link_by(placed, Interchangeable, None, |it| Some(key((it.path, it.span, it.words()))));
        self.link_by(placed, LeaveAll, None, |it| {
            Some(key((it.path, it.span?, &it.claim.rule, &it.claim.title)))
        });
        // Without the old file, lines that read alike cannot be followed one by one.
        let lost = |prior: &Prior| prior.trace.change == CodeChange::Lost;
        self.link_by(lost, InOrder, Some(Evidence::SameClaim), |it| Some(key((it.path, it.claim))));
        self.link_by(lost, InOrder, Some(Evidence::SameClaim), |it| {
            Some(key((it.path, it.words(), &it.claim.scope, excerpt::mark(it.code()))))
        });
    }

    /// A finding that names a thread and repeats its words, as one of a reused run does.
    fn link_named_repeats(&mut self) {
        let repeats = self.named.iter().filter_map(|(&finding, &prior)| {
            let was = Face::of_prior(&self.priors[prior]);
            let now = Face::of_finding(&self.findings[finding]);
            let is_there =
                was.path == now.path && was.span.map(|it| it.line) == now.span.map(|it| it.line);
            let is_repeat =
                was.words() == now.words() && (is_there || !self.priors[prior].is_placed());
            is_repeat.then(|| (!is_there, now.rank(), finding, prior))
        });
        let repeats =
            repeats.sorted().map(|(.., finding, prior)| Pair { prior, finding, score: 1.0 });
        for pair in repeats.collect::<Vec<_>>() {
            if self.is_free(pair) {
                self.link(pair, None);
            }
        }
    }

    /// Links the free, eligible threads with the free findings that have the same key.
    pub(super) fn link_by(
        &mut self,
        is_eligible: impl Fn(&Prior) -> bool,
        several: Several,
        signal: Option<Evidence>,
        key: impl Fn(Face) -> Option<Key>,
    ) {
        let priors = self.free_priors().filter(|(_, prior)| is_eligible(prior));
        let mut priors: Vec<_> =
            priors.filter_map(|(at, it)| Some((key(Face::of_prior(it))?, at))).collect();
        if priors.is_empty() {
            return;
        }
        let findings =
            self.free_findings().filter_map(|(at, it)| Some((key(Face::of_finding(it))?, at)));
        let mut findings: Vec<_> = findings.collect();
        priors.sort_unstable();
        findings.sort_unstable();
        let groups = findings.chunk_by(|a, b| a.0 == b.0).map(|group| (group[0].0, group));
        let groups: FxHashMap<Key, &[(Key, usize)]> = groups.collect();
        for priors in priors.chunk_by(|a, b| a.0 == b.0) {
            let Some(findings) = groups.get(&priors[0].0) else { continue };
            match (priors, findings) {
                (&[(_, prior)], &&[(_, finding)]) => self.link_alike(prior, finding, &signal),
                _ if several == Several::LeaveAll => {}
                _ if several == Several::InOrder && !self.have_one_order(priors, findings) => {}
                _ => {
                    for (prior, finding) in self.in_order(priors, findings) {
                        self.link_alike(prior, finding, &signal);
                    }
                }
            }
        }
    }

    fn have_one_order(&self, priors: &[(Key, usize)], findings: &[(Key, usize)]) -> bool {
        let mut old = priors.iter().map(|&(_, at)| self.priors[at].old_span());
        let mut new = findings.iter().map(|&(_, at)| Face::of_finding(&self.findings[at]).span);
        priors.len() == findings.len() || old.all_equal() && new.all_equal()
    }

    fn link_alike(&mut self, prior: usize, finding: usize, signal: &Option<Evidence>) {
        let (was, score) = (Face::of_prior(&self.priors[prior]), self.priors[prior].trace.likeness);
        if !was.names_another_package(Face::of_finding(&self.findings[finding])) {
            self.link(Pair { prior, finding, score }, signal.clone());
        }
    }

    /// With too few findings, those threads are continued that are live and pass on no decision.
    fn in_order(&self, priors: &[(Key, usize)], findings: &[(Key, usize)]) -> Vec<(usize, usize)> {
        let priors = priors.iter().map(|&(_, at)| (at, &self.priors[at]));
        let preferred = priors.sorted_by_key(|(_, it)| {
            let fit = (it.trace.change, Reverse(it.trace.keeps_start));
            (!it.thread.standing.is_active(), fit, it.is_decided, it.thread.seen)
        });
        let chosen =
            preferred.take(findings.len()).sorted_by_key(|(_, it)| (it.old_span(), it.thread.seen));
        let rank = |&at: &usize| (Face::of_finding(&self.findings[at]).rank(), at);
        let findings = findings.iter().map(|&(_, at)| at).sorted_by_cached_key(rank);
        chosen.map(|(at, _)| at).zip(findings).collect()
    }
}

/// A hash that is wide enough to stand for what it was made of.
pub type Key = u128;

pub fn key(value: impl Hash) -> Key {
    Key::from(quick_hash(&value)) << 64 | Key::from(quick_hash((u64::MAX / 3, &value)))
}
