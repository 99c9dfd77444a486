//! Running any linter of the table: for the whole tree, under the default branch's settings for it.

mod call;
mod clippy;
mod installed;
mod last_run;
mod settings;
mod silenced;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;

pub(super) use installed::{InstalledLinter, is_installed, setup, used_by_project};
pub(super) use settings::files_of;

use super::project::{self, Files, InstalledLinks};
use super::{ReviewJob, trusted};
use crate::model::{
    Gap, Linter, Program, RepoPath, Report, Reviewer, ReviewerKind, ShortHash, Tool, TreeId,
};
use crate::platform::with_slashes;
use crate::repo::{FileChange, FileMode, Repo};
use call::LinterCall;
use last_run::LastRun;
use settings::{LinterSettings, is_among};

/// A folder's call, with the files that it will check if those are known.
type PlannedCall<'a> = (LinterCall<'a>, Option<Vec<RepoPath>>);

pub(super) fn review(job: &mut ReviewJob, linter: &Arc<Linter>) -> Result<()> {
    let (repo, reviewer) = (job.repo, job.reviewer);
    let tree = reviewer.trusted_tree.unwrap_or(job.request.scope.head.tree);
    let settings = LinterSettings::of(repo, reviewer, linter, tree)?;
    job.check_out()?;
    let restored = restore_settings(job, linter, &settings)?;
    let (top, files) = (dunce::canonicalize(job.request.checkout)?, &restored.files);
    project::remove_outward_links(&top, files)?;
    let links = InstalledLinks::make(repo, &top, files)?;
    let folders = settings::folders(reviewer, linter, &settings.configured, files);

    let mut calls = Vec::new();
    let mut report = in_each(job, &folders, |folder| {
        let installed = InstalledLinter::require(repo, linter, folder, &settings.configured)?;
        let call = LinterCall { job, linter, installed, top: &top, folder, files };
        let planned = last_run::planned_files(&call, &settings)?;
        calls.push((call, planned));
        Ok(Report::empty(ReviewerKind::Exhaustive))
    })?;
    if report.gaps.is_empty() && calls.iter().all(|it| is_untouched(it, &settings)) {
        return Ok(());
    }
    let _alone = job.wait_for_turn(&linter.command)?;
    let run = |calls: &[&PlannedCall], only: Option<&BTreeSet<RepoPath>>| {
        let folders = calls.iter().map(|(call, _)| call.folder.clone()).collect_vec();
        let mut calls = calls.iter();
        let mut whole = in_each(job, &folders, |_| {
            let Some((call, planned)) = calls.next() else {
                return Ok(Report::empty(ReviewerKind::Exhaustive));
            };
            let mut report = call.report(planned.as_deref(), only)?;
            keep_own(&mut report, call, &settings.folders, &links);
            Ok(report)
        })?;
        // Two calls may report the same thing, as for a header that both include.
        whole.findings = whole.findings.into_iter().unique().collect();
        whole.gaps = whole.gaps.into_iter().unique_by(|it| it.path.clone()).collect();
        whole.covered = whole.covered.map(|it| it.into_iter().unique().collect());
        anyhow::Ok(whole)
    };
    let versions: Vec<_> =
        calls.iter().map(|it| it.0.installed.version(repo, reviewer, linter)).try_collect()?;
    let mut last_run = LastRun::of(&calls, &settings)?;
    let all = calls.iter().collect_vec();
    let mut found = run(&all, last_run.as_ref().and_then(LastRun::changed))?;
    if last_run.as_mut().map_or(Ok(false), |it| it.widen_for_secret(job, &found))? {
        found = run(&all, None)?;
    }
    report.append(found);
    add_silenced(job, &mut report, &calls, last_run.as_ref().and_then(LastRun::changed), run)?;
    if let Some(last_run) = last_run {
        last_run.complete(&mut report);
    }

    let version = versions.iter().filter_map(|it| it.split(' ').next()).unique().join(", ");
    let mark = settings_mark(repo, linter, &settings, files, &report)?;
    drop(calls);
    // A finding that goes when the settings change was not fixed, so they count as the version.
    let version = Some(format!("{version}, settings {}", mark.short()));
    job.tool = Some(Tool { name: linter.name.clone(), version });
    // These gaps are about this change, and a later run must not take them over.
    report.state = report.state.filter(|_| restored.gaps.is_empty());
    report.gaps.extend(restored.gaps);
    job.conclude(report);
    Ok(())
}

/// One report of all folders. A failure in some of them is a gap there.
fn in_each<'f>(
    job: &ReviewJob,
    folders: &'f [RepoPath],
    mut work: impl FnMut(&'f RepoPath) -> Result<Report>,
) -> Result<Report> {
    let (mut whole, mut failures) = (Report::empty(ReviewerKind::Exhaustive), 0);
    for folder in folders {
        match work(folder) {
            Ok(report) => whole.append(report),
            Err(error)
                if failures + 1 == folders.len() || job.supervisor.stopped.get().is_some() =>
            {
                return Err(error);
            }
            Err(error) => {
                failures += 1;
                let path = Some(folder.clone()).filter(|it| !it.as_str().is_empty());
                whole.gaps.push(Gap { path, why: super::cause(&error, &job.secrets) });
            }
        }
    }
    Ok(whole)
}

/// Whether the change leaves alone all that the linter would read.
fn is_untouched((call, planned): &PlannedCall, settings: &LinterSettings) -> bool {
    let linter = call.linter;
    let reads_no_others = linter.alone || !linter.interpreters.is_empty();
    let Some(planned) = planned.as_ref().filter(|_| reads_no_others) else { return false };
    let planned: BTreeSet<_> = planned.iter().collect();
    call.job.request.scope.base.is_some()
        && call.job.changes.iter().all(|FileChange { path, after, .. }| {
            after.is_some()
                && !planned.contains(path)
                && !linter.usually_checks(path)
                && !is_among(linter.all_settings(), path)
                && !settings.loaded.iter().any(|it| path.is_within(it))
        })
}

fn restore_settings(
    job: &ReviewJob,
    linter: &Linter,
    settings: &LinterSettings,
) -> Result<trusted::Restored> {
    let (repo, trusted) = (job.repo, job.reviewer.trusted_tree);
    let is_settings = |change: &FileChange| {
        // A committed package could stand in for a plugin.
        let is_package = change.path.as_str().split('/').any(|it| it == "node_modules")
            || settings.packages.iter().any(|it| change.path.is_within(it));
        Ok(is_package
            || settings::is_reconfigured_by(repo, linter, change)?
                && !(change.after.is_none()
                    && is_in_new_project(repo, linter, trusted, &change.path)?))
    };
    trusted::restore(job, &settings.loaded, is_settings, |path| linter.usually_checks(path))
}

/// A project that the default branch lacks would not be checked at all without its own settings.
fn is_in_new_project(
    repo: &Repo,
    linter: &Linter,
    trusted: Option<TreeId>,
    path: &RepoPath,
) -> Result<bool> {
    let markers = linter.projects.iter().filter(|it| linter.settings.contains(it));
    for marker in markers.filter_map(|name| RepoPath::joined(path.folder(), name)) {
        if trusted.map(|tree| repo.entry_at(tree, &marker)).transpose()?.flatten().is_none() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Leaves out what it says of other people's code, and of a project inside this one, which gets a
/// run of its own. What it says of a link is about the file that the link leads to.
fn keep_own(report: &mut Report, call: &LinterCall, projects: &[RepoPath], links: &InstalledLinks) {
    let inner =
        projects.iter().filter(|it| *it != call.folder && it.is_within(call.folder)).collect_vec();
    let is_own = |path: &mut Option<RepoPath>| {
        let Some(path) = path else { return true };
        if call.files.get(path).is_some_and(|it| it.mode == FileMode::Link) {
            *path = link_target(call.top, path).unwrap_or(path.clone());
        }
        let is_package = |part: &str| {
            ["node_modules", "site-packages"].contains(&part) || part.ends_with(".submodules")
        };
        let is_foreign = links.hold(path)
            || !call.files.contains_key(path) && path.as_str().split('/').any(is_package);
        !is_foreign && !inner.iter().any(|it| path.is_within(it))
    };
    report.findings.retain_mut(|it| is_own(&mut it.path));
    report.gaps.retain_mut(|it| is_own(&mut it.path));
    report.covered.iter_mut().for_each(|paths| paths.retain(|it| !links.hold(it)));
}

fn link_target(top: &Path, link: &RepoPath) -> Option<RepoPath> {
    let target = dunce::canonicalize(top.join(link.as_str())).ok()?;
    Some(with_slashes(target.strip_prefix(top).ok()?.to_str()?).as_str().into())
}

fn add_silenced(
    job: &ReviewJob,
    report: &mut Report,
    calls: &[PlannedCall],
    changed: Option<&BTreeSet<RepoPath>>,
    run: impl Fn(&[&PlannedCall], Option<&BTreeSet<RepoPath>>) -> Result<Report>,
) -> Result<()> {
    let Some((first, _)) = calls.first().filter(|_| report.gaps.iter().all(|it| it.path.is_some()))
    else {
        return Ok(());
    };
    let covered = report.covered.iter().flatten();
    let covered = covered.filter(|path| first.files.get(path).is_some_and(|it| it.mode.is_file()));
    let files = covered.chain(calls.iter().flat_map(|(call, _)| call.usual_files()));
    let files = files.filter(|path| changed.is_none_or(|it| it.contains(path)));
    let rewritten = silenced::disable_comments(first.linter, first.top, files)?;
    let again =
        calls.iter().filter(|(call, _)| rewritten.iter().any(|it| it.is_within(call.folder)));
    match run(&again.collect_vec(), first.linter.can_check_some_files().then_some(&rewritten)) {
        Ok(second) => silenced::add(report, second, &rewritten),
        Err(error) if job.supervisor.stopped.get().is_some() => return Err(error),
        Err(error) => {
            let error = error.context("the second run, which finds what comments silence, failed");
            report.gaps.push(Gap { path: None, why: super::cause(&error, &job.secrets) });
        }
    }
    Ok(())
}

/// A hash of all settings that were in force, those of the reviewed code too.
fn settings_mark(
    repo: &Repo,
    linter: &Linter,
    settings: &LinterSettings,
    files: &Files,
    report: &Report,
) -> Result<ShortHash> {
    let mut parts = vec![settings.hash.to_string(), settings.of_the_user(linter)?.to_string()];
    for (path, entry) in files {
        parts.extend(settings::text_of(repo, linter.code_settings.iter(), path, Some(*entry))?);
    }
    // The rules of a registry change by themselves.
    let rules = report.limits.rules.iter().flatten().filter(|_| linter.json.is_some());
    Ok(ShortHash::of(parts.iter().chain(rules)))
}

/// Those of these changes that a linter does not see, since it gets the default branch's settings.
pub fn ignored_settings(
    repo: &Repo,
    reviewer: &Reviewer,
    changes: &[FileChange],
) -> Result<Vec<RepoPath>> {
    let (Program::Linter(linter), Some(tree), [_, ..]) =
        (&reviewer.program, reviewer.trusted_tree, changes)
    else {
        return Ok(Vec::new());
    };
    let loaded = LinterSettings::of(repo, reviewer, linter, tree)?.loaded;
    let mut ignored = Vec::new();
    for change in changes {
        let is_loaded = loaded.iter().any(|it| change.path.is_within(it))
            && reviewer.trusts(&change.path).is_none();
        let trusted = repo.entry_at(tree, &change.path)?;
        let is_in_force = trusted == change.after
            || trusted.is_none() && is_in_new_project(repo, linter, Some(tree), &change.path)?;
        if !is_in_force && (is_loaded || settings::is_reconfigured_by(repo, linter, change)?) {
            ignored.push(change.path.clone());
        }
    }
    Ok(ignored)
}
