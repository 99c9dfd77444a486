//! Step 3: judges what a run reported against the threads before it, and stores both.
//!
//! Findings come from a reviewer or from `import`, or for a duplicate run from `reuse`. They are
//! anchored without the `known_secrets`, checked for `omissions`, and put before the matcher. Of the
//! threads that they start, `inherited` marks those that predate the change. `joins` then unites
//! the new judgment with any that it did not know of.

mod import;
mod inherited;
mod joins;
mod known_secrets;
mod omissions;
mod reuse;

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;

pub use import::{ImportRequest, import};
pub use inherited::{Touched, lacks_baseline};
pub use joins::{join_change, store_joins};
pub use known_secrets::{KnownSecrets, redact};
pub use omissions::is_omission;

use super::inventory::{
    Closed, Inventory, SnapshotCode, bring_back, changed_between, setup_of, tools_of,
};
use super::predecessors::{Standpoint, predecessors};
use crate::ledger::Writer;
use crate::model::{
    Cause, Ending, Finding, Gap, Outcome, RepoPath, Report, ReviewerKind, Run, Standing, Thread,
    Verdict,
};
use crate::rules::decisions::split_superseded;

use crate::reconcile::{self, Code, Review};
use crate::workspace::Workspace;
use inherited::Purpose;
use omissions::omissions;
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
pub fn record(ws: &Workspace, run: Run, report: Option<Report>) -> Result<Run> {
    let ledger = ws.ledger()?;
    let writer = ledger.lock()?;
    match ledger.run(run.id)? {
        Some(stored) => Ok(stored),
        None => record_locked(ws, writer, run, report, Purpose::Review),
    }
}

/// Records the review of a snapshot that [`lacks_baseline`] gave.
pub fn record_baseline(ws: &Workspace, run: Run, report: Option<Report>) -> Result<Run> {
    record_locked(ws, ws.ledger()?.lock()?, run, report, Purpose::Baseline)
}

fn record_locked(
    ws: &Workspace,
    mut writer: Writer,
    mut run: Run,
    report: Option<Report>,
    purpose: Purpose,
) -> Result<Run> {
    let is_completed = matches!(run.ending, Ending::Completed { .. });
    let has_findings = report.as_ref().is_some_and(|report| !report.findings.is_empty());
    let originals = reuse::originals(ws, &run)?;
    if is_completed || has_findings || !originals.is_empty() {
        let (submission, prior) = prepare(ws, &mut run, report, &originals)?;
        judge(ws, &mut writer, &run, submission, prior, purpose)?;
    }
    writer.add_run(&run)?;
    writer.commit(&format!("Record run {} by {}", run.id.short(), run.reviewer))?;
    join_change(ws, &run)?;
    Ok(run)
}

/// The two sides of a judgment: what the run says, and its reviewer's threads before it.
fn prepare<'a>(
    ws: &'a Workspace,
    run: &mut Run,
    report: Option<Report>,
    originals: &[Original],
) -> Result<(Submission, Inventory<'a>)> {
    let at = Standpoint::of(&run.scope);
    let reviewer = ws.names()?.current(&run.reviewer).clone();
    let mut others = predecessors(ws, &at)?;
    let mut own = others.remove(&reviewer).unwrap_or_default();
    // After a revert, it is for this judgment to say which threads have come back. But it cannot
    // tell that of the uncertain ones, whose code was gone already.
    let twin = own.twin.take().map(|twin| ws.ledger()?.live(twin.id)).transpose()?;
    let mut doubted = twin.unwrap_or_default();
    doubted.retain(|thread| matches!(thread.standing, Standing::Uncertain { .. }));
    let is_sampled = run.reviewer_kind == ReviewerKind::Sampled;
    let anchored = |report| {
        // A linter points at its own secrets again.
        let reviewers = others.values().chain(is_sampled.then_some(&own));
        anchor(ws, run, report, KnownSecrets::among(ws, &at, reviewers)?)
    };
    let reported = report.map(anchored).transpose()?;

    let reused =
        originals.iter().flat_map(|it| &it.threads).chain(&doubted).filter_map(Thread::path);
    let paths = reported.iter().flat_map(Submission::paths).chain(reused.dedup());
    let closed = Closed::Near(paths.cloned().collect());
    let mut prior = Inventory::load(ws, &at, reviewer, own, closed)?;
    bring_back(&mut prior.threads, doubted);
    let changed = prior.code.changed().iter();
    ws.repo.fetch_missing(&changed.filter_map(|change| change.after).collect_vec())?;
    ws.ledger()?.read_texts(prior.threads.iter_mut().map(|thread| &mut thread.text))?;

    let (omitted, submission) = match reported {
        Some(reported) => (omissions(ws, run, &reported, &prior)?, reported),
        None => (Vec::new(), reuse::submission(run, originals, &mut prior)),
    };
    summarise(run, &submission, omitted, &prior);
    Ok((submission, prior))
}

fn judge(
    ws: &Workspace,
    writer: &mut Writer,
    run: &Run,
    submission: Submission,
    mut prior: Inventory,
    purpose: Purpose,
) -> Result<()> {
    let threads = std::mem::take(&mut prior.threads);
    let ids = threads.iter().flat_map(Thread::ids).collect_vec();
    let (decisions, _) = split_superseded(ws.ledger()?.decisions(&ids)?);
    let review = Review {
        kind: run.reviewer_kind,
        tool: &tools_of(run),
        setup: setup_of(run),
        findings: submission.findings,
        verdicts: &submission.verdicts,
        covered: submission.covered.as_deref(),
        gaps: &submission.gaps,
        decisions: &decisions,
    };
    let mut ruling = reconcile::judge(threads, review, &prior.code);
    if matches!(run.ending, Ending::Skipped { .. }) {
        reuse::unname(&mut ruling.entries);
    }
    inherited::mark(ws, run, purpose, &prior, &mut ruling.threads)?;
    let lineage = Standpoint::of(&run.scope).lineage(ws)?;
    prior.store(writer, Cause::Run(run.id), lineage, ruling)
}

/// Ties a report's findings to the code, and takes the secrets out of all that will be stored.
fn anchor(
    ws: &Workspace,
    run: &mut Run,
    report: Report,
    known: KnownSecrets,
) -> Result<Submission> {
    let Report { tool, findings, verdicts, covered, mut gaps, .. } = report;
    run.tool = tool.or(run.tool.take());
    if !matches!(run.ending, Ending::Completed { .. } | Ending::Skipped { .. }) {
        gaps.push(Gap { path: None, why: "the run did not finish".into() });
    }
    let of_tool =
        run.tool.iter_mut().flat_map(|tool| tool.version.iter_mut().chain([&mut tool.name]));
    for text in gaps.iter_mut().map(|gap| &mut gap.why).chain(of_tool) {
        *text = crate::redact::redact(text).chars().take(NOTE_LENGTH).collect();
    }
    // A quotation without a file is looked for in the change under review.
    let (base, tree) = (run.scope.base.map(|base| base.tree), run.scope.head.tree);
    let changed = match base.filter(|&base| ws.repo.has_tree(base)) {
        Some(base) => changed_between(&ws.repo, Some(base), tree)?,
        None => Vec::new(),
    };
    let code = SnapshotCode::new(ws, tree, changed);
    let paths = findings.iter().filter_map(|finding| finding.path.as_ref()).dedup();
    ws.repo.fetch_missing(&paths.filter_map(|path| code.blob_at(path)).collect_vec())?;
    let findings = known.anchor(run.id, findings, &code);
    code.was_readable()?;
    Ok(Submission { findings, verdicts, covered, gaps })
}

/// Fills in the run's count of findings, coverage and outcome.
fn summarise(run: &mut Run, submission: &Submission, omitted: Vec<Gap>, prior: &Inventory) {
    let Submission { findings, covered, gaps, .. } = submission;
    let count = |count: usize| u32::try_from(count).unwrap_or(u32::MAX);
    run.findings = count(findings.len());
    let Ending::Completed { outcome } = &mut run.ending else { return };
    let changed = prior.code.changed().iter().map(|change| &change.path).chain(&run.scope.paths);
    let implied = || submission.paths().chain(changed).collect::<BTreeSet<_>>().len();
    run.coverage.files = count(covered.as_ref().map_or_else(implied, Vec::len));
    run.coverage.declared = covered.is_some();
    run.coverage.gaps = gaps.iter().cloned().chain(omitted).take(STORED_GAPS).collect();
    *outcome = if !run.coverage.gaps.is_empty() {
        Outcome::Partial
    } else if findings.iter().any(|finding| finding.text.claim().suppressed.is_none()) {
        Outcome::Findings
    } else if *outcome == Outcome::NothingToReview {
        Outcome::NothingToReview
    } else {
        Outcome::Clean
    };
}
