//! `apply`: makes the edits that findings suggest, in the work tree.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use crate::history::{Addressed, unchanged_place};
use crate::model::{FindingId, PlacedEdit, RepoPath, RunId, Snapshot, ThreadId};
use crate::reconcile::{EditableText, NotApplicable, overlap};
use crate::runner::resolve_finding;
use crate::text::{hinted, printable};
use crate::workspace::Workspace;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Applied {
    pub run: RunId,
    pub finding: FindingId,
    pub thread: ThreadId,
    pub path: RepoPath,
    /// At the lines that the file had before.
    pub edits: Vec<PlacedEdit>,
}

/// A file of the work tree, and the edits that it is to get.
struct Target {
    file: PathBuf,
    text: String,
    edits: Vec<PlacedEdit>,
}

/// Makes the edits of all these findings, or of none if any does not fit.
pub fn apply(ws: &Workspace, addresses: &[String]) -> Result<Vec<Applied>> {
    let top = ws.repo.work_dir().ok_or_else(|| {
        hinted("a bare repository has no files to edit", "run this in a work tree")
    })?;
    let findings: Vec<_> = addresses.iter().map(|it| resolve_finding(ws, it)).try_collect()?;
    let now = ws.repo.work_tree_snapshot()?;
    let mut targets = BTreeMap::new();
    let findings = findings.iter().unique_by(|finding| finding.thread.seen);
    let applied = findings.map(|it| plan(ws, top, now, it, &mut targets)).try_collect()?;
    for (path, Target { file, text, edits }) in targets {
        replace(&file, &EditableText::new(&text).with(&edits))
            .with_context(|| format!("cannot write {}", printable(path.as_str())))?;
    }
    Ok(applied)
}

fn plan(
    ws: &Workspace,
    top: &Path,
    now: Snapshot,
    finding: &Addressed,
    targets: &mut BTreeMap<RepoPath, Target>,
) -> Result<Applied> {
    let (thread, address) = (&finding.thread, finding.thread.seen.short());
    let refusal = |why: &str| {
        hinted(format!("{address} {why}"), format!("fix it by hand: git review show {address}"))
    };
    let suggested = &thread.text.claim().edits;
    if suggested.is_empty() {
        return Err(refusal("suggests no edit"));
    }
    let changed = || refusal("is about code that has changed since, so nothing was edited");
    let place = unchanged_place(ws, finding, now)?.ok_or_else(changed)?;
    let (line, path) = (place.line().ok_or_else(changed)?, place.path);
    let mut target = match targets.remove(&path) {
        Some(target) => target,
        None => Target::read(top, &path)?,
    };
    let edits =
        EditableText::new(&target.text).place(line, suggested).map_err(|why| match why {
            NotApplicable::CodeChanged => changed(),
            NotApplicable::AlreadyMade => {
                hinted(format!("{address} is applied already"), "git diff")
            }
        })?;
    // Two findings may suggest the very same edit.
    let more = edits.iter().filter(|it| !target.edits.contains(it)).cloned().collect_vec();
    if more.iter().cartesian_product(&target.edits).any(|(a, b)| overlap(a, b)) {
        let message = format!("{address} edits the same lines as another, so nothing was edited");
        return Err(hinted(message, "apply one of them, and review again"));
    }
    target.edits.extend(more);
    targets.insert(path.clone(), target);
    Ok(Applied {
        run: thread.seen.run,
        finding: thread.seen.finding,
        thread: thread.id(),
        path,
        edits,
    })
}

impl Target {
    /// A fetched record can name any path, so no link is followed.
    fn read(top: &Path, path: &RepoPath) -> Result<Self> {
        let name = printable(path.as_str());
        let file = dunce::canonicalize(top)?.join(path.as_str());
        let unreadable = || format!("cannot read {name} as UTF-8 text");
        let is_plain = dunce::canonicalize(&file).with_context(unreadable)? == file;
        anyhow::ensure!(is_plain, hinted(format!("{name} is a link"), "edit it by hand"));
        let text = std::fs::read_to_string(&file).with_context(unreadable)?;
        Ok(Self { file, text, edits: Vec::new() })
    }
}

/// The file holds uncommitted work, so it is never left half written.
fn replace(file: &Path, text: &str) -> Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(file.parent().context("it has no folder")?)?;
    draft.write_all(text.as_bytes())?;
    draft.as_file().set_permissions(file.metadata()?.permissions())?;
    Ok(draft.persist(file).map(drop)?)
}
