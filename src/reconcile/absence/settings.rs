//! Tells whether a change reconfigures a linter: in its own files, a manifest, or a build script.

use std::sync::OnceLock;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{Linter, RepoPath, folder_of_match, lines_about, settings_text};
use crate::reconcile::source::{Language, rule_name};
use crate::reconcile::{Changed, Code};

/// Folders in which a configuration file governs more than the folder itself.
const SETTINGS_FOLDERS: &[&str] = &["config", "configs", "conf", "etc", "tools", "ci", "build"];
/// Words that mark the parts of a manifest which may concern a linter that is not in the table.
const LINTER_WORDS: &[&str] = &["lint", "codestyle", "docstyle", "analy", "\"xo\"", "\"standard\""];

pub struct Settings<'a> {
    code: &'a dyn Code,
    /// The linters behind the run. Empty if the table has none of them: any linter's files then count.
    own: Vec<&'static Linter>,
    /// The configurations that changed, each with a language that it is for.
    changed: Vec<(&'a RepoPath, &'static Language)>,
    /// The words on the changed lines of build scripts, each with a script that has it.
    script_words: OnceLock<FxHashMap<String, &'a RepoPath>>,
}

impl<'a> Settings<'a> {
    pub fn new(code: &'a dyn Code, tool: &str) -> Self {
        let own = tool.split("+ ").filter_map(Linter::called).map(AsRef::as_ref).collect();
        let unread = Self { code, own, changed: Vec::new(), script_words: OnceLock::new() };
        let configured = |it: &'a Changed| {
            unread.configured_languages(it).into_iter().map(|language| (&it.path, language))
        };
        Self { changed: code.changed().iter().flat_map(configured).collect(), ..unread }
    }

    /// A changed configuration file that governs this path.
    pub fn governing(&self, path: Option<&RepoPath>) -> Option<&'a RepoPath> {
        let governs = |(file, language): &&(&RepoPath, &Language)| {
            let Some(path) = path else { return true };
            let folder = file.folder();
            let is_central =
                folder.split('/').any(|it| it.starts_with('.') || SETTINGS_FOLDERS.contains(&it));
            let own = Language::of(path, "");
            let is_for = !language.is_known() || !own.is_known() || own.name() == language.name();
            is_for && (is_central || path.is_within(&folder.into()))
        };
        self.changed.iter().find(governs).map(|(file, _)| *file)
    }

    /// A build script whose changed lines name this rule, as `--ignore S101` does.
    pub fn script_naming_rule(&self, rule: &str) -> Option<&'a RepoPath> {
        self.script_naming(&rule_name(rule).to_lowercase())
    }

    pub fn script_naming_linter(&self) -> Option<&'a RepoPath> {
        self.own.iter().find_map(|linter| self.script_naming(&linter.name))
    }

    fn script_naming(&self, word: &str) -> Option<&'a RepoPath> {
        self.script_words.get_or_init(|| self.read_scripts()).get(word).copied()
    }

    fn read_scripts(&self) -> FxHashMap<String, &'a RepoPath> {
        let mut words = FxHashMap::default();
        for change in self.code.changed().iter().filter(|it| Language::of(&it.path, "").runs_tools)
        {
            let texts = self.texts(change).map(|it| it.to_ascii_lowercase());
            let [before, after] = texts.each_ref().map(|it| it.lines().collect::<FxHashSet<_>>());
            let commands =
                before.symmetric_difference(&after).filter_map(|it| it.split('#').next());
            let is_separator = |c: char| !c.is_alphanumeric() && c != '_' && c != '-';
            for word in commands.flat_map(|command| command.split(is_separator)) {
                words.entry(word.to_owned()).or_insert(&change.path);
            }
        }
        words
    }

    /// The languages for which this change configures the linter anew.
    fn configured_languages(&self, change: &Changed) -> Vec<&'static Language> {
        let path = &change.path;
        let name = path.file_name().trim_start_matches('.').to_ascii_lowercase();
        let is_code = !Language::of(path, "").definitions.is_empty();
        // Source code configures a linter only under a name such as `eslint.config.js`.
        let is_plain_code = is_code
            && !["config", "rc.", "baseline", "gradle", "credo"].iter().any(|it| name.contains(it));
        // A workflow such as `lint.yml` counts as a build script.
        if is_plain_code || name.ends_with(".md") || path.as_str().contains("/workflows/") {
            return Vec::new();
        }
        let texts = OnceLock::new();
        let texts = || texts.get_or_init(|| self.texts(change)).each_ref();
        let is_shared =
            |pattern: &String| pattern.contains('#') && folder_of_match(pattern, path).is_some();
        let sharing = Linter::all().find(|it| it.all_settings().any(is_shared));
        let is_manifest = sharing.is_some() || name == "pre-commit-config.yaml";
        let changes_lines = |words: &[&str]| {
            is_manifest && !texts().map(|it| lines_about(words, it)).iter().all_equal()
        };
        let is_configured = |linter: &&Linter| {
            // Files such as `.gitignore` say nothing of a tool that we do not know.
            let patterns = linter
                .all_settings()
                .filter(|it| !self.own.is_empty() || !linter.also_reads.contains(it));
            let is_its_file = patterns.clone().any(|it| folder_of_match(it, path).is_some());
            let word = linter.name.trim_end_matches("-lint");
            let rest = name
                .strip_prefix(word)
                .map(|it| it.trim_start_matches("ignore").trim_start_matches("rc"));
            is_its_file && !texts().map(|it| settings_text(patterns.clone(), path, it)).iter().all_equal()
                || rest.is_some_and(|rest| !rest.starts_with(char::is_alphabetic))
                // Shorter names are parts of ordinary words.
                || word.len() > 3 && changes_lines(&[word])
        };
        let configured = Linter::all().map(AsRef::as_ref).filter(is_configured).collect_vec();
        let is_unknown =
            name.contains("lint") || self.own.is_empty() && changes_lines(LINTER_WORDS);
        if configured.is_empty() && is_unknown {
            return Language::of_linter(sharing.unwrap_or(Linter::any()));
        }
        let is_own = |it: &&Linter| self.own.is_empty() || self.own.contains(it);
        configured.into_iter().filter(is_own).flat_map(Language::of_linter).collect()
    }

    /// A file before and after.
    fn texts(&self, change: &Changed) -> [String; 2] {
        let text = |blob| Some(self.code.text(blob)?.to_string());
        [change.before, change.after].map(|blob| blob.and_then(text).unwrap_or_default())
    }
}
