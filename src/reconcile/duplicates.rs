//! Finds the threads of different reviewers that are about one defect, to show them together.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::pairing::Vocabulary;
use crate::model::{Place, ReviewerName, Thread, ThreadId};

/// How many lines apart two reviewers may point.
const NEAR: u32 = 3;
/// How many of the threads that follow are compared with each.
const NEIGHBOURS: usize = 16;
/// The share of the shorter text's terms that the other must have too.
const LEAST_SHARED: f32 = 0.4;

/// The places must count in one snapshot. Nearness alone is never enough.
pub fn same_defects(threads: &[(&ReviewerName, &Thread)]) -> Vec<(ThreadId, ThreadId)> {
    if threads.iter().map(|(reviewer, _)| reviewer).all_equal() {
        return Vec::new();
    }
    let placed = threads.iter().filter_map(|&(reviewer, thread)| {
        let Place { path, span, .. } = thread.place.as_ref()?;
        Some((path, (*span)?, reviewer, thread))
    });
    let placed: Vec<_> = placed.sorted_by_key(|it| (it.0, it.1, it.3.first)).collect();
    let mut vocabulary = Vocabulary::default();
    let mut pairs = Vec::new();
    for (at, &(path, span, reviewer, thread)) in placed.iter().enumerate() {
        let following = placed[at + 1..].iter().take(NEIGHBOURS);
        let near = following
            .take_while(|it| it.0 == path && it.1.line <= span.end_line.saturating_add(NEAR));
        for &(_, other_span, _, other) in near.filter(|it| it.2 != reviewer) {
            let (a, b) = (thread.text.claim(), other.text.claim());
            let is_same_rule = a.rule.is_some() && a.rule == b.rule;
            let is_alike = match is_same_rule {
                true => span.line == other_span.line,
                false => says_the_same(&mut vocabulary, thread, other),
            };
            if is_alike {
                pairs.push((thread.id(), other.id()));
            }
        }
    }
    pairs
}

fn says_the_same(vocabulary: &mut Vocabulary, a: &Thread, b: &Thread) -> bool {
    if [a, b].iter().any(|thread| thread.text.is_unread()) {
        return false;
    }
    let [a, b] = [a, b].map(|thread| {
        let claim = thread.text.claim();
        let title = vocabulary.topics(&claim.title);
        let all = &title | &vocabulary.topics(&claim.body);
        (title, all)
    });
    let is_within = |part: &FxHashSet<u32>, whole: &FxHashSet<u32>| {
        let shared = part.intersection(whole).count();
        shared >= 2 && shared as f32 >= LEAST_SHARED * part.len() as f32
    };
    is_within(&a.0, &b.1) || is_within(&b.0, &a.1)
}
