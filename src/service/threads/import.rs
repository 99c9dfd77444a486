//! `import`: a report that was made elsewhere becomes a run.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;

use crate::formats::{self, ReadError, Root};
use crate::history::{Purpose, change, keys, record_locked};
use crate::model::{
    Change, CommitId, Ending, Key, Linter, Outcome, RepoPath, Report, ReviewerKind, ReviewerName,
    Run, RunView, Scope, Tool, Trigger,
};
use crate::reviewers::TreeFiles;
use crate::rules::outcome::omitted;
use crate::runner::RunViewer;
use crate::text::hinted;
use crate::workspace::Workspace;

#[derive(Clone, Debug, Default)]
pub struct ImportRequest {
    pub commit: Option<String>,
    /// By default, the tool that the report names.
    pub reviewer: Option<ReviewerName>,
    /// By default, what the report's format implies.
    pub kind: Option<ReviewerKind>,
    /// Files or folders that the report covers, beside those that it names.
    pub covered: Vec<RepoPath>,
    pub change: Option<String>,
}

/// A log which says that its tool did not analyse becomes a failed run.
pub fn import(ws: &Workspace, request: ImportRequest, bytes: Vec<u8>) -> Result<RunView> {
    let mut commit = match &request.commit {
        Some(rev) => ws.repo.resolve(rev)?,
        None => ws
            .repo
            .head()?
            .ok_or_else(|| hinted("there is no commit to import a report for", "commit first"))?,
    };
    let mut outcome = read(ws, &request, commit, &bytes)?;
    let named = outcome.as_ref().ok().filter(|_| request.commit.is_none());
    if let Some(other) = named.map(|it| other_commit(ws, it, commit)).transpose()?.flatten() {
        (commit, outcome) = (other, read(ws, &request, other, &bytes)?);
    }
    let mut change = change::holding(ws, ws.repo.snapshot(commit)?)?;
    change.name = request.change.or(change.name);
    let scope = scope_of(ws, &change)?;
    let content = Key::of([&bytes]);
    let (mut report, ending) = match outcome {
        Ok(report) => (Some(report), Ending::Completed { outcome: Outcome::Clean }),
        Err(ReadError::Unreadable(error)) => return Err(error.into()),
        Err(error) => (None, Ending::Failed { cause: error.to_string() }),
    };
    drop(bytes);
    if let Some(report) = report.as_mut().filter(|_| !request.covered.is_empty()) {
        report.covered.get_or_insert_default().extend(request.covered.iter().cloned());
    }

    let reviewer = request
        .reviewer
        .map_or_else(|| name_of(report.as_ref().and_then(|it| it.tool.as_ref())), Ok)?;
    let kind =
        request.kind.or(report.as_ref().map(|it| it.kind)).unwrap_or(ReviewerKind::Exhaustive);
    let policy = Key::of(["import", kind.as_str()]);
    let mut run = keys::new_run(ws, &reviewer, kind, policy, scope, Trigger::Import)?;
    let parts = [run.keys.snapshot.as_ref(), content.as_ref(), reviewer.as_str().as_bytes()];
    run.keys.snapshot =
        Key::of(parts.into_iter().chain(request.covered.iter().map(|it| it.as_str().as_bytes())));
    let covered = report.iter().flat_map(|it| it.covered.iter().flatten());
    run.coverage.whole = names_whole_tree(ws, &change, kind, &covered.cloned().collect_vec())?;
    let run = store(ws, &change, run.with_ending(ending), report)?;
    RunViewer::new(ws)?.ended(&run)
}

/// Whether the files and folders that a report `covered` take in all files of their kinds.
fn names_whole_tree(
    ws: &Workspace,
    change: &Change,
    kind: ReviewerKind,
    covered: &[RepoPath],
) -> Result<bool> {
    if covered.iter().any(|it| matches!(it.as_str(), "" | ".")) {
        return Ok(true);
    } else if covered.is_empty() || kind == ReviewerKind::Sampled {
        return Ok(false);
    }
    let files = ws.repo.changes(None, change.head.tree)?;
    let paths = || files.iter().map(|it| &it.path);
    let named: BTreeSet<_> = covered.iter().collect();
    // A folder does not tell which kinds of file the tool reads.
    let names_only_files = paths().filter(|it| named.contains(it)).count() == named.len();
    Ok(names_only_files && omitted(kind, paths(), covered, [].iter()).is_empty())
}

/// The report is taken to be of the whole branch, or on the default branch, of its last commit.
fn scope_of(ws: &Workspace, change: &Change) -> Result<Scope> {
    let parent = ws
        .repo
        .existing_commit(change.head.commit)?
        .parents
        .first()
        .map(|&it| ws.repo.snapshot(it));
    let base = change.base().filter(|base| *base != change.head).or(parent.transpose()?);
    Ok(Scope { base, change: change.name.clone(), head: change.head, paths: Vec::new() })
}

fn read(
    ws: &Workspace,
    request: &ImportRequest,
    commit: CommitId,
    bytes: &[u8],
) -> Result<Result<Report, ReadError>> {
    let root = Root {
        dir: ws.repo.home_dir(),
        prefix: ws.repo.prefix(),
        scanned: &request.covered,
        files: &TreeFiles { repo: &ws.repo, tree: ws.repo.snapshot(commit)?.tree },
        linter: request.reviewer.as_ref().and_then(|it| Linter::called(it.as_str())).cloned(),
    };
    Ok(formats::read(bytes, &root))
}

/// The commit that a report says it is about, unless that is `head`.
fn other_commit(ws: &Workspace, report: &Report, head: CommitId) -> Result<Option<CommitId>> {
    let is_id = |it: &&String| it.len() >= 7 && it.bytes().all(|byte| byte.is_ascii_hexdigit());
    let named = report.commits.iter().filter(is_id).map(|it| it.to_lowercase()).collect_vec();
    let Some(first) =
        named.first().filter(|_| !named.iter().any(|it| head.to_string().starts_with(it)))
    else {
        return Ok(None);
    };
    named.iter().find_map(|it| ws.repo.resolve(it).ok()).map(Some).ok_or_else(|| {
        let message =
            format!("the report is about commit {first:.12}, which this clone does not have");
        hinted(message, "fetch it, or say which commit has the same code: --commit HEAD")
    })
}

/// The same report for the same snapshot is stored as a duplicate of the first.
fn store(ws: &Workspace, change: &Change, mut run: Run, report: Option<Report>) -> Result<Run> {
    let ledger = ws.ledger()?;
    let writer = ledger.lock()?;
    let key = run.keys.snapshot;
    let is_original = |earlier: &Run| earlier.ending.is_complete() && earlier.keys.snapshot == key;
    match ledger.runs_with_key(key)?.into_iter().find(is_original) {
        Some(original) => run.ending = Ending::Skipped { key, originals: vec![original.id] },
        None => run.usage = report.as_ref().map(|report| report.usage).unwrap_or_default(),
    }
    record_locked(ws, writer, change, run, report, Purpose::Review)
}

fn name_of(tool: Option<&Tool>) -> Result<ReviewerName> {
    let words = tool.iter().flat_map(|tool| tool.name.split(|c: char| !c.is_ascii_alphanumeric()));
    let name = words.filter(|word| !word.is_empty()).join("-");
    Ok(name.parse().or_else(|_| "import".parse())?)
}
