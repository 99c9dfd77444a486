//! Which files and rules an exhaustive run is known to have checked.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{Claim, Finding, Linter, RepoPath, Thread};
use crate::reconcile::tracker::CodeTracker;
use crate::reconcile::{Extent, Review};

/// A run that reports on this many unchanged files for each that fell silent is taken to be of all.
const REPORTED_FOR_EACH_SILENT: usize = 4;

pub struct Coverage<'a> {
    tracker: &'a CodeTracker<'a>,
    /// Whether we ran it on the whole tree.
    pub is_whole: bool,
    declared: Option<FxHashSet<&'a str>>,
    asked: FxHashSet<&'a RepoPath>,
    gaps: FxHashSet<&'a str>,
    reported_on: FxHashSet<RepoPath>,
    /// The folder around all the unchanged files that it reports on, if there are any.
    swept: Option<RepoPath>,
    /// Whether few of the unchanged files that had threads have fallen silent.
    repeats_most: bool,
    /// For each rule that fires, the files that it fires in.
    firing: FxHashMap<String, FxHashSet<RepoPath>>,
    /// The rules that no longer fire on the same code in several files, an unchanged one among them.
    fallen_silent: FxHashSet<String>,
    ran: Option<&'a BTreeSet<String>>,
    /// The rules and the titles of which the tool printed as many findings as it ever does.
    at_cap: FxHashSet<String>,
}

impl<'a> Coverage<'a> {
    /// `missing` are the threads that the run does not report, though their code is the same.
    pub fn new<'t>(
        tracker: &'a CodeTracker<'a>,
        review: &Review<'a>,
        findings: &[Finding],
        missing: impl Iterator<Item = &'t Thread>,
    ) -> Self {
        let found = findings.iter().map(|it| {
            (it.text.claim().rule.as_deref(), it.place.as_ref().map(|place| &place.path))
        });
        let found: FxHashSet<_> = found.collect();
        let reported_on: FxHashSet<_> = found.iter().filter_map(|it| it.1.cloned()).collect();
        let is_unchanged = |path: &RepoPath| tracker.change(path).is_none();
        let (declared, asked, is_whole) = match review.extent {
            Extent::Implied { asked } => (None, asked, false),
            Extent::Declared(paths) => (Some(paths), &[][..], false),
            Extent::Whole(paths) => (paths, &[][..], true),
        };
        // A run on the changed files alone is silent about the others for a better reason.
        let is_of_whole_tree = declared.is_none() && reported_on.iter().any(is_unchanged);
        let missing = missing.filter(|_| is_of_whole_tree).collect_vec();
        let unchanged = reported_on
            .iter()
            .filter(|it| is_unchanged(it) && tracker.code.blob_at(it).is_some())
            .collect_vec();
        let paths = missing.iter().filter_map(|it| it.path());
        let silent_files =
            paths.filter(|it| is_unchanged(it) && !reported_on.contains(it)).unique().count();
        let swept = common_folder(&unchanged).filter(|_| is_of_whole_tree);
        let repeats_most = unchanged.len() >= REPORTED_FOR_EACH_SILENT * silent_files;
        let silent =
            files_by_rule(missing.iter().map(|it| (it.text.claim().rule.as_deref(), it.path())));
        let is_widespread = |(_, files): &(String, FxHashSet<RepoPath>)| {
            files.len() > 1 && files.iter().any(is_unchanged)
        };
        let gaps = review.gaps.iter().map(|gap| gap.path.as_ref().map_or("", RepoPath::as_str));
        let at_cap = review.limits.caps.into_iter().flat_map(|caps| {
            let claims = findings.iter().map(|it| it.text.claim());
            let titles = claims.clone().map(|it| &it.title).counts().into_iter();
            let rules = claims.filter_map(|it| it.rule.as_ref()).counts().into_iter();
            titles
                .filter(move |it| it.1 == caps.same_title)
                .chain(rules.filter(move |it| it.1 == caps.same_rule))
        });
        Self {
            ran: review.limits.rules.as_ref(),
            at_cap: at_cap.map(|(text, _)| text.clone()).collect(),
            tracker,
            is_whole,
            declared: declared.map(|paths| paths.iter().map(RepoPath::as_str).collect()),
            asked: asked.iter().collect(),
            gaps: gaps.collect(),
            reported_on,
            swept,
            repeats_most,
            firing: files_by_rule(found),
            fallen_silent: silent.into_iter().filter(is_widespread).map(|it| it.0).collect(),
        }
    }

    pub fn has_gap(&self, path: Option<&RepoPath>) -> bool {
        path.map_or(!self.gaps.is_empty(), |path| holds(&self.gaps, Some(path)))
    }

    pub fn is_declared(&self, path: Option<&RepoPath>) -> bool {
        self.declared.as_ref().is_some_and(|it| holds(it, path))
    }

    /// A run that declares nothing covers the files that it reports on, and those that changed.
    pub fn covers(&self, path: Option<&RepoPath>) -> bool {
        let is_implied =
            |path| self.reported_on.contains(path) || self.tracker.change(path).is_some();
        self.is_declared(path)
            || self.is_whole && path.is_none()
            || self.declared.is_none() && (self.is_whole || path.is_some_and(is_implied))
    }

    /// Whether we asked a run that declares nothing to review this file.
    pub fn was_asked_for(&self, path: Option<&RepoPath>) -> bool {
        path.is_some_and(|path| self.asked.contains(path))
    }

    /// Whether a run that declares nothing reports on unchanged files all around this one. A run on
    /// the changed files, or on another module, does not.
    pub fn surrounds(&self, path: Option<&RepoPath>) -> bool {
        self.swept.as_ref().zip(path).is_some_and(|(folder, path)| path.is_within(folder))
    }

    /// Whether it also reports on nearly all the files that it did before, and on this one's folder.
    /// A run on one share of the files does not.
    pub fn misses_only(&self, path: Option<&RepoPath>) -> bool {
        self.repeats_most && self.surrounds(path) && self.reports_beside(path)
    }

    /// Whether it reports on any file of this one's folder.
    pub fn reports_beside(&self, path: Option<&RepoPath>) -> bool {
        path.is_some_and(|path| self.reported_on.iter().any(|it| it.folder() == path.folder()))
    }

    /// An image or an installed package is no file of ours, so a report that declares nothing covers it.
    pub fn covers_package(&self, thread: &Thread) -> bool {
        let is_advisory = thread.text.claim().rule.as_deref().is_some_and(Linter::is_advisory);
        let is_of_another =
            self.reported_on.iter().any(|it| self.tracker.code.blob_at(it).is_none());
        let is_no_file = thread.path().is_none() || thread.names_missing_file();
        is_advisory && is_no_file && self.declared.is_none() && !is_of_another
    }

    pub fn may_be_past_cap(&self, claim: &Claim) -> bool {
        claim.rule.iter().chain([&claim.title]).any(|it| self.at_cap.contains(it))
    }

    /// Whether the report lists the rules that ran, and this is not among them.
    pub fn lacks_rule(&self, rule: Option<&str>) -> bool {
        let lacks = |(ran, rule): (&BTreeSet<String>, &str)| {
            !RepoPath::from(rule).folders_and_self().any(|it| ran.contains(it))
        };
        self.ran.zip(rule).is_some_and(lacks)
    }

    pub fn fires(&self, rule: Option<&str>) -> bool {
        rule.is_some_and(|rule| self.firing.contains_key(rule))
    }

    pub fn fires_in(&self, rule: Option<&str>, path: Option<&RepoPath>) -> bool {
        let files = rule.and_then(|rule| self.firing.get(rule));
        files.zip(path).is_some_and(|(files, path)| files.contains(path))
    }

    pub fn fell_silent_widely(&self, rule: Option<&str>) -> bool {
        rule.is_some_and(|rule| self.fallen_silent.contains(rule))
    }
}

fn common_folder(files: &[&RepoPath]) -> Option<RepoPath> {
    let folders = files.first()?.folders_and_self().map(RepoPath::from).filter(|it| it != files[0]);
    let shared = folders.filter(|folder| files.iter().all(|it| it.is_within(folder)));
    Some(shared.max_by_key(|it| it.as_str().len()).unwrap_or_else(|| "".into()))
}

fn files_by_rule<'t>(
    sightings: impl IntoIterator<Item = (Option<&'t str>, Option<&'t RepoPath>)>,
) -> FxHashMap<String, FxHashSet<RepoPath>> {
    let mut files = FxHashMap::<String, FxHashSet<RepoPath>>::default();
    for (rule, path) in sightings {
        if let Some(rule) = rule {
            files.entry(rule.to_owned()).or_default().extend(path.cloned());
        }
    }
    files
}

/// Whether a set of files and folders holds a path. The empty path is the whole tree.
fn holds(set: &FxHashSet<&str>, path: Option<&RepoPath>) -> bool {
    let holders = path.into_iter().flat_map(RepoPath::folders_and_self);
    ["", "."].into_iter().chain(holders).any(|it| set.contains(it))
}
