//! Pairs an exhaustive reviewer's findings. Its words are a template, so the code must decide.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::by_key::{Face, Key, Several, key};
use super::code_score::{BAR, is_measure, measures_line, names_its_code, score, unread_score};
use super::lookup::FindingLookup;
use super::sketch::Sketch;
use super::{Pair, Pairing, Prior};
use crate::model::{Evidence, Span};
use crate::reconcile::trace::CodeChange;

impl Pairing<'_> {
    pub(super) fn link_by_code(&mut self) {
        self.link_by_start();
        self.link_by_fingerprint();
        self.link_wanderers();
        // A scan of history reports an old commit's finding, whatever has become of its line.
        self.link_by(
            |prior| !prior.is_closed(),
            Several::InOrder,
            Some(Evidence::SameClaim),
            |it| names_a_commit(&it.claim.title).then(|| key((it.path, it.words()))),
        );
        let is_placed_unread = |prior: &Prior| is_unread(prior) && prior.is_placed();
        self.link_by(is_placed_unread, Several::LeaveAll, None, |it| {
            Some(key((it.path, it.span?, it.severity)))
        });

        let mut pairs = self.score_by_code();
        if self.free_priors().any(|(_, prior)| is_unread(prior)) {
            pairs.extend(self.score_unread());
        }
        self.settle(pairs, &BAR, |_| None);
    }

    /// Scores each free thread against the free findings of its rule that have something in common
    /// with it. A thread that an earlier change left in doubt has had its turn.
    fn score_by_code(&self) -> Vec<Pair> {
        let priors = self.free_priors().filter(|(_, prior)| {
            !is_unread(prior) && !self.tracker.is_left_behind(prior.thread, &prior.trace)
        });
        let priors = priors.collect_vec();
        let rules: FxHashSet<_> = priors.iter().map(|(_, prior)| &prior.claim().rule).collect();
        let findings = self.free_findings().filter(|(_, it)| rules.contains(&it.text.claim().rule));
        let sketches: FxHashMap<usize, Sketch> =
            findings.map(|(at, it)| (at, Sketch::of_finding(self.tracker, it))).collect();
        let lookup =
            FindingLookup::of(sketches.iter().map(|(&at, it)| (at, it.face, lookup_keys(it))));
        let mut pairs = Vec::new();
        for (at, prior) in priors {
            let was = Sketch::of_prior(self.tracker, prior);
            let found = lookup_keys(&was).flat_map(|key| lookup.near(key, was.face.line()));
            let pair = |finding| Pair {
                prior: at,
                finding,
                score: score(prior, &was, &sketches[&finding]),
            };
            pairs.extend(found.unique().map(pair).filter(|pair| pair.score >= BAR.doubt));
        }
        without_weaker_doubts(pairs)
    }

    /// Of a thread whose text this clone lacks, not even the rule is known.
    fn score_unread(&self) -> Vec<Pair> {
        let lookup = FindingLookup::new(self, |it| key(it.path));
        let mut pairs = Vec::new();
        for (at, prior) in self.free_priors().filter(|(_, prior)| is_unread(prior)) {
            let was = Face::of_prior(prior);
            pairs.extend(lookup.near(key(was.path), was.line()).map(|finding| {
                let now = Face::of_finding(&self.findings[finding]);
                Pair { prior: at, finding, score: unread_score(was, now) }
            }));
        }
        pairs
    }

    /// The same rule on the same first token, wherever the tool now says that it ends.
    fn link_by_start(&mut self) {
        let tracker = self.tracker;
        let start = |it: Face| {
            let span = it.span.filter(|span| span.column.is_some())?;
            Some((it.path.cloned(), tracker.current(it.path?)?.anchor(span)?))
        };
        let is_placed = |prior: &Prior| prior.is_placed();
        // The rest may be all new, as in a function that is too long.
        let keeps_start = |prior: &Prior| {
            prior.is_placed()
                || prior.trace.keeps_start && !prior.trace.is_ambiguous && !prior.is_closed()
        };
        self.link_by(keeps_start, Several::InOrder, None, |it| {
            Some(key((start(it)?, &it.claim.rule, without_numbers(&it.claim.title))))
        });
        self.link_by(is_placed, Several::LeaveAll, None, |it| {
            Some(key((it.path, it.span?, it.claim.rule.as_ref()?, it.span?.column?)))
        });
        self.link_by(is_placed, Several::LeaveAll, None, |it| {
            Some(key((start(it)?, it.claim.rule.as_ref()?)))
        });
        // The part of a line that is too long starts at a column, whatever token is there.
        self.link_by(is_placed, Several::LeaveAll, None, |it| {
            let (title, rule) = (&it.claim.title, it.claim.rule.as_ref()?);
            measures_line(title).then(|| key((it.path, it.line(), rule, without_numbers(title))))
        });
    }

    /// Some messages are about a whole scope, and may stand on another of its lines each time:
    /// those that measure it ("too many lines (373)"), name a variable ("X is never used"), or
    /// point at the very start of a file ("no copyright notice").
    fn link_wanderers(&mut self) {
        let measure = |it: Face| {
            let title = it.claim.title.to_lowercase();
            let scope = it
                .claim
                .scope
                .as_ref()
                .filter(|_| !title.contains("file") && !title.contains("module"));
            is_measure(&title)
                .then(|| key((it.path, &it.claim.rule, scope, without_numbers(&title))))
        };
        let is_live =
            |prior: &Prior| !prior.is_closed() && prior.trace.change != CodeChange::Deleted;
        self.link_singular(is_live, measure);
        let is_intact =
            |prior: &Prior| !prior.is_closed() && prior.trace.change <= CodeChange::Intact;
        self.link_singular(is_intact, |it| {
            names_its_code(it).then(|| key((it.path, it.words(), &it.claim.scope)))
        });
        let is_at_top = |span: Span| span.end_line == 1 && span.end_column.is_none_or(|it| it == 1);
        self.link_singular(
            |prior| !prior.is_closed(),
            |it| it.reported.is_some_and(is_at_top).then(|| key((it.path, it.words()))),
        );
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
        let is_open_question = |prior: &Prior| match prior.trace.change {
            CodeChange::Deleted => false,
            change => !change.is_same_code() || prior.old_span().is_none(),
        };
        self.link_by(is_open_question, Several::LeaveAll, Some(Evidence::SameFingerprint), |it| {
            let fingerprint = it.claim.fingerprint?;
            let is_unique =
                [&of_priors, &of_findings].iter().all(|it| it.get(&fingerprint) == Some(&1));
            is_unique.then(|| key((fingerprint, &it.claim.rule)))
        });
    }
}

/// Drops a thread's doubts about findings that fit it clearly worse than one which will stay free.
fn without_weaker_doubts(mut pairs: Vec<Pair>) -> Vec<Pair> {
    const CLEARLY: f32 = 0.04;
    let linkable = pairs.iter().filter(|pair| pair.score >= BAR.link);
    let linkable: FxHashSet<usize> = linkable.map(|pair| pair.finding).collect();
    let doubts = pairs.iter().filter(|pair| !linkable.contains(&pair.finding));
    let best = doubts.map(|it| (it.prior, it.score)).into_grouping_map().reduce(|a, _, b| a.max(b));
    pairs.retain(|pair| best.get(&pair.prior).is_none_or(|best| pair.score > best - CLEARLY));
    pairs
}

fn is_unread(prior: &Prior) -> bool {
    prior.thread.text.is_unread()
}

/// What a thread and a finding may have in common: the file, the message, the code, or a name.
fn lookup_keys(sketch: &Sketch) -> impl Iterator<Item = Key> {
    let (face, rule) = (sketch.face, &sketch.face.claim.rule);
    let whole =
        [key((rule, face.path)), key((rule, sketch.template)), key((face.words(), &sketch.lines))];
    whole.into_iter().chain(sketch.longest_names.iter().map(move |name| key((rule, name))))
}

fn names_a_commit(title: &str) -> bool {
    let id = title.split_once("commit ").map_or("", |(_, rest)| rest);
    id.bytes().take_while(u8::is_ascii_hexdigit).count() >= 40
}

fn without_numbers(text: &str) -> String {
    text.replace(|c: char| c.is_ascii_digit(), "")
}
