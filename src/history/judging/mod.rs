//! Judges what a run reported against the threads before it, and stores both.
//!
//! Findings come from a reviewer or an import, or for a duplicate run from `reuse`. They are anchored
//! without the `known_secrets`, and put before the matcher. `inherited` marks the new threads that
//! predate the change. `joins` then unites the new judgment with any that it did not know of.

mod foreign;
mod inherited;
mod joins;
mod kept;
mod known_secrets;
mod reuse;

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;

pub use inherited::Purpose;
pub use joins::{carry_to_pushed, join_change, store_joins};
pub use kept::earlier_runs;
pub use known_secrets::{KnownSecrets, redact};

use super::covering_runs::runs_at_tree;
use super::search::{Earlier, predecessors};
use super::thread_set::{
    Access, Closed, SnapshotCode, ThreadSet, can_compare, changed_between, rank, sole_source,
};
use crate::ledger::{Kept, Writer};
use crate::model::{
    Ancestry, Cause, Change, Ending, Finding, Gap, Relation, RepoPath, Report, ReportLimits,
    ReviewerKind, Ruling, Run, RunId, Thread, Trigger, Verdict,
};
use crate::reconcile::{self, Code, Extent, Review};
use crate::rules::decisions::split_superseded;
use crate::rules::outcome;
use crate::text::{NOT_COVERED, UNFINISHED};
use crate::workspace::Workspace;
use foreign::Foreign;
use reuse::Original;

/// A run's record names this many gaps at most. The judgment weighs them all.
const STORED_GAPS: usize = 200;
const NOTE_LENGTH: usize = 500;

/// What a run puts before the matcher.
#[derive(Default)]
struct Submission {
    findings: Vec<Finding>,
    verdicts: Vec<Verdict>,
    covered: Option<Vec<RepoPath>>,
    gaps: Vec<Gap>,
    limits: ReportLimits,
}

impl Submission {
    /// The files that it reports on, some of them more than once.
    fn paths(&self) -> impl Iterator<Item = &RepoPath> {
        self.findings.iter().filter_map(|it| it.place.as_ref()).map(|place| &place.path).dedup()
    }
}

/// Anchors, redacts and judges what a run reported, and appends both in one commit.
///
/// It fills in the run's count of findings, tool, coverage and outcome. A skipped run needs no
/// report, but its originals must have ended. A run that is already stored is left as it is.
pub fn record(
    ws: &Workspace,
    change: &Change,
    run: Run,
    report: Option<Report>,
    purpose: Purpose,
) -> Result<Run> {
    let ledger = ws.ledger()?;
    let writer = ledger.lock()?;
    match ledger.run(run.id)? {
        Some(stored) => Ok(stored),
        None => record_locked(ws, writer, change, run, report, purpose),
    }
}

pub fn record_locked(
    ws: &Workspace,
    mut writer: Writer,
    change: &Change,
    mut run: Run,
    report: Option<Report>,
    purpose: Purpose,
) -> Result<Run> {
    let is_completed = matches!(run.ending, Ending::Completed { .. });
    let has_findings = report.as_ref().is_some_and(|report| !report.findings.is_empty());
    let originals = reuse::originals(ws, &run)?;
    let mut state = report.as_ref().and_then(|report| report.state);
    if is_completed || has_findings || !originals.is_empty() {
        let (submission, mut prior) = prepare(ws, change, &mut run, report, &originals)?;
        if let Some(original) = reuse::repeated_whole(&run, &originals)
            && original.run.findings == run.findings
        {
            state = kept::state_of(ws, &original.run)?;
        }
        let mut ruling = judge(ws, &run, submission, &mut prior)?;
        inherited::mark(ws, &run, change, purpose, &prior, &mut ruling.threads)?;
        let lineage = prior.lineage(run.reviewer_kind, &ruling.threads)?;
        prior.store(&mut writer, Cause::Run(run.id), lineage, ruling)?;
    }
    writer.add_run(&run)?;
    writer.commit(&format!("Record run {} by {}", run.id.short(), run.reviewer))?;
    state.into_iter().try_for_each(|state| kept::note_state(ws, &run, state))?;
    join_change(ws, &run)?;
    Ok(run)
}

/// The two sides of a judgment: what the run says, and its reviewer's threads before it.
fn prepare<'a>(
    ws: &'a Workspace,
    change: &Change,
    run: &mut Run,
    report: Option<Report>,
    originals: &[Original],
) -> Result<(Submission, ThreadSet<'a>)> {
    let reviewer = ws.names()?.current(&run.reviewer).clone();
    let mut others = predecessors(ws, change)?;
    let mut own = others.remove(&reviewer).unwrap_or_default();
    let unchanged = report.as_ref().and_then(|report| report.unchanged.clone());
    let anchored = |report| {
        // A linter points at its own secrets again, in the files that it checks.
        let is_sampled = run.reviewer_kind == ReviewerKind::Sampled;
        let built_on = unchanged.as_ref().map(|it| as_earlier(ws, it.since)).transpose()?;
        let earlier = others.values().chain(is_sampled.then_some(&own)).flatten().chain(&built_on);
        anchor(ws, change, run, report, KnownSecrets::among(ws, change, earlier)?)
    };
    let mut reported = report.map(anchored).transpose()?;
    if reported.is_none() {
        reuse::add_as_predecessors(ws, originals, run, &mut own)?;
    }
    let sources = rank(ws, own, change.head)?;
    let is_linter = run.reviewer_kind == ReviewerKind::Exhaustive;
    let sole = sole_source(&sources, Access::Write).filter(|_| is_linter);
    let undisturbed = || kept::undisturbed(ws, change, sole);
    let kept = match (&mut reported, &unchanged) {
        (Some(reported), Some(unchanged)) => {
            kept::complete(ws, run.id, &mut reported.findings, unchanged, undisturbed()?)?
        }
        (Some(_), None) => Vec::new(),
        (None, _) => reuse::kept(ws, run, originals, undisturbed()?)?,
    };
    let repeated = reuse::threads(ws, originals, &kept)?;
    let reused = repeated.iter().flat_map(|(_, threads)| threads).filter_map(Thread::path);
    let paths = reported.iter().flat_map(Submission::paths).chain(reused.dedup());
    let closed = Closed::Near(paths.cloned().collect());
    let mut prior = ThreadSet::beside(ws, change, (reviewer, sources), closed, kept)?;
    prior.code.fetch_changed()?;
    ws.ledger()?.read_texts(prior.threads.iter_mut().map(|thread| &mut thread.text))?;

    let (omitted, submission) = match reported {
        Some(reported) => (omissions(run, &reported, &prior), reported),
        None => (Vec::new(), reuse::submission(run, &repeated, &prior)),
    };
    let old_gaps = old_gaps(ws, change, run, &submission.gaps)?;
    summarise(run, &submission, omitted, old_gaps, &prior);
    Ok((submission, prior))
}

fn as_earlier(ws: &Workspace, run: RunId) -> Result<Earlier> {
    let judgment = kept::judgment_built_on(ws, run)?.into();
    Ok(Earlier { judgment, ancestry: Ancestry::Copied, entered: None })
}

fn judge(
    ws: &Workspace,
    run: &Run,
    submission: Submission,
    prior: &mut ThreadSet,
) -> Result<Ruling> {
    let mut threads = std::mem::take(&mut prior.threads);
    let foreign = Foreign::offer(run, prior, &mut threads);
    let ids = threads.iter().flat_map(Thread::ids).collect_vec();
    let (decisions, _) = split_superseded(ws.ledger()?.decisions(&ids)?);
    let covered = submission.covered.as_deref();
    let has_run_on_all =
        run.lists_whole_tree() && run.trigger != Trigger::Import && covered != Some(&[]);
    let may_repeat = run.reviewer_kind == ReviewerKind::Sampled
        && run.trigger != Trigger::Import
        && !threads.is_empty()
        && !submission.findings.is_empty();
    let diff = run
        .scope
        .base
        .filter(|_| may_repeat)
        .map(|base| SnapshotCode::between(ws, base.tree, run.scope.head.tree));
    let reviewed_lines =
        diff.transpose()?.map(|code| reconcile::added_lines(&code)).unwrap_or_default();
    let review = Review {
        kind: run.reviewer_kind,
        tool: &run.tools(),
        setup: run.setup_hash(),
        is_ours: run.trigger != Trigger::Import,
        findings: submission.findings,
        verdicts: &submission.verdicts,
        extent: if has_run_on_all {
            Extent::Whole(covered)
        } else {
            covered.map_or(Extent::implied_by(run), Extent::Declared)
        },
        gaps: &submission.gaps,
        limits: &submission.limits,
        decisions: &decisions,
        reviewed_lines: &reviewed_lines,
        fires_elsewhere: &|rule| kept::fires(ws, &prior.kept, rule),
    };
    let mut ruling = reconcile::judge(threads, review, &prior.code);
    if matches!(run.ending, Ending::Skipped { .. }) {
        reuse::unname(&mut ruling.entries);
    }
    add_join(&mut ruling, prior);
    foreign.drop_from(ws, run, prior, &mut ruling)?;
    Ok(ruling)
}

/// Makes the ruling tell what the join before it did as well.
fn add_join(ruling: &mut Ruling, prior: &mut ThreadSet) {
    let returned: FxHashSet<_> = prior.returned.iter().map(|first| first.thread_id()).collect();
    for entry in ruling.entries.iter_mut().filter(|it| returned.contains(&it.thread)) {
        if let Relation::Continuing { current, prior } = entry.relation {
            entry.relation = Relation::Recurred { current, prior };
            entry.detail.get_or_insert_default();
        }
    }
    let judged: FxHashSet<_> =
        ruling.entries.iter().map(|it| it.thread).filter(|_| prior.join.is_some()).collect();
    let resolved = prior
        .join
        .take()
        .into_iter()
        .flatten()
        .filter(|it| matches!(it.relation, Relation::Resolved { .. }));
    ruling.entries.extend(resolved.filter(|it| !judged.contains(&it.thread)));
}

/// Changed files that a report's own list of what it covered leaves out.
fn omissions(run: &Run, submission: &Submission, prior: &ThreadSet) -> Vec<Gap> {
    let Some(covered) = &submission.covered else { return Vec::new() };
    // An import's scope is its whole branch, of which the run before has seen all but these files.
    let outstanding = prior
        .run()
        .filter(|_| run.trigger == Trigger::Import && !prior.is_first())
        .and_then(|earlier| {
            let missed = earlier.coverage.gaps.iter().map(|gap| gap.path.as_ref());
            missed
                .chain(prior.code.changed().iter().map(|it| Some(&it.path)))
                .collect::<Option<BTreeSet<_>>>()
        });
    let changed = run
        .scope
        .paths
        .iter()
        .filter(|path| outstanding.as_ref().is_none_or(|it| it.contains(path)));
    let named = submission.gaps.iter().filter_map(|gap| gap.path.as_ref());
    let explained = submission.paths().chain(named).chain(&run.coverage.excluded);
    let is_text = |path: &&RepoPath| {
        prior.code.blob_at(path).and_then(|blob| prior.code.text(blob)).is_some()
    };
    let omitted = outcome::omitted(run.reviewer_kind, changed, covered, explained)
        .into_iter()
        .filter(is_text);
    omitted.map(|path| Gap { path: Some(path.clone()), why: NOT_COVERED.into() }).collect()
}

/// How many of a linter's gaps it also had before the change, in what the change leaves alone.
fn old_gaps(ws: &Workspace, change: &Change, run: &Run, gaps: &[Gap]) -> Result<usize> {
    let before = change.base().filter(|base| *base != change.head).or(run.scope.base);
    let Some(before) =
        before.filter(|_| run.reviewer_kind == ReviewerKind::Exhaustive && !gaps.is_empty())
    else {
        return Ok(0);
    };
    let earlier = runs_at_tree(ws, &ws.names()?.all_of(&run.reviewer), before.tree)?;
    let then = earlier.iter().filter(|it| it.has_setup_of(run)).flat_map(|it| &it.coverage.gaps);
    let changes = ws.repo.changes(Some(before.tree), run.scope.head.tree)?;
    Ok(outcome::old_gaps(gaps, then, changes.iter().map(|it| &it.path)))
}

/// Ties a report's findings to the code, and takes the secrets out of all that will be stored.
fn anchor(
    ws: &Workspace,
    change: &Change,
    run: &mut Run,
    report: Report,
    known: KnownSecrets,
) -> Result<Submission> {
    let Report { tool, findings, verdicts, covered, mut gaps, limits, .. } = report;
    run.tool = tool.or(run.tool.take());
    if !matches!(run.ending, Ending::Completed { .. } | Ending::Skipped { .. }) {
        run.coverage.whole = false;
        gaps.push(Gap { path: None, why: UNFINISHED.into() });
    }
    let of_tool =
        run.tool.iter_mut().flat_map(|tool| tool.version.iter_mut().chain([&mut tool.name]));
    for text in gaps.iter_mut().map(|gap| &mut gap.why).chain(of_tool) {
        *text = crate::redact::redact(text).chars().take(NOTE_LENGTH).collect();
    }
    // A quotation without a file is looked for in the change under review.
    let changed = match run.scope.base {
        Some(base) if can_compare(&ws.repo, base)? => {
            changed_between(&ws.repo, Some(base.tree), change.head.tree)?
        }
        _ => Vec::new(),
    };
    let code = SnapshotCode::of(ws, change, changed);
    let paths = findings.iter().filter_map(|finding| finding.path.as_ref()).dedup();
    ws.repo.fetch_missing(&paths.filter_map(|path| code.blob_at(path)).collect_vec())?;
    let findings = known.anchor(run.id, findings, &code);
    code.was_readable()?;
    Ok(Submission { findings, verdicts, covered, gaps, limits })
}

/// Fills in the run's count of findings, coverage and outcome.
fn summarise(
    run: &mut Run,
    submission: &Submission,
    omitted: Vec<Gap>,
    old_gaps: usize,
    prior: &ThreadSet,
) {
    let Submission { findings, covered, gaps, .. } = submission;
    let count = |count: usize| u32::try_from(count).unwrap_or(u32::MAX);
    let suppressed = findings.iter().filter(|it| it.text.claim().suppressed.is_some()).count();
    (run.findings, run.suppressed) = (count(findings.len()), count(suppressed));
    for Kept { section, .. } in prior.kept.iter().filter(|it| it.repeated.is_some()) {
        run.findings += section.findings();
        run.suppressed += section.filtered();
    }
    let unsuppressed = (run.findings - run.suppressed) as usize;
    let Ending::Completed { outcome } = &mut run.ending else { return };
    let changed = prior.code.changed().iter().map(|change| &change.path).chain(&run.scope.paths);
    let implied = || submission.paths().chain(changed).collect::<BTreeSet<_>>().len();
    run.coverage.files = count(covered.as_ref().map_or_else(implied, Vec::len));
    run.coverage.declared = covered.is_some();
    let new_gaps = gaps.len() + omitted.len() - old_gaps;
    run.coverage.gaps = gaps.iter().cloned().chain(omitted).take(STORED_GAPS).collect();
    *outcome = outcome::outcome(*outcome, new_gaps, unsuppressed);
}
