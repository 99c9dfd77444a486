//! The resolved threads of a judgment: a trie of nodes, by the hash of each thread's path.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::format::{ResolvedNode, ResolvedSet, Slot};
use super::judgment_writer::by_place;
use super::{Ledger, Writer};
use crate::model::{Evidence, RecordId, RepoPath, ReviewerName, ShortHash, Standing, Thread};

/// A part with more threads than this is divided, unless they are all on one path.
const PART_LIMIT: usize = 64;

/// The path that a resolved thread is kept under. With `None` it is read whichever paths are asked
/// for. That suits a thread that was fixed in another file, where a change may undo the fix.
fn kept_under(thread: &Thread) -> Option<&RepoPath> {
    if let Standing::Resolved(resolution) = &thread.standing
        && let Evidence::VerdictFixed { path: fixed_in, .. } = &resolution.evidence
    {
        return thread.path().filter(|own| *own == fixed_in);
    }
    thread.path()
}

/// The hex digits of a path's hash.
fn digits(path: Option<&RepoPath>) -> String {
    ShortHash::of(path.map(RepoPath::as_str)).to_string()
}

/// The digits of the paths and of "no path", sorted.
fn all_digits(paths: &BTreeSet<RepoPath>) -> Vec<String> {
    paths.iter().map(Some).chain([None]).map(digits).sorted().collect()
}

fn any_starts_with(sorted: &[String], prefix: &str) -> bool {
    let first = sorted.partition_point(|digits| digits.as_str() < prefix);
    sorted.get(first).is_some_and(|digits| digits.starts_with(prefix))
}

fn is_on(thread: &Thread, paths: &BTreeSet<RepoPath>) -> bool {
    kept_under(thread).is_none_or(|path| paths.contains(path))
}

fn slots(chunks: impl IntoIterator<Item = RecordId>) -> Vec<Slot> {
    chunks.into_iter().map(|chunk| Slot::new(chunk, None, &[])).collect()
}

impl Ledger {
    pub(super) fn closed_in(
        &self,
        closed: &ResolvedSet,
        paths: Option<&BTreeSet<RepoPath>>,
    ) -> Result<Vec<Thread>> {
        let wanted = paths.filter(|_| matches!(closed, ResolvedSet::Node(_))).map(all_digits);
        let is_wanted = |prefix: &str| wanted.as_ref().is_none_or(|it| any_starts_with(it, prefix));
        let mut visited = FxHashSet::default();
        let slots = self.search_nodes([closed], is_wanted, |id| Ok(visited.insert(id)))?;
        let mut threads = self.threads_in(&slots)?;
        threads.retain(|thread| paths.is_none_or(|paths| is_on(thread, paths)));
        threads.sort_by(by_place);
        Ok(threads)
    }

    /// The chunks in and under `roots`. `is_new` is asked about each node and chunk.
    pub(super) fn closed_slots<'a>(
        &self,
        roots: impl IntoIterator<Item = &'a ResolvedSet>,
        is_new: impl FnMut(RecordId) -> Result<bool>,
    ) -> Result<Vec<Slot>> {
        self.search_nodes(roots, |_| true, is_new)
    }

    /// Goes down a level at a time, so that many nodes are read at once.
    fn search_nodes<'a>(
        &self,
        roots: impl IntoIterator<Item = &'a ResolvedSet>,
        is_wanted: impl Fn(&str) -> bool,
        mut is_new: impl FnMut(RecordId) -> Result<bool>,
    ) -> Result<Vec<Slot>> {
        let mut chunks = Vec::new();
        let mut level = roots.into_iter().map(|root| (String::new(), root.clone())).collect_vec();
        while !level.is_empty() {
            let (mut prefixes, mut nodes) = (Vec::new(), Vec::new());
            for (prefix, part) in level.drain(..).filter(|(prefix, _)| is_wanted(prefix)) {
                match part {
                    ResolvedSet::Chunks(ids) => {
                        for id in ids {
                            chunks.extend(is_new(id)?.then_some(id));
                        }
                    }
                    ResolvedSet::Node(id) if is_new(id)? => {
                        prefixes.push(prefix);
                        nodes.push(id);
                    }
                    ResolvedSet::Node(_) => {}
                }
            }
            let nodes = self.parts(&nodes, |_, node: ResolvedNode| Ok(node.parts))?;
            for (prefix, parts) in prefixes.iter().zip(nodes) {
                level.extend(parts.into_iter().map(|(digit, it)| (format!("{prefix}{digit}"), it)));
            }
        }
        Ok(slots(chunks))
    }
}

/// Replaces the closed threads on some paths, and rewrites only the parts that hold them.
pub struct ResolvedUpdate<'a, 'b> {
    writer: &'a mut Writer<'b>,
    reviewer: &'a ReviewerName,
    replaced: &'a BTreeSet<RepoPath>,
    replaced_digits: Vec<String>,
}

impl<'a, 'b> ResolvedUpdate<'a, 'b> {
    pub fn new(
        writer: &'a mut Writer<'b>,
        reviewer: &'a ReviewerName,
        replaced: &'a BTreeSet<RepoPath>,
    ) -> Self {
        Self { writer, reviewer, replaced, replaced_digits: all_digits(replaced) }
    }

    /// `threads` are those whose digits start with `prefix`, as do those in `old`.
    pub fn update(
        &mut self,
        old: ResolvedSet,
        prefix: &str,
        mut threads: Vec<Thread>,
    ) -> Result<ResolvedSet> {
        if threads.is_empty() && !any_starts_with(&self.replaced_digits, prefix) {
            return Ok(old);
        }
        let ledger = self.writer.ledger();
        let chunks = match old {
            ResolvedSet::Node(id) => return self.divide(ledger.part(id)?, prefix, threads),
            ResolvedSet::Chunks(chunks) => slots(chunks),
        };
        let given: FxHashSet<_> = threads.iter().map(|thread| thread.first).collect();
        let is_kept = |it: &Thread| !is_on(it, self.replaced) && !given.contains(&it.first);
        threads.extend(ledger.threads_in(&chunks)?.into_iter().filter(is_kept));
        let has_digits_left = prefix.len() < digits(None).len();
        if threads.len() > PART_LIMIT
            && has_digits_left
            && !threads.iter().map(kept_under).all_equal()
        {
            return self.divide(ResolvedNode::default(), prefix, threads);
        }
        threads.sort_by(by_place);
        let series = format!("{} closed {prefix}", self.reviewer);
        Ok(ResolvedSet::Chunks(self.writer.add_resolved_chunks(&threads, &series)?))
    }

    fn divide(
        &mut self,
        mut node: ResolvedNode,
        prefix: &str,
        threads: Vec<Thread>,
    ) -> Result<ResolvedSet> {
        let digit_of = |thread: &Thread| digits(kept_under(thread)).chars().nth(prefix.len());
        let mut groups = threads.into_iter().into_group_map_by(digit_of);
        anyhow::ensure!(!groups.contains_key(&None), "the closed threads are nested too deeply");
        for digit in "0123456789abcdef".chars() {
            let old = node.parts.remove(&digit).unwrap_or_default();
            let threads = groups.remove(&Some(digit)).unwrap_or_default();
            let part = self.update(old, &format!("{prefix}{digit}"), threads)?;
            node.parts.extend((part != ResolvedSet::default()).then_some((digit, part)));
        }
        if node.parts.is_empty() {
            return Ok(ResolvedSet::default());
        }
        Ok(ResolvedSet::Node(self.writer.add(
            &node,
            None,
            &format!("{} {prefix}", self.reviewer),
        )?))
    }
}
