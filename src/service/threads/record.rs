//! Stores an ended run together with its judgment.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;

use super::code::SnapshotCode;
use super::distant_fixes::DistantFixes;
use super::joins::join_change;
use super::known_secrets::KnownSecrets;
use super::omissions::omissions;
use super::predecessors::{Predecessors, predecessors};
use super::standpoint::Standpoint;
use super::state::{Closed, State};
use super::{inherited, reuse};
use crate::ledger::Writer;
use crate::model::{
    Cause, Ending, Finding, Gap, Mark, Outcome, RepoPath, Report, ReviewerKind, Run, Thread,
    Verdict,
};
use crate::policy::decisions::split_superseded;
use crate::policy::secrets::redact;
use crate::reconcile::{self, Code, Review};
use crate::service::Workspace;

/// A run's record names this many gaps at most. The judgment weighs them all.
const STORED_GAPS: usize = 200;
const NOTE_LENGTH: usize = 500;

/// What a run puts before the matcher.
#[derive(Default)]
pub(super) struct Submission {
    pub findings: Vec<Finding>,
    pub verdicts: Vec<Verdict>,
    pub covered: Option<Vec<RepoPath>>,
    pub gaps: Vec<Gap>,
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
        None => record_locked(ws, writer, run, report),
    }
}

pub(super) fn record_locked(
    ws: &Workspace,
    mut writer: Writer,
    mut run: Run,
    report: Option<Report>,
) -> Result<Run> {
    let is_completed = matches!(run.ending, Ending::Completed { .. });
    let has_findings = report.as_ref().is_some_and(|report| !report.findings.is_empty());
    let originals = reuse::originals(ws, &run)?;
    if is_completed || has_findings || !originals.is_empty() {
        judge(ws, &mut writer, &mut run, report, &originals)?;
    }
    writer.add_run(&run)?;
    writer.commit(&format!("Record run {} by {}", run.id.short(), run.reviewer))?;
    join_change(ws, &run)?;
    Ok(run)
}

fn judge(
    ws: &Workspace,
    writer: &mut Writer,
    run: &mut Run,
    report: Option<Report>,
    originals: &[reuse::Original],
) -> Result<()> {
    let ledger = ws.ledger()?;
    let at = Standpoint::of(&run.scope);
    let reviewer = ws.names()?.current(&run.reviewer).clone();
    let from = predecessors(ws, &at)?.remove(&reviewer).unwrap_or_default();
    // Whether a thread has come back is for this judgment to say.
    let from = Predecessors { twin: None, ..from };
    let reported = report.map(|report| anchor(ws, run, report)).transpose()?;

    let places = reported.iter().flat_map(|it| &it.findings).filter_map(|it| it.place.as_ref());
    let reused = originals.iter().flat_map(|it| &it.threads).filter_map(Thread::path);
    let mut paths: BTreeSet<_> =
        places.map(|place| &place.path).chain(reused).dedup().cloned().collect();
    let is_sampled = run.reviewer_kind == ReviewerKind::Sampled;
    let mut distant = is_sampled.then(|| DistantFixes::before(ledger, &from)).transpose()?;
    paths.extend(distant.iter().flat_map(|fixes| fixes.0.iter().cloned()));
    let mut state = State::load(ws, &at, from, Closed::Near(paths))?;
    let changed = state.code.changed().iter();
    ws.repo.fetch_missing(&changed.filter_map(|change| change.after).collect_vec())?;
    state.read_texts()?;
    let omitted =
        reported.as_ref().map(|it| omissions(ws, run, it, &state)).transpose()?.unwrap_or_default();
    let submission = match reported {
        Some(reported) => reported,
        None => reuse::submission(run, originals, &mut state),
    };
    summarise(run, &submission, omitted, &state);

    let prior = std::mem::take(&mut state.threads);
    let ids = prior.iter().flat_map(Thread::ids).collect_vec();
    let (decisions, _) = split_superseded(ledger.decisions(&ids)?);

    let review = Review {
        kind: run.reviewer_kind,
        setup: setup_of(run),
        findings: submission.findings,
        verdicts: &submission.verdicts,
        covered: submission.covered.as_deref(),
        gaps: &submission.gaps,
        decisions: &decisions,
    };
    let mut ruling = reconcile::judge(prior, review, &state.code);
    inherited::mark(ws, run, &state, &mut ruling.threads)?;
    distant.iter_mut().for_each(|fixes| fixes.add(&ruling.threads));
    let id = state.store(writer, &reviewer, Cause::Run(run.id), at.lineage(ws)?, ruling)?;
    distant.iter().for_each(|fixes| fixes.remember(ledger, id));
    Ok(())
}

/// Changes with the reviewer's settings and with its version.
pub(super) fn setup_of(run: &Run) -> Mark {
    let version = run.tool.as_ref().and_then(|tool| tool.version.as_deref());
    Mark::of([run.keys.policy.as_ref(), version.unwrap_or_default().as_bytes()])
}

fn anchor(ws: &Workspace, run: &mut Run, report: Report) -> Result<Submission> {
    let Report { tool, findings, verdicts, covered, mut gaps, .. } = report;
    run.tool = tool.or(run.tool.take());
    if !matches!(run.ending, Ending::Completed { .. } | Ending::Skipped { .. }) {
        gaps.push(Gap { path: None, why: "the run did not finish".into() });
    }
    let of_tool =
        run.tool.iter_mut().flat_map(|tool| tool.version.iter_mut().chain([&mut tool.name]));
    for text in gaps.iter_mut().map(|gap| &mut gap.why).chain(of_tool) {
        *text = redact(text).chars().take(NOTE_LENGTH).collect();
    }
    let tree = run.scope.head.tree;
    // A quotation without a file is looked for in the change under review.
    let changed = run.scope.base.filter(|base| ws.repo.has_tree(base.tree));
    let changed = changed.map(|base| super::code::changed_between(&ws.repo, Some(base.tree), tree));
    let code = SnapshotCode::new(ws, tree, changed.transpose()?.unwrap_or_default());
    let paths = findings.iter().filter_map(|finding| finding.path.as_ref()).dedup();
    ws.repo.fetch_missing(&paths.filter_map(|path| code.blob_at(path)).collect_vec())?;
    let repeats_itself = (run.reviewer_kind == ReviewerKind::Exhaustive).then_some(&run.reviewer);
    let secrets = KnownSecrets::at(ws, &Standpoint::of(&run.scope), repeats_itself)?;
    let findings = secrets.anchor(run.id, findings, &code);
    code.was_readable()?;
    Ok(Submission { findings, verdicts, covered, gaps })
}

fn summarise(run: &mut Run, submission: &Submission, omitted: Vec<Gap>, state: &State) {
    let Submission { findings, covered, gaps, .. } = submission;
    let count = |count: usize| u32::try_from(count).unwrap_or(u32::MAX);
    run.findings = count(findings.len());
    let Ending::Completed { outcome } = &mut run.ending else { return };
    let reported_on = findings.iter().filter_map(|it| it.place.as_ref()).map(|place| &place.path);
    let changed = state.code.changed().iter().map(|change| &change.path).chain(&run.scope.paths);
    let implied = || reported_on.dedup().chain(changed).collect::<BTreeSet<_>>().len();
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
