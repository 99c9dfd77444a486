//! A linter that judges each file alone need only check the files that differ from its last run.
//! What it said of the others is kept beside the checkout.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::super::{cache, setup::stamp};
use super::PlannedCall;
use super::settings::{LinterSettings, is_among};
use crate::model::{BlobId, Gap, RepoPath, Report, Reported, ShortHash};

/// The files that a run is to check, and what its last run said of them.
pub(super) struct LastRun {
    file: PathBuf,
    /// All that bears on a file's findings, but for its content.
    state: String,
    /// A link has no content of its own, and is checked every time.
    contents: BTreeMap<RepoPath, Option<BlobId>>,
    kept: Option<KeptReport>,
}

#[derive(Serialize, Deserialize)]
struct KeptReport {
    contents: Vec<(RepoPath, Option<BlobId>)>,
    findings: Vec<Reported>,
    gaps: Vec<Gap>,
}

impl LastRun {
    /// `None` unless the linter can check some files by themselves.
    pub fn of(
        calls: &[PlannedCall],
        settings: &LinterSettings,
        versions: &[String],
    ) -> Result<Option<Self>> {
        let Some((first, _)) = calls.first().filter(|it| it.0.linter.can_check_some_files()) else {
            return Ok(None);
        };
        let (linter, job, files) = (first.linter, first.job, first.files);
        let planned = calls.iter().flat_map(|(_, planned)| planned.iter().flatten());
        let content = |path: &RepoPath| {
            files.get(path).map(|it| (path.clone(), it.mode.is_file().then_some(it.blob)))
        };
        let Some(contents) = planned.map(content).collect::<Option<BTreeMap<_, _>>>() else {
            return Ok(None);
        };

        let names = ShortHash::of(files.iter().map(|(path, entry)| {
            let bears_on_others = !entry.mode.is_file()
                || path.file_name() == ".gitattributes"
                || is_among(linter.all_settings(), path);
            let blob = bears_on_others.then_some(entry.blob);
            format!("{path} {:?} {blob:?} {}", entry.mode, contents.contains_key(path))
        }));
        // Installing a plugin touches these folders, and leaves the linter's version as it is.
        let folders = calls.iter().flat_map(|(call, _)| &call.installed.folders);
        let stamps = folders.flat_map(|it| it.ancestors().take(2)).map(stamp).collect_vec();
        let variables = linter.env.iter().chain(&job.reviewer.env).map(std::env::var_os);
        let state = format!(
            "{} {linter:?} {versions:?} {} {} {} {names} {stamps:?} {:?}",
            env!("CARGO_PKG_VERSION"),
            job.reviewer.policy(),
            settings.hash,
            settings.of_the_user(linter)?,
            variables.collect_vec(),
        );
        // The checkouts of one clone share it. Its linter runs in one of them at a time.
        let name = ShortHash::of([job.reviewer.name.as_str()]).to_string();
        let file = first.top.with_file_name("reports").join(name);
        let kept = job.request.scope.base.and_then(|_| cache::read(&file, &state));
        Ok(Some(Self { file, state, contents, kept }))
    }

    /// The files that have to be checked, or `None` for all.
    pub fn changed(&self) -> Option<BTreeSet<RepoPath>> {
        let pairs = self.contents.iter().zip(&self.kept.as_ref()?.contents);
        let differing = pairs.filter(|((_, now), (_, then))| now.is_none() || *now != then);
        Some(differing.map(|((path, _), _)| path.clone()).collect())
    }

    /// Makes a report of the changed files one of all, and keeps that for the next run.
    pub fn complete(self, report: &mut Report) {
        if let Some((changed, kept)) = self.changed().zip(self.kept) {
            let is_unchanged = |path: &Option<RepoPath>| {
                path.as_ref()
                    .is_some_and(|it| self.contents.contains_key(it) && !changed.contains(it))
            };
            report.findings.retain(|it| !is_unchanged(&it.path));
            report.findings.extend(kept.findings.into_iter().filter(|it| is_unchanged(&it.path)));
            report.gaps.retain(|it| !is_unchanged(&it.path));
            report.gaps.extend(kept.gaps.into_iter().filter(|it| is_unchanged(&it.path)));
        }
        // Findings are numbered by their order, which must not depend on what was kept.
        report.findings.sort_by(|a, b| a.path.cmp(&b.path));
        report.gaps.sort_by(|a, b| a.path.cmp(&b.path));

        // What is said of anything but one of its files cannot be told to be out of date.
        let mut places = (report.findings.iter().map(|it| &it.path))
            .chain(report.gaps.iter().map(|it| &it.path));
        if places.all(|path| path.as_ref().is_some_and(|it| self.contents.contains_key(it))) {
            let kept = KeptReport {
                contents: self.contents.into_iter().collect(),
                findings: std::mem::take(&mut report.findings),
                gaps: report.gaps.clone(),
            };
            cache::write(&self.file, &self.state, &kept);
            report.findings = kept.findings;
        }
    }
}
