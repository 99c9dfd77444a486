//! Decides which finding continues which thread: one to one, and in any order of the input.
//!
//! The passes run from the strongest evidence to the weakest, each on what the last left free.

mod across;
mod by_code;
mod by_key;
mod by_text;
mod code_score;
mod lookup;
mod settle;
mod sketch;
mod terms;

use rustc_hash::{FxHashMap, FxHashSet};

pub use across::Reviewers;
pub use by_text::{Signals, Trial, Tuning, try_grouping, try_tuning};
pub use code_score::is_measure;
pub use terms::{Vocabulary, words};

use super::excerpt::first_line_hash;
use super::trace::Trace;
use super::tracker::CodeTracker;
use crate::model::{
    Claim, Evidence, Finding, Place, ReviewerKind, SHORTEST_PREFIX, ShortHash, Span, Thread,
    ThreadId,
};

/// What has been said of the threads, besides findings.
#[derive(Default)]
pub struct Said {
    pub decided: FxHashSet<ThreadId>,
    pub called_fixed: FxHashSet<ThreadId>,
    /// The hashes of the lines that the reviewer was asked about.
    pub reviewed_lines: FxHashSet<ShortHash>,
}

/// A thread that a finding may continue.
pub struct Prior<'a> {
    pub thread: &'a Thread,
    pub trace: Trace,
    /// Whether somebody has made a decision on it, which a partner would inherit.
    pub is_decided: bool,
    /// Whether the reviewer's verdict on it is `fixed`.
    pub is_called_fixed: bool,
    /// Whether the reviewer was asked about its line again, as after a rebase.
    pub is_reviewed_again: bool,
}

impl Prior<'_> {
    fn claim(&self) -> &Claim {
        self.thread.text.claim()
    }

    fn old_span(&self) -> Option<Span> {
        self.thread.place.as_ref()?.span
    }

    /// Where it is now or, failing that, where it was.
    fn place(&self) -> Option<&Place> {
        self.trace.place.as_ref().or(self.thread.place.as_ref())
    }

    fn is_closed(&self) -> bool {
        self.thread.is_resolved()
    }
}

/// A prior and a finding, by their positions, and how well they fit from 0 to 1.
#[derive(Clone, Copy)]
pub struct Pair {
    pub prior: usize,
    pub finding: usize,
    pub score: f32,
}

pub struct Link {
    pub pair: Pair,
    /// What the pass saw, beyond what the trace says.
    pub signal: Option<Evidence>,
}

/// Two that may be partners, and why they were not linked.
pub struct Doubt {
    pub pair: Pair,
    pub is_rivalled: bool,
}

pub struct Pairing<'a> {
    tracker: &'a CodeTracker<'a>,
    reviewers: Reviewers,
    pub priors: Vec<Prior<'a>>,
    findings: &'a [Finding],
    pub links: Vec<Link>,
    pub doubts: Vec<Doubt>,
    /// For each finding, the prior that its `same_as` names.
    named: FxHashMap<usize, usize>,
    prior_is_linked: Vec<bool>,
    finding_is_linked: Vec<bool>,
}

impl<'a> Pairing<'a> {
    pub fn new(tracker: &'a CodeTracker<'a>, findings: &'a [Finding]) -> Self {
        Self {
            tracker,
            reviewers: Reviewers::One,
            priors: Vec::new(),
            findings,
            links: Vec::new(),
            doubts: Vec::new(),
            named: FxHashMap::default(),
            prior_is_linked: Vec::new(),
            finding_is_linked: vec![false; findings.len()],
        }
    }

    /// Adds threads, and links those that a free finding plainly repeats.
    pub fn add(&mut self, threads: &[&'a Thread], said: &Said) {
        let traces = self.tracker.trace_all(threads);
        let is_in = |ids: &FxHashSet<ThreadId>, thread: &Thread| {
            !ids.is_empty() && thread.ids().any(|id| ids.contains(&id))
        };
        self.priors.extend(threads.iter().zip(traces).map(|(&thread, trace)| Prior {
            thread,
            trace,
            is_decided: is_in(&said.decided, thread),
            is_called_fixed: is_in(&said.called_fixed, thread),
            is_reviewed_again: !said.reviewed_lines.is_empty()
                && first_line_hash(thread).is_some_and(|it| said.reviewed_lines.contains(&it)),
        }));
        self.prior_is_linked.resize(self.priors.len(), false);
        if !threads.is_empty() {
            self.read_names();
            self.link_repeats();
        }
    }

    /// Weighs the rest, in which something differs: the code, the place or the words.
    pub fn weigh(&mut self, kind: ReviewerKind) {
        if self.free_priors().next().is_none() || self.free_findings().next().is_none() {
            return;
        }
        match kind {
            ReviewerKind::Exhaustive => self.link_by_code(),
            ReviewerKind::Sampled => self.link_by_text(),
        }
    }

    pub fn free_findings(&self) -> impl Iterator<Item = (usize, &'a Finding)> {
        self.findings.iter().enumerate().filter(|(at, _)| !self.finding_is_linked[*at])
    }

    fn free_priors(&self) -> impl Iterator<Item = (usize, &Prior<'a>)> {
        self.priors.iter().enumerate().filter(|(at, _)| !self.prior_is_linked[*at])
    }

    fn is_free(&self, pair: Pair) -> bool {
        !self.prior_is_linked[pair.prior] && !self.finding_is_linked[pair.finding]
    }

    fn link(&mut self, pair: Pair, signal: Option<Evidence>) {
        self.prior_is_linked[pair.prior] = true;
        self.finding_is_linked[pair.finding] = true;
        self.links.push(Link { pair, signal });
    }

    fn read_names(&mut self) {
        if self.findings.iter().any(|finding| finding.same_as.is_some()) {
            let directory = Directory::of(self.priors.iter().map(|prior| prior.thread));
            let named = |(at, finding): (usize, &Finding)| {
                Some((at, directory.find(finding.same_as.as_deref()?)?))
            };
            self.named = self.findings.iter().enumerate().filter_map(named).collect();
        }
    }
}

/// Finds a thread's position by what a reviewer calls it: an id or an alias, or the start of one.
pub struct Directory(Vec<(String, usize)>);

impl Directory {
    pub fn of<'a>(threads: impl Iterator<Item = &'a Thread>) -> Self {
        let names = |(at, thread): (usize, &'a Thread)| {
            thread.ids().map(move |id: ThreadId| (id.to_string(), at))
        };
        let mut ids: Vec<_> = threads.enumerate().flat_map(names).collect();
        ids.sort_unstable();
        Self(ids)
    }

    /// `None` if the name fits no thread, or several.
    pub fn find(&self, name: &str) -> Option<usize> {
        let name = name.trim().to_ascii_lowercase();
        let rest = &self.0[self.0.partition_point(|(id, _)| *id < name)..];
        let mut fitting = rest.iter().take_while(|(id, _)| id.starts_with(&name)).map(|it| it.1);
        let first = fitting.next().filter(|_| name.len() >= SHORTEST_PREFIX)?;
        fitting.all(|other| other == first).then_some(first)
    }
}
