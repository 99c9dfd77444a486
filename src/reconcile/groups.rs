//! Finds the threads of different reviewers that are about one defect.
//!
//! Each two reviewers' lists go through the pairing that relates a run to earlier threads. Its links
//! are then merged into groups, the surest first. A doubt groups nothing.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::pairing::{Pairing, Reviewers, Tuning};
use super::tracker::CodeTracker;
use super::{Changed, Code};
use crate::model::{BlobId, Finding, RepoPath, ReviewerKind, Thread};

/// One reviewer's threads. The places of all lists must count in one snapshot.
pub struct ReviewerThreads<'a> {
    pub kind: ReviewerKind,
    pub threads: Vec<&'a Thread>,
}

/// A thread, by the position of its list and its own position in that.
pub type Member = (usize, usize);

/// The groups of two or more. None has two threads of one reviewer, or threads in two files.
pub fn same_defects(lists: &[ReviewerThreads]) -> Vec<Vec<Member>> {
    let thread = |&(list, at): &Member| lists[list].threads[at];
    let pairs = (0..lists.len()).array_combinations().flat_map(|[a, b]| links(lists, a, b));
    let surest_first = pairs.sorted_by(|a, b| {
        b.0.total_cmp(&a.0)
            .then_with(|| a.1.map(|it| thread(&it).first).cmp(&b.1.map(|it| thread(&it).first)))
    });

    let mut groups: Vec<Vec<Member>> = Vec::new();
    let mut group_of = lists.iter().map(|it| vec![None; it.threads.len()]).collect_vec();
    for (_, members) in surest_first {
        let [a, b] = members.map(|member| {
            *group_of[member.0][member.1].get_or_insert_with(|| {
                groups.push(vec![member]);
                groups.len() - 1
            })
        });
        let merged = || groups[a].iter().chain(&groups[b]);
        if merged().map(|it| it.0).all_unique()
            && merged().filter_map(|it| thread(it).path()).all_equal()
        {
            let joining = std::mem::take(&mut groups[b]);
            joining.iter().for_each(|&(list, at)| group_of[list][at] = Some(a));
            groups[a].extend(joining);
        }
    }
    groups.retain(|group| group.len() > 1);
    groups
}

/// The pairs of one thread from each of two lists, with their scores.
fn links(lists: &[ReviewerThreads], a: usize, b: usize) -> Vec<(f32, [Member; 2])> {
    let reviewers = Reviewers::two(lists[a].kind, lists[b].kind);
    let [ours, theirs] =
        [(a, b), (b, a)].map(|(own, other)| in_reach(&lists[own], &lists[other], reviewers));
    let threads = ours.iter().map(|&at| lists[a].threads[at]).collect_vec();
    let findings = theirs.iter().map(|&at| as_finding(lists[b].threads[at])).collect_vec();
    let tracker = CodeTracker::new(&NoCode);
    let links = Pairing::across(&tracker, &threads, &findings, reviewers, Tuning::FITTED).links;
    let pairs = links.into_iter().map(|link| link.pair);
    pairs.map(|it| (it.score, [(a, ours[it.prior]), (b, theirs[it.finding])])).collect()
}

/// The positions of the threads that are worth comparing with the other list. A linter points at the
/// very line, so most of its long list has no partner, and is not even read. What two models say
/// anywhere tells how far they agree, and which words are rare.
fn in_reach(own: &ReviewerThreads, other: &ReviewerThreads, reviewers: Reviewers) -> Vec<usize> {
    fn site(thread: &Thread, reviewers: Reviewers) -> (Option<&RepoPath>, Option<u32>) {
        (thread.path(), thread.line().filter(|_| reviewers == Reviewers::TwoLinters))
    }
    let sites: FxHashSet<_> = other.threads.iter().map(|it| site(it, reviewers)).collect();
    let is_in_reach = |thread: &&Thread| {
        (reviewers == Reviewers::TwoModels || sites.contains(&site(thread, reviewers)))
            && !thread.text.is_unread()
    };
    own.threads.iter().positions(is_in_reach).collect()
}

fn as_finding(thread: &Thread) -> Finding {
    let (text, place) = (thread.text.clone(), thread.place.clone());
    Finding { address: thread.seen, text, severity: thread.severity, place, same_as: None }
}

/// Both lists are of one snapshot, so there is no code to follow.
struct NoCode;

impl Code for NoCode {
    fn blob_at(&self, _: &RepoPath) -> Option<BlobId> {
        None
    }

    fn text(&self, _: BlobId) -> Option<Arc<str>> {
        None
    }

    fn changed(&self) -> &[Changed] {
        &[]
    }
}
