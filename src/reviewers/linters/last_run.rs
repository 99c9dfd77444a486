//! A linter that judges each file alone need only check the files that differ from an earlier run.
//! The ledger has what it said of the others.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;

use super::super::setup::{python_package_folders, stamp};
use super::super::{ReviewJob, trusted};
use super::settings::{LinterSettings, is_among};
use super::{LinterCall, PlannedCall};
use crate::model::{RepoPath, Report, Reported, Run, ShortHash, Unchanged};
use crate::redact::points_at_secret;

/// The files that a run is to check, and the earlier run that speaks for most of them.
pub(super) struct LastRun {
    /// Stands for all that bears on a file's findings, but for its content.
    state: ShortHash,
    planned: BTreeSet<RepoPath>,
    /// With the planned files that have changed since.
    earlier: Option<(Run, BTreeSet<RepoPath>)>,
}

impl LastRun {
    /// `None` unless the linter can check some files by themselves.
    pub fn of(calls: &[PlannedCall], settings: &LinterSettings) -> Result<Option<Self>> {
        let Some((first, _)) = calls.first().filter(|it| it.0.linter.can_check_some_files()) else {
            return Ok(None);
        };
        let (job, files) = (first.job, first.files);
        let planned: BTreeSet<RepoPath> =
            calls.iter().flat_map(|(_, planned)| planned.iter().flatten()).cloned().collect();
        if !planned.iter().all(|path| files.contains_key(path)) {
            return Ok(None);
        }

        let mut state =
            vec![names(first, |_| true), ShortHash::of(planned.iter().map(RepoPath::as_str))];
        for (call, _) in calls {
            state.push(circumstances(call, settings)?);
        }
        let state = ShortHash::of(state);

        // A link has no content of its own, and is checked every time.
        let links = planned.iter().filter(|it| files.get(it).is_some_and(|it| !it.mode.is_file()));
        let earlier = nearest(job, state)?.map(|(run, changed)| {
            let changed = changed.into_iter().filter(|it| planned.contains(it));
            (run, changed.chain(links.cloned()).collect())
        });
        Ok(Some(Self { state, planned, earlier }))
    }

    /// The files that have to be checked, or `None` for all.
    pub fn changed(&self) -> Option<&BTreeSet<RepoPath>> {
        self.earlier.as_ref().map(|(_, changed)| changed)
    }

    /// A secret that is new to the linter has to be taken out of its findings in all other files too.
    /// Returns whether this report therefore has to give way to one of all files.
    pub fn widen_for_secret(&mut self, job: &ReviewJob, report: &Report) -> Result<bool> {
        let Some((run, _)) = &self.earlier else { return Ok(false) };
        let trees = [run.scope.head.tree, job.request.scope.head.tree];
        for Reported { path, span, .. } in report.findings.iter().filter(|it| points_at_secret(it))
        {
            let Some((path, span)) = path.as_ref().zip(*span) else { continue };
            let [then, now] = trees.map(|tree| trusted::read(job.repo, tree, path));
            let (then, now) = (then?.unwrap_or_default(), now?.unwrap_or_default());
            let line = now.split(|&it| it == b'\n').nth(span.line.saturating_sub(1) as usize);
            if !then.split(|&it| it == b'\n').any(|it| Some(it) == line) {
                self.earlier = None;
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Says in a report which run speaks for the other files, and whether it can do so itself later.
    pub fn complete(self, report: &mut Report) {
        let is_planned =
            |path: &Option<RepoPath>| path.as_ref().is_some_and(|it| self.planned.contains(it));
        if let Some((run, checked)) = self.earlier {
            let is_unchanged = |path: &Option<RepoPath>| {
                is_planned(path) && path.as_ref().is_some_and(|it| !checked.contains(it))
            };
            report.findings.retain(|it| !is_unchanged(&it.path));
            report.gaps.retain(|it| !is_unchanged(&it.path));
            report.gaps.extend(run.coverage.gaps.into_iter().filter(|it| is_unchanged(&it.path)));
            report.unchanged = Some(Unchanged { since: run.id, checked });
        }
        // Findings are numbered by their order, which must not depend on what was checked.
        report.findings.sort_by(|a, b| a.path.cmp(&b.path));
        report.gaps.sort_by(|a, b| a.path.cmp(&b.path));

        // A later run builds on this report only if every finding and gap is in a planned file.
        // For any other, it could not tell when that is out of date.
        let mut places = (report.findings.iter().map(|it| &it.path))
            .chain(report.gaps.iter().map(|it| &it.path));
        report.state = places.all(is_planned).then_some(self.state);
    }
}

/// The files that a call will check. The linter is not asked again while only those of its own kind
/// are edited: any other file may be a list of what to leave out.
pub(super) fn planned_files(
    call: &LinterCall,
    settings: &LinterSettings,
) -> Result<Option<Vec<RepoPath>>> {
    let (linter, job) = (call.linter, call.job);
    if linter.takes_files() || !linter.can_check_some_files() {
        return call.planned_files();
    }
    let key = [names(call, |path| linter.usually_checks(path)), circumstances(call, settings)?];
    let name = format!("planned files {} {}", job.reviewer.name, call.folder);
    let memo = job.repo.named_memo(&name, ShortHash::of(key).to_string());
    // A run that builds on no other, as with `--force`, takes nothing for granted.
    if let Some(known) = memo.get().filter(|_| !job.request.earlier.is_empty()) {
        return Ok(known);
    }
    let planned = call.planned_files()?;
    // What was listed in a checkout that has lost files must not outlive this run.
    if call.files.keys().all(|path| call.top.join(path.as_str()).symlink_metadata().is_ok()) {
        memo.set(&planned);
    }
    Ok(planned)
}

/// A hash of all files. It leaves out the content of the plain ones that `may_differ`.
fn names(call: &LinterCall, may_differ: impl Fn(&RepoPath) -> bool) -> ShortHash {
    ShortHash::of(call.files.iter().map(|(path, entry)| {
        let bears_on_others = !entry.mode.is_file()
            || path.file_name() == ".gitattributes"
            || is_among(call.linter.all_settings(), path);
        let blob = (bears_on_others || !may_differ(path)).then_some(entry.blob);
        let blob = blob.as_ref().map_or(&[][..], AsRef::as_ref);
        [path.as_str().as_bytes(), b"\0", entry.mode.octal().as_bytes(), blob].concat()
    }))
}

/// A hash of all that bears on a call, but for the files.
fn circumstances(call: &LinterCall, settings: &LinterSettings) -> Result<ShortHash> {
    let (linter, job) = (call.linter, call.job);
    // Installing a plugin touches these folders, and leaves the linter's version as it is.
    let touched =
        call.installed.folders.iter().flat_map(|it| {
            it.ancestors().take(2).map(PathBuf::from).chain(python_package_folders(it))
        });
    let stamps = touched.map(|it| stamp(&it)).sorted().collect_vec();
    let variables = linter.env.iter().chain(&job.reviewer.env).map(std::env::var_os);
    Ok(ShortHash::of([format!(
        "{} {linter:?} {} {} {} {} {stamps:?} {:?}",
        env!("CARGO_PKG_VERSION"),
        call.installed.version(job.repo, job.reviewer, linter)?,
        job.reviewer.policy(),
        settings.hash,
        settings.of_the_user(linter)?,
        variables.collect_vec(),
    )]))
}

/// Of the earlier runs in this state, the branch's latest, or else the one with the fewest changes
/// since. With it come the paths of those changes.
fn nearest(job: &ReviewJob, state: ShortHash) -> Result<Option<(Run, Vec<RepoPath>)>> {
    let scope = job.request.scope;
    let runs = job.request.earlier.iter().filter(|it| it.state == state && scope.base.is_some());
    let runs = runs.map(|it| &it.run).collect_vec();
    let of_branch = runs.iter().find(|run| run.scope.change == scope.change);
    let with_changes = |run: &&Run| {
        let changes = job.repo.changes(Some(run.scope.head.tree), scope.head.tree)?;
        anyhow::Ok(((*run).clone(), changes.into_iter().map(|it| it.path).collect_vec()))
    };
    let candidates = of_branch.map_or(&runs[..], std::slice::from_ref).iter().map(with_changes);
    candidates.process_results(|all| all.min_by_key(|(_, changed)| changed.len()))
}
