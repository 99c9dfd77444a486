//! Pairs an exhaustive reviewer's findings. Its words are a template, so the code must decide.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::by_key::{Face, Key, Several, key};
use super::code_score::{BAR, names_its_code, score, unread_score};
use super::shelf::Shelf;
use super::{Pair, Pairing, Prior};
use crate::model::{Evidence, Text};
use crate::reconcile::excerpt;
use crate::reconcile::trace::Course;

impl Pairing<'_> {
    pub(super) fn link_by_code(&mut self) {
        self.link_by_start();
        self.link_by_fingerprint();
        self.link_wanderers();
        let is_unread = |prior: &Prior| matches!(prior.thread.text, Text::Unread(_));
        let is_placed_unread = |prior: &Prior| is_unread(prior) && prior.is_placed();
        self.link_by(is_placed_unread, Several::LeaveAll, None, |it| {
            Some(key((it.path, it.span?, it.severity)))
        });

        let here = Shelf::new(self, |it| key((it.path, &it.claim.rule)));
        let any_rule = Shelf::new(self, |it| key(it.path));
        let same_words = Shelf::new(self, |it| key(it.words()));
        let same_code = Shelf::new(self, |it| key((it.words(), excerpt::mark(it.code()))));
        let mut pairs = Vec::new();
        for (at, prior) in self.free_priors() {
            let (was, line) = (Face::of_prior(prior), Face::of_prior(prior).line());
            let now = |finding: usize| Face::of_finding(&self.findings[finding]);
            let pair = |finding, score| Pair { prior: at, finding, score };
            if is_unread(prior) {
                let near = any_rule.near(key(was.path), line);
                pairs.extend(near.map(|finding| pair(finding, unread_score(was, now(finding)))));
                continue;
            }
            let found = (here.near(key((was.path, &was.claim.rule)), line))
                .chain(same_words.near(key(was.words()), line))
                .chain(same_code.near(key((was.words(), excerpt::mark(was.code()))), line));
            pairs.extend(
                found.unique().map(|finding| pair(finding, score(prior, was, now(finding)))),
            );
        }
        self.settle(pairs, &BAR, |_| None);
    }

    /// The same rule on the same first token, wherever the tool now says that it ends.
    fn link_by_start(&mut self) {
        let atlas = self.atlas;
        let start = |it: Face| {
            let span = it.span.filter(|span| span.column.is_some())?;
            Some((it.path.cloned(), atlas.current(it.path?)?.anchor(span)?))
        };
        let is_placed = |prior: &Prior| prior.is_placed();
        // The rest may be all new, as in a function that is too long.
        let keeps_start = |prior: &Prior| {
            prior.is_placed()
                || prior.trace.keeps_start && !prior.trace.is_ambiguous && !prior.is_closed()
        };
        self.link_by(keeps_start, Several::InOrder, None, |it| {
            Some(key((
                start(it)?,
                &it.claim.rule,
                without_numbers(&it.claim.title).collect::<String>(),
            )))
        });
        self.link_by(is_placed, Several::LeaveAll, None, |it| {
            Some(key((it.path, it.span?, it.claim.rule.as_ref()?, it.span?.column?)))
        });
        self.link_by(is_placed, Several::LeaveAll, None, |it| {
            Some(key((start(it)?, it.claim.rule.as_ref()?)))
        });
    }

    /// Some messages are about a whole scope, and may stand on another of its lines each time:
    /// those that measure it ("too many lines (373)"), or name a variable ("X is never used").
    fn link_wanderers(&mut self) {
        let measure = |it: Face| {
            let title = it.claim.title.to_lowercase();
            let is_measure = title.contains("too ") && title.contains(|c: char| c.is_ascii_digit());
            let scope = it
                .claim
                .scope
                .as_ref()
                .filter(|_| !title.contains("file") && !title.contains("module"));
            is_measure.then(|| {
                key((it.path, &it.claim.rule, scope, without_numbers(&title).collect::<String>()))
            })
        };
        let is_live = |prior: &Prior| !prior.is_closed() && prior.trace.course != Course::Deleted;
        self.link_singular(is_live, measure);
        let is_intact = |prior: &Prior| !prior.is_closed() && prior.trace.course <= Course::Intact;
        self.link_singular(is_intact, |it| {
            names_its_code(it).then(|| key((it.path, it.words(), &it.claim.scope)))
        });
    }

    /// Links by a key that only one finding of the whole run has.
    fn link_singular(
        &mut self,
        is_eligible: impl Fn(&Prior) -> bool,
        key: impl Fn(Face) -> Option<Key>,
    ) {
        let free = self.free_findings().filter(|(_, it)| key(Face::of_finding(it)).is_some());
        let paths: FxHashSet<_> = free.map(|(_, it)| Face::of_finding(it).path).collect();
        let faces =
            self.findings.iter().map(Face::of_finding).filter(|it| paths.contains(&it.path));
        let uses = faces.filter_map(&key).counts();
        self.link_by(is_eligible, Several::LeaveAll, Some(Evidence::SameClaim), |it| {
            key(it).filter(|key| uses.get(key) == Some(&1))
        });
    }

    /// A fingerprint counts only if the tool gave it once, and the code does not speak against it.
    fn link_by_fingerprint(&mut self) {
        let of_priors = self.priors.iter().filter_map(|prior| prior.claim().fingerprint).counts();
        let of_findings =
            self.findings.iter().filter_map(|it| it.text.claim().fingerprint).counts();
        let is_open_question = |prior: &Prior| match prior.trace.course {
            Course::Deleted => false,
            course => !course.is_same_in_substance() || prior.old_span().is_none(),
        };
        self.link_by(is_open_question, Several::LeaveAll, Some(Evidence::SameFingerprint), |it| {
            let fingerprint = it.claim.fingerprint?;
            let is_unique =
                [&of_priors, &of_findings].iter().all(|it| it.get(&fingerprint) == Some(&1));
            is_unique.then(|| key((fingerprint, &it.claim.rule)))
        });
    }
}

fn without_numbers(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|c| !c.is_ascii_digit())
}
