//! The threads at a change's head as people see them: with their decisions weighed, and told apart
//! into the change's own and the backlog.

use std::cmp::{Ordering, Reverse};

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::backlog::{Counted, Excuse, Unread, sections_of_backlog};
use super::groups::group_own_files;
use super::origins::Origins;
use super::search::ByReviewer;
use super::thread_set::{Access, Closed, Ranked, can_compare, projected, rank, sole_source};
use crate::ledger::Section;
use crate::model::{
    Agreement, Change, Decision, ListedThread, RepoPath, ReviewerName, Run, Severity, Source,
    Standing, State, Stored, Thread, ThreadId,
};
use crate::rules::decisions::{Weight, is_fix_disputed, split_superseded, weigh};
use crate::rules::gate::{Origin, origin_without_base};
use crate::workspace::Workspace;

/// A thread with its decisions.
#[derive(Clone)]
pub struct Tracked {
    pub reviewer: ReviewerName,
    pub id: ThreadId,
    pub thread: Thread,
    pub weight: Weight,
    pub origin: Origin,
    pub decisions: Vec<Stored<Decision>>,
    pub superseded: Vec<Stored<Decision>>,
    /// The code in which its lines count, if it was read for a change.
    pub tree: Option<crate::model::TreeId>,
    /// Other reviewers' threads on the same defect. For the backlog, `group_backlog` fills it in.
    pub agreeing: Vec<Agreement>,
}

/// Reads the threads of one change, under one threshold.
pub struct ThreadList<'a> {
    ws: &'a Workspace,
    change: &'a Change,
    threshold: Severity,
    origins: Option<Origins<'a>>,
}

/// Threads that were read, and the sections of backlog that were counted instead.
#[derive(Default)]
struct Part {
    threads: Vec<Tracked>,
    unread: Vec<Section>,
    counted: Unread,
}

impl<'a> ThreadList<'a> {
    /// Under the threshold of the settings.
    pub fn of(ws: &'a Workspace, change: &'a Change) -> Result<Self> {
        Ok(Self::with_threshold(ws, change, ws.settings()?.fail_on))
    }

    pub fn with_threshold(ws: &'a Workspace, change: &'a Change, threshold: Severity) -> Self {
        let origins = change.base().map(|base| Origins::new(ws, base, change.head, threshold));
        Self { ws, change, threshold, origins }
    }

    /// The threads of one reviewer, or of all.
    pub fn load(&self, only: Option<&ReviewerName>, closed: Closed) -> Result<Vec<Tracked>> {
        self.load_from(self.reviewers(only)?, closed)
    }

    /// Where the threads of one reviewer, or of all, come from.
    pub fn reviewers(&self, only: Option<&ReviewerName>) -> Result<ByReviewer> {
        let (mut reviewers, names) = (super::predecessors(self.ws, self.change)?, self.ws.names()?);
        reviewers.retain(|reviewer, _| only.is_none_or(|only| names.current(only) == reviewer));
        Ok(reviewers)
    }

    /// A reviewer whose judgment cannot be read is left out, and is among the ledger's problems.
    pub fn load_from(&self, reviewers: ByReviewer, closed: Closed) -> Result<Vec<Tracked>> {
        let mut threads = self.read(&reviewers, &closed, None)?.threads;
        group_own_files(self.ws, &mut threads)?;
        Ok(threads)
    }

    /// Like `load_from`, but most of a long backlog is only counted.
    pub fn load_own(
        &self,
        reviewers: ByReviewer,
        closed: Closed,
    ) -> Result<(Vec<Tracked>, Unread)> {
        let (repo, head) = (&self.ws.repo, self.change.head);
        if !can_compare(repo, head)? {
            return Ok((self.load_from(reviewers, closed)?, Unread::default()));
        }
        let changes = self.change.base().map(|base| repo.changes(Some(base.tree), head.tree));
        let changes = changes.transpose()?.unwrap_or_default();
        let mut wanted = changes.iter().map(|it| Some(&it.path)).sorted().collect_vec();
        let mut part = self.read(&reviewers, &closed, Some(&wanted))?;
        // Another reviewer's backlog may be about the same defect as one of the change's threads.
        let own = part.threads.iter().filter(|it| it.is_own() && reviewers.len() > 1);
        let own = own.map(|it| it.thread.path().cloned()).sorted().dedup().collect_vec();
        let own = own.iter().map(Option::as_ref).collect_vec();
        if part.unread.iter().any(|it| it.spans_any(&own)) {
            wanted = wanted.into_iter().merge(own).collect();
            part = self.read(&reviewers, &closed, Some(&wanted))?;
        }
        group_own_files(self.ws, &mut part.threads)?;
        Ok((part.threads, part.counted))
    }

    /// With `wanted`, which are sorted, it may leave unread the backlog on other paths.
    fn read(
        &self,
        reviewers: &ByReviewer,
        closed: &Closed,
        wanted: Option<&[Option<&RepoPath>]>,
    ) -> Result<Part> {
        // A disputed `fixed` puts a resolved thread back on the list.
        let is_disputed = !reviewers.is_empty() && self.has_disputed_fix()?;
        let loaded = if is_disputed { &Closed::All } else { closed };
        let mut all = Part::default();
        for (reviewer, earlier) in reviewers {
            let load = || {
                let sources = rank(self.ws, earlier.clone(), self.change.head)?;
                let run = sources.first().and_then(|it| it.run.clone());
                let (unread, counted) = match wanted.zip(sole_source(&sources, Access::Read)) {
                    Some((wanted, source)) => self.backlog(reviewer, source, wanted)?,
                    None => Default::default(),
                };
                let threads = projected(self.ws, self.change, reviewer, sources, loaded, &unread)?;
                let mut threads = Tracked::weigh_all(
                    self.ws,
                    reviewer,
                    without_replaced(threads),
                    self.threshold,
                )?;
                threads.retain(|it| {
                    it.weight.state != State::Resolved || !matches!(closed, Closed::None)
                });
                let threads = self.sort_out(threads, run.as_ref(), closed, &unread)?;
                Ok(Part { threads, unread, counted: Unread::of(reviewer, counted) })
            };
            if let Some(part) = self.ws.unless_damaged(load)? {
                all.threads.extend(part.threads);
                all.unread.extend(part.unread);
                all.counted.extend(part.counted);
            }
        }
        Ok(all)
    }

    fn backlog(
        &self,
        reviewer: &ReviewerName,
        source: &Ranked,
        wanted: &[Option<&RepoPath>],
    ) -> Result<(Vec<Section>, Counted)> {
        let excuse = || match &self.origins {
            Some(it) => Ok(it.judgment_at_base(reviewer, source.run.as_ref())?.map(Excuse::SameAt)),
            None => Ok(Some(Excuse::Inherited)),
        };
        let list = (reviewer, source.earlier.judgment.id);
        sections_of_backlog(self.ws, list, excuse, wanted, self.threshold)
    }

    /// Weighs threads that `run` reported, or that its reviewer has had since.
    pub fn track(&self, run: &Run, threads: Vec<Thread>) -> Result<Vec<Tracked>> {
        let reviewer = self.ws.names()?.current(&run.reviewer).clone();
        let paths = threads
            .iter()
            .filter(|it| it.is_resolved())
            .filter_map(Thread::path)
            .cloned()
            .collect();
        self.sort_out(
            Tracked::weigh_all(self.ws, &reviewer, threads, self.threshold)?,
            Some(run),
            &Closed::Near(paths),
            &[],
        )
    }

    fn sort_out(
        &self,
        mut tracked: Vec<Tracked>,
        run: Option<&Run>,
        closed: &Closed,
        unread: &[Section],
    ) -> Result<Vec<Tracked>> {
        tracked.iter_mut().for_each(|it| it.tree = Some(self.change.head.tree));
        self.origins
            .iter()
            .try_for_each(|origins| origins.assign(&mut tracked, run, closed, unread))?;
        Ok(tracked)
    }

    fn has_disputed_fix(&self) -> Result<bool> {
        let rivals =
            self.ws.ledger()?.rival_decisions()?.into_iter().into_group_map_by(|it| it.thread);
        Ok(rivals.values().any(|decisions| is_fix_disputed(decisions, self.threshold)))
    }
}

/// A linter's list is its report. An old thread that one of its findings may continue is shown on
/// that finding's row, and has none of its own.
fn without_replaced(mut threads: Vec<Thread>) -> Vec<Thread> {
    let is_unreported =
        |it: &Thread| matches!(it.standing, Standing::Uncertain { unreported: true, .. });
    if threads.iter().any(is_unreported) {
        let active = threads.iter().filter(|it| it.standing.is_active());
        let (mut hidden, mut shown): (Vec<_>, Vec<_>) = active.partition(|it| is_unreported(it));
        // One that was replaced may itself have replaced another.
        let mut covered = FxHashSet::default();
        while !shown.is_empty() {
            covered.extend(shown.iter().flat_map(|it| it.ids()));
            shown = hidden
                .extract_if(.., |it| it.rivals().iter().any(|id| covered.contains(id)))
                .collect();
        }
        threads.retain(|it| !is_unreported(it) || !covered.contains(&it.id()));
    }
    threads
}

pub fn read_texts(ws: &Workspace, threads: &mut [Tracked]) -> Result<()> {
    ws.ledger()?.read_texts(threads.iter_mut().map(|tracked| &mut tracked.thread.text))
}

/// Sorts the threads, and lists them in that order.
pub fn list(ws: &Workspace, threads: &mut [Tracked]) -> Result<Vec<ListedThread>> {
    threads.sort_unstable_by(Tracked::by_urgency);
    read_texts(ws, threads)?;
    let mut listed = threads.iter().map(Tracked::listed).collect_vec();
    super::add_edits(ws, threads, &mut listed)?;
    Ok(listed)
}

impl Tracked {
    /// Their origins are as on the default branch.
    pub fn weigh_all(
        ws: &Workspace,
        reviewer: &ReviewerName,
        threads: Vec<Thread>,
        threshold: Severity,
    ) -> Result<Vec<Self>> {
        let own_ids = threads.iter().map(Thread::id).collect_vec();
        let aliases = threads.iter().flat_map(|thread| &thread.aliases);
        let decisions =
            ws.ledger()?.decisions(&own_ids.iter().chain(aliases).copied().collect_vec())?;
        let by_thread: FxHashMap<_, _> =
            decisions.into_iter().into_group_map_by(|it| it.thread).into_iter().collect();
        let now = jiff::Timestamp::now();
        let track = |(id, mut thread): (ThreadId, Thread)| {
            let own = [&id].into_iter().chain(&thread.aliases).filter_map(|id| by_thread.get(id));
            let decisions = own.flatten().cloned().sorted_by_key(|it| (it.at, it.id)).collect();
            let (decisions, superseded) = split_superseded(decisions);
            // Whoever brought it back has made it their own.
            thread.inherited &= thread.returns == 0;
            let (weight, origin) = (
                weigh(&thread, &decisions, &superseded, threshold, now),
                origin_without_base(thread.inherited),
            );
            Self {
                reviewer: reviewer.clone(),
                id,
                thread,
                weight,
                origin,
                decisions,
                superseded,
                tree: None,
                agreeing: Vec::new(),
            }
        };
        Ok(own_ids.into_iter().zip(threads).map(track).collect())
    }

    /// Like `Thread::ids`, without working out its id again.
    pub fn ids(&self) -> impl Iterator<Item = ThreadId> {
        [self.id].into_iter().chain(self.thread.aliases.iter().copied())
    }

    pub fn is_own(&self) -> bool {
        self.origin == Origin::Own
    }

    pub fn is_inherited(&self) -> bool {
        self.thread.inherited && !self.is_own()
    }

    /// The change's own before the backlog, the worst first, and then what most reviewers report.
    pub fn by_urgency(&self, other: &Self) -> Ordering {
        fn key(it: &Tracked) -> impl Ord {
            let urgency = (!it.weight.state.is_active(), !it.is_own(), Reverse(it.thread.severity));
            (
                urgency,
                Reverse(it.agreeing.len()),
                it.thread.path(),
                it.thread.line(),
                // The reviewer sorts before `seen`, whose run id is random.
                &it.reviewer,
                it.thread.seen,
            )
        }
        key(self).cmp(&key(other))
    }

    pub fn needs_person(&self) -> bool {
        self.weight.needs_person || self.weight.state == State::Contested
    }

    pub fn listed(&self) -> ListedThread {
        let Self { reviewer, id, thread, weight, decisions, .. } = self;
        let claim = thread.text.claim();
        let span = thread.place.as_ref().and_then(|place| place.span);
        ListedThread {
            thread: *id,
            run: thread.seen.run,
            finding: thread.seen.finding,
            state: weight.state,
            severity: thread.severity,
            title: claim.title.clone(),
            path: thread.path().cloned(),
            line: thread.line(),
            end_line: span.map(|span| span.end_line),
            column: span.and_then(|span| span.column),
            end_column: span.and_then(|span| span.end_column),
            reviewer: reviewer.clone(),
            rule: claim.rule.clone(),
            body: claim.body.clone(),
            comment: claim.comment.clone(),
            scope: claim.scope.clone(),
            excerpt: claim.excerpt.clone(),
            edits: Vec::new(),
            anchored: thread.place.as_ref().is_some_and(|place| place.source != Source::Missing),
            own: self.is_own(),
            inherited: self.is_inherited(),
            first_sighting: thread.first == thread.seen,
            needs_person: weight.needs_person,
            decisions: decisions.clone(),
            grounds: weight.grounds.map(|grounds| grounds.to_string()),
            aliases: thread.aliases.clone(),
            rivals: thread.rivals().to_vec(),
            also: self.agreeing.iter().map(|it| it.thread).collect(),
            agreeing: self.agreeing.clone(),
        }
    }
}
