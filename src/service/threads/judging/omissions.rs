//! Changed files that a report's own list of what it covered leaves out.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::Submission;
use crate::model::{Gap, RepoPath, ReviewerKind, Run, Trigger};
use crate::reconcile::Code;
use crate::service::threads::inventory::Inventory;
use crate::workspace::Workspace;

const WHY: &str = "it changed, and the report does not cover it";

/// Whether the reviewer did all that it claims, though that was not the whole change.
pub fn is_omission(gap: &Gap) -> bool {
    gap.why == WHY
}

pub(super) fn omissions(
    ws: &Workspace,
    run: &Run,
    submission: &Submission,
    prior: &Inventory,
) -> Result<Vec<Gap>> {
    let Some(covered) = &submission.covered else { return Ok(Vec::new()) };
    let named = submission.gaps.iter().filter_map(|gap| gap.path.as_ref());
    let accounted =
        covered.iter().chain(submission.paths()).chain(named).chain(&run.coverage.excluded);
    let accounted: BTreeSet<&str> = accounted.map(RepoPath::as_str).collect();
    let is_accounted = |path: &RepoPath| {
        Path::new(path.as_str())
            .ancestors()
            .filter_map(Path::to_str)
            .any(|it| accounted.contains(it))
    };
    // A linter is not expected to read other languages.
    let extensions: BTreeSet<_> = covered.iter().map(extension).collect();
    let is_its_kind =
        |path| run.reviewer_kind == ReviewerKind::Sampled || extensions.contains(&extension(path));
    let outstanding = outstanding(ws, run, prior)?;
    let omitted = run.scope.paths.iter().filter(|path| {
        outstanding.as_ref().is_none_or(|paths| paths.contains(*path))
            && !is_accounted(path)
            && is_its_kind(path)
            && prior.code.blob_at(path).and_then(|blob| prior.code.text(blob)).is_some()
    });
    Ok(omitted.map(|path| Gap { path: Some(path.clone()), why: WHY.into() }).collect())
}

/// An import's scope is its whole branch, of which earlier runs have seen all but these files.
fn outstanding(ws: &Workspace, run: &Run, prior: &Inventory) -> Result<Option<BTreeSet<RepoPath>>> {
    if run.trigger != Trigger::Import || prior.is_first() {
        return Ok(None);
    }
    let mut paths: BTreeSet<_> = prior.code.changed().iter().map(|it| it.path.clone()).collect();
    for &earlier in &prior.runs {
        let gaps = ws.ledger()?.run(earlier)?.into_iter().flat_map(|run| run.coverage.gaps);
        let Some(missed) = gaps.map(|gap| gap.path).collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        paths.extend(missed);
    }
    Ok(Some(paths))
}

fn extension(path: &RepoPath) -> Option<&std::ffi::OsStr> {
    Path::new(path.as_str()).extension()
}
