//! What an exhaustive run's silence about a file is worth.

use rustc_hash::FxHashSet;

use super::atlas::Atlas;
use super::source::{LINTER_WORDS, Language};
use super::{Changed, Review};
use crate::model::{BlobId, Finding, RepoPath};

/// Folders in which a configuration file governs more than the folder itself.
const SETTINGS_FOLDERS: &[&str] = &["config", "configs", "conf", "etc", "tools", "ci", "build"];

pub struct Coverage<'a> {
    atlas: &'a Atlas<'a>,
    declared: Option<FxHashSet<&'a str>>,
    reported_on: FxHashSet<RepoPath>,
    rules: FxHashSet<String>,
    gaps: FxHashSet<&'a str>,
    /// The linter configurations that changed, each with the language that it is for.
    reconfigured: Vec<(&'a RepoPath, &'static Language)>,
}

impl<'a> Coverage<'a> {
    pub fn new(atlas: &'a Atlas<'a>, review: &Review<'a>, findings: &[Finding]) -> Self {
        let paths = findings.iter().filter_map(|it| it.place.as_ref()).map(|place| &place.path);
        let rules: FxHashSet<_> =
            findings.iter().filter_map(|it| it.text.claim().rule.as_ref()).collect();
        let changes = atlas.code.changed().iter();
        Self {
            atlas,
            declared: review.covered.map(|paths| paths.iter().map(RepoPath::as_str).collect()),
            reported_on: paths.collect::<FxHashSet<_>>().into_iter().cloned().collect(),
            rules: rules.into_iter().cloned().collect(),
            gaps: review
                .gaps
                .iter()
                .map(|gap| gap.path.as_ref().map_or("", RepoPath::as_str))
                .collect(),
            reconfigured: changes
                .filter_map(|it| Some((&it.path, configured_language(atlas, it)?)))
                .collect(),
        }
    }

    pub fn has_gap(&self, path: Option<&RepoPath>) -> bool {
        path.map_or(!self.gaps.is_empty(), |path| holds(&self.gaps, path.as_str()))
    }

    pub fn is_declared(&self, path: Option<&RepoPath>) -> bool {
        self.declared.as_ref().is_some_and(|it| holds(it, path.map_or("", RepoPath::as_str)))
    }

    /// A run that declares nothing covers the files that it reports on, and those that changed.
    pub fn covers(&self, path: Option<&RepoPath>) -> bool {
        let is_implied =
            |path| self.reported_on.contains(path) || self.atlas.change(path).is_some();
        self.is_declared(path) || self.declared.is_none() && path.is_some_and(is_implied)
    }

    pub fn reports_rule(&self, rule: &str) -> bool {
        self.rules.contains(rule)
    }

    /// A changed configuration file that governs this path.
    pub fn reconfigured(&self, path: Option<&RepoPath>) -> Option<&RepoPath> {
        let governs = |(file, language): &&(&RepoPath, &Language)| {
            let Some(path) = path else { return true };
            let folder = file.as_str().rsplit_once('/').map_or("", |(folder, _)| folder);
            let is_central =
                folder.split('/').any(|it| it.starts_with('.') || SETTINGS_FOLDERS.contains(&it));
            let own = Language::of(path, "");
            let is_for = !language.is_known() || !own.is_known() || own.name() == language.name();
            is_for && (is_central || path.is_within(&folder.into()))
        };
        self.reconfigured.iter().find(governs).map(|(file, _)| *file)
    }
}

/// Whether a set of files and folders holds a path. The empty path is the whole tree.
fn holds(set: &FxHashSet<&str>, path: &str) -> bool {
    let folders = path.match_indices('/').map(|(at, _)| &path[..at]);
    ["", ".", path].into_iter().chain(folders).any(|it| set.contains(it))
}

/// The language whose linters this change configures anew, if it does.
fn configured_language(atlas: &Atlas, change: &Changed) -> Option<&'static Language> {
    let name = change.path.file_name().trim_start_matches('.').to_ascii_lowercase();
    let is_code = !Language::of(&change.path, "").definitions.is_empty();
    // Source code configures a linter only under a name such as `eslint.config.js`.
    let may_configure = !is_code || name.contains("config") || name.contains("rc.");
    let settings = |blob: Option<BlobId>| {
        linter_settings(&blob.and_then(|it| atlas.code.text(it)).unwrap_or_default())
    };
    Language::all().find(|language| {
        let is_own = language.configurations.iter().any(|start| name.starts_with(start));
        let is_unlisted = !language.is_known() && name.contains("lint") && !name.ends_with(".md");
        may_configure && (is_own || is_unlisted)
            || language.manifests.contains(&name.as_str())
                && settings(change.before) != settings(change.after)
    })
}

/// The lines of a manifest that mention a linter, or lie in a section or block that does.
fn linter_settings(text: &str) -> Vec<String> {
    let (mut in_section, mut block, mut lines) = (false, None, Vec::new());
    for line in text.to_ascii_lowercase().lines().filter(|line| !line.trim().is_empty()) {
        let (indent, trimmed) = (line.len() - line.trim_start().len(), line.trim());
        let mentions = LINTER_WORDS.iter().any(|word| line.contains(word));
        if line.starts_with('[') && trimmed.ends_with(']') {
            in_section = mentions;
        }
        block = block.filter(|&outer| indent > outer).or(mentions.then_some(indent));
        if in_section || block.is_some() {
            lines.push(trimmed.trim_end_matches(',').to_owned());
        }
    }
    lines
}
