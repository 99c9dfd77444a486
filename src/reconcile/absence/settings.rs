//! Tells whether a change reconfigures a linter: in its own files, a manifest, or a build script.

use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::RepoPath;
use crate::reconcile::source::{LINTER_WORDS, Language, rule_name};
use crate::reconcile::{Changed, Code};

/// Folders in which a configuration file governs more than the folder itself.
const SETTINGS_FOLDERS: &[&str] = &["config", "configs", "conf", "etc", "tools", "ci", "build"];

pub struct Settings<'a> {
    code: &'a dyn Code,
    /// The table's words for this linter. Empty if it is not listed: any linter's files then count.
    own_words: Vec<&'static str>,
    /// The configurations that changed, each with the language that it is for.
    changed: Vec<(&'a RepoPath, &'static Language)>,
    /// The words on the changed lines of build scripts, each with a script that has it.
    script_words: OnceLock<FxHashMap<String, &'a RepoPath>>,
}

impl<'a> Settings<'a> {
    pub fn new(code: &'a dyn Code, tool: &str) -> Self {
        let tool = tool.to_lowercase();
        let linters = Language::all().flat_map(|language| language.linters);
        let own = linters.filter(|words| tool.contains(words[0]));
        let own_words = own.flat_map(|words| words.iter().copied()).collect();
        let unread = Self { code, own_words, changed: Vec::new(), script_words: OnceLock::new() };
        let configured = |it: &'a Changed| Some((&it.path, unread.configured_language(it)?));
        Self { changed: code.changed().iter().filter_map(configured).collect(), ..unread }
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
        self.own_words.iter().find_map(|word| self.script_naming(word))
    }

    fn script_naming(&self, word: &str) -> Option<&'a RepoPath> {
        self.script_words.get_or_init(|| self.read_scripts()).get(word).copied()
    }

    fn read_scripts(&self) -> FxHashMap<String, &'a RepoPath> {
        let mut words = FxHashMap::default();
        for change in self.code.changed().iter().filter(|it| Language::of(&it.path, "").runs_tools)
        {
            let texts = self.texts(change);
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

    /// The language for which this change configures the linter anew, if it does.
    fn configured_language(&self, change: &Changed) -> Option<&'static Language> {
        let name = change.path.file_name().trim_start_matches('.').to_ascii_lowercase();
        if let Some(language) = Language::all().find(|it| it.manifests.contains(&name.as_str())) {
            let words = if self.own_words.is_empty() { LINTER_WORDS } else { &self.own_words };
            let [before, after] = self.texts(change);
            return (lines_about(words, &before) != lines_about(words, &after)).then_some(language);
        }
        let is_code = !Language::of(&change.path, "").definitions.is_empty();
        // Source code configures a linter only under a name such as `eslint.config.js`.
        let is_plain_code = is_code && !name.contains("config") && !name.contains("rc.");
        // A workflow such as `lint.yml` counts as a build script.
        if is_plain_code || name.ends_with(".md") || change.path.as_str().contains("/workflows/") {
            return None;
        }
        let is_named_by = |words: &[&str]| words.iter().any(|word| name.starts_with(word));
        match Language::all().find(|it| it.linters.iter().any(|words| is_named_by(words))) {
            Some(language) => {
                (self.own_words.is_empty() || is_named_by(&self.own_words)).then_some(language)
            }
            None => name.contains("lint").then(Language::any),
        }
    }

    /// A file before and after, in lower case.
    fn texts(&self, change: &Changed) -> [String; 2] {
        let text = |blob| Some(self.code.text(blob)?.to_ascii_lowercase());
        [change.before, change.after].map(|blob| blob.and_then(text).unwrap_or_default())
    }
}

/// The lines of a manifest that have one of the words, or lie in a section or block that does.
fn lines_about<'t>(words: &[&str], text: &'t str) -> Vec<&'t str> {
    let (mut in_section, mut block_indent, mut lines) = (false, None, Vec::new());
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        let (indent, trimmed) = (line.len() - line.trim_start().len(), line.trim());
        let mentions = words.iter().any(|word| line.contains(word));
        // An indented `[...]` may be a value, so it ends no section.
        if is_header(trimmed) && (mentions || indent == 0) {
            in_section = mentions;
        }
        block_indent = block_indent.filter(|&outer| indent > outer).or(mentions.then_some(indent));
        if in_section || block_indent.is_some() {
            lines.push(trimmed.trim_end_matches(','));
        }
    }
    lines
}

/// `[section]` in TOML or INI, perhaps after a byte order mark or before a comment.
fn is_header(line: &str) -> bool {
    let code = line.trim_start_matches('\u{feff}').split(['#', ';']).next().unwrap_or_default();
    code.starts_with('[') && code.trim_end().ends_with(']')
}
