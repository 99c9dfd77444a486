//! A linter as data: how to run it, which settings it reads, and what its reports mean.

use std::collections::BTreeMap;

use gix::glob::wildmatch::Mode;
use serde::{Deserialize, Serialize};

use crate::model::{RepoPath, Severity, words};

/// A file pattern is a name, or the end of a path, with `*` and `?`. In a list of settings,
/// `file#section` stands for one part of a file that other programs read too.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Linter {
    pub name: String,
    /// What it is for, in a few words.
    pub checks: String,
    /// What it executes or downloads.
    pub caution: Option<String>,

    /// Its words may be `{args}`, `{choice}` and `{files}`, or hold `{settings}`,
    /// `{cache}` and `{scratch}`. Without `{args}`, the reviewer's `args` come last.
    pub command: Vec<String>,
    /// The first that applies gives the words for `{choice}`.
    pub choices: Vec<WordChoice>,
    /// The command that prints its version, if that is not `PROGRAM --version`.
    pub version: Vec<String>,
    /// More words, with which `command` only prints the files that it would check.
    pub list_files: Vec<String>,
    /// Other programs without which it counts as not installed.
    pub needs: Vec<String>,
    /// The folders of a project that may hold its program, beside the usual ones.
    pub installed_in: Vec<String>,
    /// The variables that it gets beyond the basic ones.
    pub env: Vec<String>,
    pub set_env: BTreeMap<String, String>,
    pub runs_in: Option<RunsIn>,
    /// The files that mark a folder to run in. By default, its settings do.
    pub projects: Vec<String>,

    /// The files that it usually checks. Only with `{files}` does this limit what it checks.
    pub files: Vec<String>,
    /// Files whose `#!` line names one of these are among them.
    pub interpreters: Vec<String>,
    /// Whether what it says of a file depends on that file and its settings alone.
    pub alone: bool,
    /// Whether `init` offers it for its `files`, in a project that has no settings for it.
    pub needs_no_settings: bool,

    /// The settings that show that a project uses it. They come from the default branch.
    pub settings: Vec<String>,
    /// More that come from there.
    pub also_reads: Vec<String>,
    /// Lists of findings that it then leaves out. They come from there too.
    pub baselines: Vec<String>,
    /// Settings that are part of the code, and so stay as the reviewed commit has them.
    pub code_settings: Vec<String>,
    /// What it reads if the project has no settings: in the user's `.config`, or with `~/` at home.
    pub user_settings: Vec<String>,

    pub format: Option<ReportFormat>,
    /// Whether it prints no report when it finds nothing. That goes without saying for lines.
    pub silent_when_clean: bool,
    /// The exit codes, besides 0, with which it says that it found something. By default, 1.
    pub exit_codes: Vec<i32>,
    pub any_exit_code: bool,
    pub json: Option<JsonShape>,
    /// Lines that hold a finding and are in no common form, as in Vim's `errorformat`.
    pub lines: Vec<String>,
    /// The title of a finding whose line has no message.
    pub message: Option<String>,
    /// Texts by which its lines are told from another tool's.
    pub signs: Vec<String>,
    /// Lines by which it says that it found nothing.
    pub all_clear: Vec<String>,
    /// Lines that say nothing.
    pub noise: Vec<String>,
    /// Whether a note belongs to the finding before it.
    pub notes_explain: bool,
    /// Whether it numbers a notebook's lines of code, and not the lines of the file.
    pub counts_notebook_code: bool,
    /// What the columns and offsets of its fixes count in, whatever its format says.
    pub counts_in: Option<crate::model::TextUnit>,

    /// Its own words for levels.
    pub levels: BTreeMap<String, Severity>,
    pub unstated_level: Option<Severity>,
    /// Rules whose severity is not the level that it gives. The most exact pattern wins.
    pub severities: BTreeMap<Severity, Vec<String>>,
    /// The findings by which it says that it gave up on their file: `RULE` or `RULE: TITLE`. An
    /// empty rule stands for an error that has none.
    pub unparsed: Vec<String>,
    /// The findings after which it checks nothing more, in the same form.
    pub stops: Vec<String>,
    /// Phrases by which it says that it stopped early, in lower case.
    pub gave_up: Vec<String>,
    pub caps: Option<OutputCaps>,
    /// The rules that are about a package, and not about a line.
    pub advisories: Vec<String>,

    /// The phrases that silence it, in lower case and with no space after a colon.
    pub comments: BTreeMap<String, Reach>,
    /// What to write in their place to take their effect away, if misspelling them will not do.
    pub inert: BTreeMap<String, String>,
    /// Whether its report includes the findings that they silence.
    pub reports_silenced: bool,
}

words! {
    /// Which of the folders that are marked as its projects a linter runs in.
    RunsIn, "a choice of folders" {
        Outermost = "outermost",
        Each = "each",
    }
}

words! {
    ReportFormat, "a format" {
        Sarif = "sarif",
        Json = "json",
        Checkstyle = "checkstyle",
        Cargo = "cargo",
        Lines = "lines",
    }
}

/// Each condition is a regular expression.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct WordChoice {
    /// For the reviewer's `args`, joined by spaces.
    pub if_args: Option<String>,
    /// For each settings file of the folder: its name on one line, and then its text.
    pub if_settings: Option<String>,
    pub words: Vec<String>,
    /// More words for a second call, whose findings are added.
    pub again_with: Vec<String>,
}

/// How many findings it prints at most, unless it is told otherwise, as its `command` must.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct OutputCaps {
    pub same_title: usize,
    pub same_rule: usize,
}

/// Where the parts of a report are in a tool's own JSON: keys joined by dots, with `*` for each
/// item. A finding's parts are looked for in it, and then in the objects around it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct JsonShape {
    /// The keys by which a report is recognised. Each item of a list counts as one report.
    pub keys: Vec<String>,
    pub findings: String,
    pub silenced: Option<String>,
    pub path: Option<String>,
    pub cell: Option<String>,
    pub line: Option<String>,
    pub column: Option<String>,
    pub end_line: Option<String>,
    pub end_column: Option<String>,
    /// The numbers from which it counts. By default, 1.
    pub first_line: Option<u32>,
    pub first_column: Option<u32>,
    pub rule: Option<String>,
    pub level: Option<String>,
    pub message: Option<String>,
    pub body: Option<String>,
    /// The files that it checked, as texts or as the keys of objects.
    pub covered: Option<String>,
    /// What it could not check: paths, or objects with a `path`.
    pub gaps: Option<String>,
    pub gap_message: Option<String>,
    /// The rules that it ran.
    pub rules: Option<String>,
    pub edits: Option<EditShape>,
}

/// Where a finding has the edits of its fix, and an edit its text and either offsets or lines.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct EditShape {
    /// The first of these that has any counts.
    pub at: Vec<String>,
    pub text: String,
    pub offset: Option<String>,
    pub end_offset: Option<String>,
    pub line: Option<String>,
    pub column: Option<String>,
    pub end_line: Option<String>,
    pub end_column: Option<String>,
}

/// The lines that a suppression comment silences.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reach {
    Line,
    /// Its own line if that holds code, or else the next statement; either with its block.
    Next,
    /// As `Next`, but the whole file if it comes before any code.
    NextOrFile,
    /// Up to this phrase, or the end of the file.
    Until(String),
    File,
}

impl Linter {
    /// Whether it is handed its files, and so checks no others.
    pub fn takes_files(&self) -> bool {
        self.command.iter().any(|word| word == "{files}")
    }

    /// Whether a call with some of its files says of them what a call on all would.
    pub fn can_check_some_files(&self) -> bool {
        self.alone
            && (self.takes_files() || !self.list_files.is_empty())
            && self.choices.iter().all(|it| it.again_with.is_empty())
    }

    pub fn usually_checks(&self, path: &RepoPath) -> bool {
        self.files.iter().any(|pattern| folder_of_match(pattern, path).is_some())
    }

    /// The patterns of the settings that come from the default branch.
    pub fn trusted_settings(&self) -> impl Iterator<Item = &String> + Clone {
        self.settings.iter().chain(&self.also_reads).chain(&self.baselines)
    }

    pub fn all_settings(&self) -> impl Iterator<Item = &String> + Clone {
        self.trusted_settings().chain(&self.code_settings)
    }

    pub fn finds_with(&self, exit_code: i32) -> bool {
        self.any_exit_code
            || self.exit_codes.contains(&exit_code)
            || self.exit_codes.is_empty() && exit_code == 1
    }
}

/// If a path ends as the pattern does, the folder in which that ending lies.
pub fn folder_of_match<'p>(pattern: &str, path: &'p RepoPath) -> Option<&'p str> {
    let pattern = pattern.split_once('#').map_or(pattern, |(file, _)| file);
    if !pattern.contains('/') {
        return is_like(pattern, path.file_name()).then(|| path.folder());
    }
    let path = path.as_str();
    let mut starts = [0].into_iter().chain(path.match_indices('/').map(|(slash, _)| slash + 1));
    let is_match = |start: &usize| {
        let rest = &path[*start..];
        rest.as_bytes().first() == pattern.as_bytes().first()
            && gix::glob::wildmatch(pattern.into(), rest.into(), Mode::NO_MATCH_SLASH_LITERAL)
    };
    starts.find(is_match).map(|start| &path[..start.saturating_sub(1)])
}

/// Whether a text fits a pattern in which `*` stands for any text and `?` for any one byte.
pub fn is_like(pattern: &str, text: &str) -> bool {
    let fits = |part: &[u8], text: &[u8]| {
        part.len() == text.len() && part.iter().zip(text).all(|(a, b)| a == b || *a == b'?')
    };
    let mut parts = pattern.as_bytes().split(|&byte| byte == b'*');
    let (first, text) = (parts.next().unwrap_or_default(), text.as_bytes());
    let Some(last) = parts.next_back() else { return fits(first, text) };
    let Some(end) = text.len().checked_sub(last.len()).filter(|end| *end >= first.len()) else {
        return false;
    };
    let find = |rest: &[u8], part: &[u8]| rest.windows(part.len()).position(|it| fits(part, it));
    fits(first, &text[..first.len()])
        && fits(last, &text[end..])
        && parts
            .filter(|part| !part.is_empty())
            .try_fold(&text[first.len()..end], |rest, part| {
                Some(&rest[find(rest, part)? + part.len()..])
            })
            .is_some()
}
